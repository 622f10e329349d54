"""What the commands do to the files that they are told to write."""

import json
import os
import stat
import subprocess

import pytest
import tickets
from harness import ROOT, SAYSO, TICKET, output_of, run
from test_batch import lines_of


def test_ask_replaces_only_what_it_may(toy, tmp_path):
    (tmp_path / "request.json").write_text(json.dumps(TICKET))
    (tmp_path / "sayso.toml").write_text(f'model = "{toy}"')
    (tmp_path / "note.txt").write_text("rain")
    (tmp_path / "link").symlink_to("sayso.toml")
    command = ["ask", "request.json", "--config", "sayso.toml", "--attach", "note.txt", "--output"]
    reply = output_of(*command, "reply.json", cwd=tmp_path)
    assert json.loads((tmp_path / "reply.json").read_text()) == reply

    before = {path: path.read_bytes() for path in [*tmp_path.iterdir(), toy / "config.json"]}
    assert "--overwrite" in run(*command, "reply.json", cwd=tmp_path).stderr
    for name in ("request.json", "sayso.toml", "link", "note.txt", toy / "config.json"):
        result = run(*command, name, "--overwrite", cwd=tmp_path)
        assert result.returncode == 2 and "input" in result.stderr, name
    assert before == {path: path.read_bytes() for path in before}
    assert run(*command, "reply.json", "--overwrite", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    "command",
    [
        ["ask", ROOT / "examples/ticket.json", "--output"],
        ["batch", "rows.jsonl", "--output"],
        ["eval", "rows.jsonl", "--predictions"],
        ["eval", "rows.jsonl", "--report"],
        ["fit", "rows.jsonl", "--encoder", "none", "--output"],
    ],
    ids=lambda command: command[0] + command[-1],
)
def test_a_replaced_file_keeps_its_mode_and_its_links(toy, tmp_path, command):
    tickets.write_lines(tmp_path / "rows.jsonl", tickets.rows(1, 20))
    workflow = ["--workflow", tickets.write_workflow(tmp_path)] * (command[0] != "ask")
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to("real")
    result = run(*command, link, *workflow, "--overwrite", "--model", toy, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert real.read_text()[0] in "{<"


@pytest.mark.parametrize("closed", [[2], [1, 2], [0, 1, 2]])
def test_messages_never_land_in_an_output(toy, tmp_path, closed):
    rows = tickets.write_lines(tmp_path / "rows.jsonl", [{"state": ""}, {"state": "rain"}])
    command = [SAYSO, "batch", rows, "--workflow", tickets.write_workflow(tmp_path), "--model", toy]
    result = subprocess.run(
        [*command, "--output", tmp_path / "out.jsonl"],
        preexec_fn=lambda: [os.close(descriptor) for descriptor in closed],
    )
    out = lines_of((tmp_path / "out.jsonl").read_text())
    assert result.returncode == 5 and ["answers" in row for row in out] == [False, True]
