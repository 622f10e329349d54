"""POST /api/upload, and references to what it stored."""

import hashlib
import os
import resource
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from harness import noul, serving
from test_attachments import inline, refusal


def upload(server, *files, **options):
    return httpx.post(
        server.url + "/api/upload",
        files=[("file", file) for file in files],
        trust_env=False,
        **options,
    )


def stored_name(contents):
    return hashlib.sha256(contents).hexdigest()[:32] + ".txt"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "new/uploads"


def test_an_upload_is_read_like_inline_data_after_a_restart(toy, folder):
    name = stored_name(b"<b>rain</b>")
    with serving(toy, "--upload-dir", folder) as server:
        assert upload(server, ("नोट.TXT", b"<b>rain</b>")).json() == {
            "ok": True,
            "file": name,
            "url": f"/uploads/{name}",
            "mediaType": "text",
            "fileName": "नोट.TXT",
        }
        many = upload(server, ("b.md", b"sun"), ("a.txt", b"<b>rain</b>")).json()
        assert [file["fileName"] for file in many["files"]] == ["b.md", "a.txt"]
    assert len(list(folder.iterdir())) == 2 and stat.S_IMODE(folder.stat().st_mode) == 0o700

    with serving(toy, "--upload-dir", folder) as server:
        assert server.answers(noul("s", files=[{"file": name, "name": "note"}])) != server.answers(
            noul("s")
        )
        assert server.answers(noul("s", files=[{"file": name, "name": "a.txt"}])) == server.answers(
            noul("s", files=[inline("a.txt", b"<b>rain</b>")])
        )
        download = server.get(f"/uploads/{name}")
        assert (
            download.text == "<b>rain</b>"
            and download.headers["Content-Type"] == "application/octet-stream"
        )
        assert download.headers["Content-Disposition"].startswith("attachment")


def test_uploads_are_private_in_a_folder_that_is_not(toy, tmp_path):
    tmp_path.chmod(0o777)
    (tmp_path / stored_name(b"older")).write_bytes(b"older")
    (tmp_path / stored_name(b"older")).chmod(0o644)
    with serving(toy, "--upload-dir", tmp_path, "--upload-quota", "200K") as server:
        assert upload(server, ("a.txt", b"rain")).status_code == 200
        assert upload(server, ("a.txt", b"x" * 300_000)).status_code == 413  # it can never fit
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()] == [0o600] * 2


def test_all_or_nothing(toy, folder):
    good = ("a.txt", b"rain")
    with serving(
        toy, "--upload-dir", folder, "--max-attachment", "100K", "--upload-quota", "200K"
    ) as server:
        assert upload(server, ("old.txt", b"old")).status_code == 200
        for others, status in [
            ([("a.exe", b"x")], 400),
            ([("../a.txt", b"x")], 400),
            ([("a.txt", b"")], 400),
            ([good] * 32, 400),
            ([("a.txt", b"x" * 102401)], 413),
            ([("a.txt", b"x" * 102400)], 507),
        ]:
            response = upload(server, good, *others)
            assert (response.status_code, response.json()["ok"]) == (status, False)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (5000, 5000))  # as a full disk
        response = upload(server, good, ("b.txt", b"x" * 6000))
        assert response.status_code == 507 and str(folder) not in response.text
    assert [path.name for path in folder.iterdir()] == [stored_name(b"old")]


def test_two_replicas_keep_one_quota(toy, folder):
    options = ["--upload-dir", folder, "--upload-quota", "640K"]
    with (
        serving(toy, *options) as first,
        serving(toy, *options) as second,
        ThreadPoolExecutor(8) as pool,
    ):
        replies = list(
            pool.map(
                lambda i: upload([first, second][i % 2], ("a.txt", b"%d" % (i // 2))), range(40)
            )
        )
        kept = {reply.json()["url"] for reply in replies if reply.status_code == 200}
        assert len(kept) == len(list(folder.iterdir())) == 10
        assert all(second.get(url).status == 200 for url in kept)


def test_expiry_spares_what_is_not_an_upload(toy, folder):
    with serving(toy, "--upload-dir", folder) as server:
        name = upload(server, ("a.txt", b"rain")).json()["file"]
        (folder / "notes.txt").write_text("mine")
        (folder / (stored_name(b"link"))).symlink_to(folder / "notes.txt")
        assert server.get("/uploads/" + stored_name(b"link")).status == 404
        for path in (folder / name, folder / "notes.txt"):
            os.utime(path, (0, time.time() - 25 * 3600))
        assert "expired" in refusal(server, {"file": name})
        assert [
            server.get(f"/uploads/{other}").status
            for other in (name, "notes.txt", "../uploads/notes.txt")
        ] == [404] * 3
        fresh = upload(server, ("a.txt", b"sun")).json()["file"]
    assert {path.name for path in folder.iterdir()} == {fresh, "notes.txt"}


def test_uploads_need_the_key(toy, folder):
    with serving(toy, "--upload-dir", folder, "--api-key", "k") as server:
        assert upload(server, ("a.txt", b"rain")).status_code == 401
        url = upload(server, ("a.txt", b"rain"), headers={"Authorization": "Bearer k"}).json()[
            "url"
        ]
        assert server.get(url).status == 401
