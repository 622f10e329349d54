"""Downloads, against a stand-in hub on loopback."""

import contextlib
import hashlib
import http.server
import json
import threading
from pathlib import Path

import gguf
import huggingface_hub
import numpy as np
import pytest
import tiny
from harness import ask, noul, run

COMMIT = "c" * 40


class Hub(http.server.BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, status, body, headers=(), sent=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:sent])

    def entry(self, name, data):
        git = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
        large = {} if name.endswith(".json") else {"lfs": {"oid": hashlib.sha256(data).hexdigest()}}
        return {"type": "file", "path": name, "size": len(data), "oid": git, **large}

    def do_GET(self):
        hub, name = self.server, self.path.split("/")[-1]
        hub.seen.append((self.path, self.headers["Range"], self.headers["Authorization"]))
        if self.headers["Authorization"] == "Bearer expired":
            return self.reply(401, b"{}")
        if hub.refusals.get(name):
            return self.reply(*hub.refusals[name].pop(0))
        if "/org/model/" not in self.path or (
            "/revision/" in self.path and name not in ("main", "v2", COMMIT)
        ):
            return self.reply(404, b"{}")
        if "/revision/" in self.path:
            return self.reply(
                200, json.dumps({"sha": "d" * 40 if name == "v2" else COMMIT}).encode()
            )
        if "/tree/" in self.path:
            path, _, cursor = self.path.partition("?cursor=")
            rest = [self.entry(*file) for file in hub.files.items()][int(cursor or 0) :]
            link = {"Link": f'<{hub.url}{path}?cursor={int(cursor or 0) + 3}>; rel="next"'}
            return self.reply(200, json.dumps(rest[:3]).encode(), link if rest[3:] else {})
        if hub.redirect:
            return self.reply(302, b"", {"Location": hub.redirect + self.path})
        data = hub.served.get(name, hub.files[name])
        if self.headers["Range"] and hub.ranges:
            first = int(self.headers["Range"][6:-1])
            span = {"Content-Range": f"bytes {first}-{len(data) - 1}/{len(data)}"}
            return self.reply(206, data[first:], span, sent=hub.most)
        return self.reply(200, data, sent=hub.cut.pop(name, None))


@contextlib.contextmanager
def hub_with(files):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        vars(server).update(files=files, seen=[], served={}, cut={}, ranges=True, redirect=None)
        vars(server).update(refusals={}, most=None)
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    tiny.save_gguf(folder / "model.gguf", folder, tiny.save(folder, "llama", shard="400KB"))
    return folder


@pytest.fixture
def hub(source, tmp_path, monkeypatch):
    with hub_with({file.name: file.read_bytes() for file in source.iterdir()}) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield server


@pytest.mark.parametrize("name", ["org/model", "org/model:model.gguf"])
def test_a_model_is_downloaded_once_and_then_needs_no_network(hub, source, name):
    reply = ask(noul("rain"), name)
    assert reply["model"] == name and reply["answers"] == ask(noul("rain"), source)["answers"]
    hub.seen.clear()
    assert ask(noul("rain"), name) == reply and hub.seen == []


def test_the_python_client_finds_the_download(hub, tmp_path):
    path = run("pull", "org/model").stdout.strip()
    found = huggingface_hub.try_to_load_from_cache(
        "org/model", "config.json", cache_dir=tmp_path / "hub"
    )
    assert found == f"{path}/config.json"


def test_revisions_are_kept_apart(hub):
    assert run("pull", "org/model", "--revision", "v2").stdout.endswith("d" * 40 + "\n")
    assert run("pull", "org/model", "--revision", COMMIT).stdout.endswith(COMMIT + "\n")
    assert run("pull", "org/model", "--revision", COMMIT, "--offline").returncode == 0
    assert run("pull", "org/model", "--revision", "../x").returncode == 2


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_transfer_resumes(hub, source, ranges):
    hub.cut["model.gguf"], hub.ranges = 5000, ranges
    with open(run("pull", "org/model:model.gguf").stdout.strip(), "rb") as file:
        assert file.read() == (source / "model.gguf").read_bytes()
    assert "bytes=5000-" in [span for _, span, _ in hub.seen]


@pytest.mark.parametrize("name", ["config.json", "model.gguf"])
def test_a_damaged_file_is_never_kept(hub, name):
    hub.served[name] = b"X" + hub.files[name][1:]
    model = "org/model:model.gguf" if name.endswith("gguf") else "org/model"
    result = run("pull", model)
    assert result.returncode == 4 and f"{name} arrived damaged" in result.stderr
    assert "not in the cache" in run("pull", model, env={"HF_HUB_OFFLINE": "1"}).stderr


def test_the_token_goes_to_the_hub_and_not_where_it_redirects(hub):
    with hub_with(hub.files) as mirror:
        hub.redirect = mirror.url
        assert run("pull", "org/model", env={"HF_TOKEN": "secret"}).returncode == 0
    assert {token for _, _, token in hub.seen} == {"Bearer secret"}
    assert {token for _, _, token in mirror.seen} == {None}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("org/other", "404"),
        ("org/model:q4.gguf", "org/model:model.gguf"),
        ("./typo", "neither a path"),
        ("org/model:../x", "neither a path"),
    ],
)
def test_a_wrong_name_is_explained(hub, name, cause):
    result = run("pull", name)
    assert result.returncode == 3 and cause in result.stderr


def test_an_expired_token_does_not_keep_out_a_public_model(hub):
    assert run("pull", "org/model", env={"HF_TOKEN": "expired"}).returncode == 0
    assert "renew the token" in run("pull", "org/other", env={"HF_TOKEN": "expired"}).stderr


def test_a_busy_hub_is_waited_for_as_long_as_it_asks(hub):
    hub.refusals = {
        "main": [(429, b"", {"Retry-After": "1"})],
        COMMIT: [(408, b"")],
        "config.json": [(503, b"")],
    }
    result = run("pull", "org/model")
    assert result.returncode == 0 and "429; trying again in 1 s" in result.stderr
    hub.refusals = {"v2": [(429, b"", {"Retry-After": "3600"})]}
    assert "in 3600 seconds" in run("pull", "org/model", "--revision", "v2").stderr


def test_a_transfer_that_keeps_breaking_but_moves_on_is_finished(hub):
    hub.cut["model.gguf"] = hub.most = len(hub.files["model.gguf"]) // 20
    path = Path(run("pull", "org/model:model.gguf").stdout.strip())
    assert path.read_bytes() == hub.files["model.gguf"]


def test_a_tilde_is_the_home_folder(hub, tmp_path):
    out = run("pull", "org/model", env={"HOME": tmp_path, "HF_HOME": "~/hf"}, cwd=tmp_path).stdout
    assert out.startswith(f"{tmp_path}/hf/hub/")


def test_a_snapshot_without_its_chat_template_is_completed(hub):
    hub.files |= {"tokenizer_config.json": b"{}", "chat_template.jinja": tiny.CHATML.encode()}
    expected = ask(noul("rain"), "org/model", "--explain")
    assert "<|im_start|>" in expected["reads"][0]["prompt"]
    Path(run("pull", "org/model").stdout.strip(), "chat_template.jinja").unlink()
    offline = run("ask", "-", "--model", "org/model", "--offline", stdin=json.dumps(noul("rain")))
    assert offline.returncode == 3 and "no chat template" in offline.stderr
    assert ask(noul("rain"), "org/model", "--explain")["reads"] == expected["reads"]


def test_unsupported_weights_are_refused_from_the_header(hub, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "a.gguf", "llama")
    blocks = np.zeros((4096, 66 * 16), np.uint8)
    writer.add_tensor("output.weight", blocks, raw_dtype=gguf.GGMLQuantizationType.IQ2_XXS)
    tiny.finish(writer)
    hub.files["a.gguf"] = (tmp_path / "a.gguf").read_bytes()
    hub.cut["a.gguf"] = 100_000  # more would take a second request
    result = run("pull", "org/model:a.gguf")
    assert result.returncode == 3 and "IQ2_XXS" in result.stderr
    assert [path.endswith("a.gguf") for path, _, _ in hub.seen].count(True) == 1
    assert not list(tmp_path.rglob("*.incomplete"))


def test_a_tuned_model_is_refused_before_its_weights_come(hub):
    hub.files["decider_config.json"] = b"{}"
    assert "tuned decision model" in run("pull", "org/model").stderr
    assert not any("safetensors" in path for path, _, _ in hub.seen)
