"""`sayso batch`: the same bits as asking alone, bad rows, and resuming."""

import csv
import io
import json
import random
import re
import resource
import shutil
import subprocess
import time
from pathlib import Path

import pytest
import tickets
from harness import BUILD, ROOT, ask, run, wait_until
from tickets import write_lines

STATES = ['Say "hi", then; wait', "two\nlines", "नमस्ते, café", "plain"]
RAIN = {"rain": {"type": "noul", "instructions": "Is it raining?"}}


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def table_of(text, **dialect):
    return list(csv.DictReader(io.StringIO(text), **dialect))


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def test_each_row_gets_the_bits_that_it_gets_alone(batch, server, tmp_path):
    rows = tickets.rows(1, 40) + [{"state": {"a": [1, 2], "b": "c"}}, {"state": "rain " * 400}]
    out = lines_of(batch(write_lines(tmp_path / "rows.jsonl", rows)).stdout)
    for row, got in zip(rows, out, strict=True):
        alone = server.answers({"state": row["state"], "questions": tickets.QUESTIONS})
        assert got == {**row, "answers": alone}


def test_rows_with_their_own_questions(toy, server, tmp_path):
    rng = random.Random(1)
    options = [{"id": name, "description": name * 2} for name in "abc"]
    rows = [
        {"state": rng.choice(STATES), "question": f"Which {i}?", "options": options[: 2 + i % 2]}
        for i in range(12)
    ]
    path = write_lines(tmp_path / "rows.jsonl", rows)
    out = lines_of(run("batch", path, "--model", toy).stdout)
    table = table_of(run("batch", path, "--model", toy, "--format", "csv").stdout)
    for row, got, cells in zip(rows, out, table, strict=True):
        criteria = {option["id"]: option["description"] for option in row["options"]}
        question = {"type": "choice", "instructions": row["question"], "criteria": criteria}
        alone = server.answers({"state": row["state"], "questions": {"decision": question}})
        assert got == {**row, "answers": alone}
        assert cells["decision.answer"] == alone["decision"]["choice"]


def test_a_table_has_the_same_numbers_as_the_reply(batch, toy, tmp_path):
    (tmp_path / "rows.csv").write_text(as_csv([["id", "text"], *enumerate(STATES)]))
    table = table_of(batch(tmp_path / "rows.csv", "--probabilities").stdout)
    assert [row["text"] for row in table] == STATES
    alone = ask({"state": STATES[1], "questions": tickets.QUESTIONS}, toy)["answers"]
    row = table[1]
    assert row["team.answer"] == alone["team"]["choice"]
    assert float(row["team.confidence"]) == alone["team"]["confidence"]
    assert float(row["team.p.login"]) == alone["team"]["probabilities"]["login"]
    assert float(row["urgent.noul"]) == alone["urgent"]["noul"]
    assert float(row["anger.score"]) == alone["anger"]["score"]
    assert float(row["tags.p.thanks"]) == alone["tags"]["probabilities"]["thanks"]
    assert row["answer_error"] == ""


def test_a_failed_row_can_be_sent_again(batch):
    row = lines_of(batch("-", stdin='{"state": "a", "answer_error": {"line": 3}}').stdout)[0]
    assert list(row) == ["state", "answers"]


def test_the_input_is_not_appended_to(batch, tmp_path):
    (tmp_path / "rows.txt").write_text("rain\n")
    with (tmp_path / "rows.txt").open("a") as same:
        assert subprocess.run(batch.command(tmp_path / "rows.txt"), stdout=same).returncode == 2
    assert (tmp_path / "rows.txt").read_text() == "rain\n"


def test_several_columns_make_one_state(batch, toy):
    out = batch(
        "-",
        "--column",
        "Subject",
        "--column",
        "body",
        "--format",
        "jsonl",
        stdin="subject,n,body\nRain,1,It pours\n",
    ).stdout
    request = {"state": {"Subject": "Rain", "body": "It pours"}, "questions": tickets.QUESTIONS}
    assert lines_of(out)[0]["answers"] == ask(request, toy)["answers"]


def test_bad_rows_cost_only_themselves(batch, tmp_path):
    lines = [b"id,text", b"1,fine", b'2,"never closed', b"3,a,b", b"4,caf\xe9", b"5,"]
    lines += [b'6,"Great" value', b"7," + b" a" * 9000, b'8,"fine, too"']
    (tmp_path / "rows.csv").write_bytes(b"\n".join(lines))
    result = batch(tmp_path / "rows.csv", "--format", "jsonl", code=5)
    out = lines_of(result.stdout)
    assert [row["text"] for row in out if "answers" in row] == [
        "fine",
        '"Great" value',
        "fine, too",
    ]
    errors = {e["line"]: e["message"] for row in out if (e := row.get("answer_error"))}
    causes = {3: "quote", 4: "3 cells", 5: "UTF-8", 6: "empty", 8: "tokens"}
    assert errors.keys() == causes.keys()
    assert all(cause in errors[n] and f"line {n}:" in result.stderr for n, cause in causes.items())

    rows = '{"state": "a", "n": 12345678901234567890123}\n{"state": \n[1]\n'
    rows += '{"state": "a", "answers": 1}\n'
    out = batch("-", "--column", "state", stdin=rows, code=5).stdout
    assert ["answer_error" in row for row in lines_of(out)] == [False, True, True, True]
    assert lines_of(out)[0]["n"] == 12345678901234567890123


def test_a_slow_pipe_gets_each_answer_at_once(batch):
    command = batch.command("-", "--input-format", "lines")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for state in ("rain", "sun"):
            process.stdin.write(state.encode() + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["state"] == state
    assert process.returncode == 0


@pytest.fixture
def job(batch, tmp_path):
    """Rows, a free name for their output, and what that should come to."""
    tickets.write_workflow(tmp_path, RAIN)
    rows = [["id", "text"], *([row["id"], row["state"]] for row in tickets.rows(2, 1500))]
    rows[700].append("one too many")
    (tmp_path / "rows.csv").write_text(as_csv(rows))
    return tmp_path / "rows.csv", tmp_path / "out.csv", batch(tmp_path / "rows.csv", code=5).stdout


def test_resuming_after_kills_and_a_full_disk(batch, job):
    rows, out, whole = job
    command = batch.command(rows, "--output", out, "--resume")
    rng = random.Random(1)
    for size in sorted(rng.sample(range(len(whole)), 3)):
        limit = (size + 1000, size + 1000)
        full = subprocess.run(
            command,
            preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
            capture_output=True,
        )
        assert full.returncode == 4 and b"File too large" in full.stderr
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            wait_until(lambda stopped=limit[0]: out.stat().st_size != stopped)
            process.kill()
    for _ in range(2):  # a job that was killed after its last row is resumed too
        batch(rows, "--output", out, "--resume", code=5)
        assert out.read_text() == whole


def test_resuming_a_pipe_goes_on_from_its_last_record(batch, job):
    rows, out, whole = job
    lines = rows.read_text().splitlines(keepends=True)
    journal = out.with_name(".out.csv.sayso-job")
    with subprocess.Popen(batch.command("-", "--output", out), stdin=subprocess.PIPE) as process:
        sent = iter(lines[:600])

        def recorded():
            process.stdin.write(next(sent, "").encode())
            process.stdin.flush()
            return journal.exists() and json.loads(journal.read_text())["rows"] > 0

        wait_until(recorded)
        assert "another job" in batch(rows, "--output", out, "--resume", code=2).stderr
        process.kill()
    changed = "".join([lines[0], "0,other\n", *lines[2:]])
    assert (
        "input has changed" in batch("-", "--output", out, "--resume", stdin=changed, code=2).stderr
    )
    batch("-", "--output", out, "--resume", stdin="".join(lines), code=5)
    assert out.read_text() == whole


def test_a_job_that_0_1_0_began_is_finished_as_it_began(batch, tmp_path):
    """That version wrote commas whatever the input had. The record leaves out the model's hash."""
    shutil.copytree(ROOT / "tests/data/job-0.1.0", tmp_path, dirs_exist_ok=True)
    begun = (tmp_path / "out.csv").read_bytes()
    batch(tmp_path / "rows.csv", "--output", tmp_path / "out.csv", "--resume")
    assert (tmp_path / "out.csv").read_bytes().startswith(begun)
    table = table_of((tmp_path / "out.csv").read_text())
    assert [row["id"] for row in table] == ["1", "2", "3", "4"]
    assert all(0 < float(row["rain.noul"]) < 1 for row in table)


def test_an_output_is_never_changed_by_another_job(batch, job):
    rows, out, whole = job
    batch(rows, "--output", out, code=5)

    def refusal(*arguments):
        before = out.read_bytes()
        message = batch(rows, "--output", out, *arguments, code=2).stderr
        assert out.read_bytes() == before
        return message

    assert "exists" in refusal()
    assert "workflow has changed" in refusal("--resume", "--temperature", 2)
    assert "model has changed" in refusal("--resume", "--precision", "f32")
    assert "format of the output has changed" in refusal("--resume", "--format", "jsonl")
    out.write_text(whole.replace("Hello", "Howdy", 1))
    assert "edited" in refusal("--resume")
    journal = out.with_name(".out.csv.sayso-job")
    finished = journal.read_text()
    empty = "99aa06d3014798d86001c324468d497f"  # the hash of no bytes
    start = {
        "rows": 0,
        "bad_rows": 0,
        "bytes": 0,
        "finished": False,
        "input": empty,
        "contents": empty,
    }
    journal.write_text(json.dumps(json.loads(finished) | start))
    out.write_text("notes")
    assert "edited" in refusal("--resume")
    journal.write_text(finished)
    with rows.open("a") as file:
        file.write("1500,more\n")
    assert "input has changed" in refusal("--resume")
    assert "is an input" in batch(rows, "--output", rows, "--overwrite", code=2).stderr
    batch(rows, "--output", out, "--overwrite", code=5)
    assert out.read_text().startswith(whole)


@pytest.mark.skipif("san" in BUILD.name, reason="sanitizers hold on to freed memory")
def test_memory_is_flat_in_the_number_of_rows(batch, tmp_path):
    tickets.write_workflow(tmp_path, RAIN, examples=0)

    def peak(count):
        rows = [{"text": f"row {i}", "padding": "x" * 2000} for i in range(count)]
        command = batch.command(write_lines(tmp_path / "rows.jsonl", rows), "--memory", "2M")
        most = 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while found := re.search(
                r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()
            ):
                most = int(found[1])
                time.sleep(0.01)
        assert process.returncode == 0
        return most

    assert peak(20000) < peak(2000) + 10_000  # KiB, against 36 MB more input
