"""The command line."""

import json
import os
import pty
import random
import re
import socket
import subprocess

import pytest
from harness import ROOT, SAYSO, TICKET, ask, choice, noul, output_of, run


def test_version_names_the_instruction_set_and_the_usable_cores():
    assert re.search(r"instruction set: [a-z]", run("--version").stdout)
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0))), SAYSO, "--version"]
    assert "usable cores: 1\n" in subprocess.check_output(one_core, text=True)


def test_the_reply_has_exactly_the_hosted_fields(toy):
    reply = ask(TICKET, toy)
    assert list(reply) == ["model", "answers", "usage"] and reply["usage"]["output_tokens"] == 0
    assert {name: list(answer) for name, answer in reply["answers"].items()} == {
        "department": ["type", "choice", "confidence", "probabilities"],
        "outage": ["type", "noul"],
        "severity": ["type", "score", "confidence", "legend", "probabilities"],
    }


def test_a_terminal_gets_bars_and_no_escape_codes_from_the_request(toy):
    leader, follower = pty.openpty()
    request = json.dumps(choice("rain", ["wet\x1b[2J", "dry"])).encode()
    subprocess.run([SAYSO, "ask", "-", "--model", toy], input=request, stdout=follower, check=True)
    screen = os.read(leader, 10000).decode()
    assert "█" in screen and "confidence" in screen and "\x1b" not in screen


def test_flags_ask_the_same_as_a_file(toy):
    flags = [
        "--state",
        "rain",
        "--question",
        "Which one?",
        "--option",
        "wet=with water",
        "--option",
        "dry",
    ]
    expected = ask(choice("rain", {"wet": "with water", "dry": None}), toy)["answers"]["q"]
    assert output_of("ask", "--model", toy, *flags)["answers"] == {"answer": expected}


def test_flags_beat_variables_which_beat_the_config_file(toy, tmp_path):
    config = tmp_path / "sayso.toml"
    config.write_text(
        f'model = "{toy}"\nport = 1\ntemperature = 2\ndiagnostics = true\n[ask]\nexamples = 1\n'
    )

    def method(*arguments, **env):
        reply = output_of("ask", "-", *arguments, stdin=json.dumps(noul("rain")), env=env)
        return [reply["diagnostics"]["questions"]["q"][key] for key in ("temperature", "examples")]

    assert method("--config", config) == [2, 1]
    assert method(SAYSO_CONFIG=config, SAYSO_TEMPERATURE=3) == [3, 1]
    assert method("--config", config, "--temperature", 4, SAYSO_TEMPERATURE=3) == [4, 1]
    config.write_text("modle = 'x'")
    assert "modle" in run("ask", "--config", config).stderr
    assert "SAYSO_THREADS" in run("ask", env={"SAYSO_THREADS": "many"}).stderr


def test_the_same_bits_however_the_questions_are_run(small):
    rng = random.Random(3)
    questions = dict(TICKET["questions"])
    for i, word in enumerate(["urgent", "polite", "about money"]):
        questions[f"extra {i}"] = {"type": "noul", "instructions": f"Is it {word}?"}
    expected = ask({**TICKET, "questions": questions}, small)["answers"]
    for arguments in (
        ["--mode", "independent"],
        ["--threads", 1],
        ["--slice", 9],
        ["--memory", "20MiB"],
    ):
        shuffled = {
            f"renamed {name}": questions[name]
            for name in rng.sample(list(questions), len(questions))
        }
        answers = ask({**TICKET, "questions": shuffled}, small, *arguments)["answers"]
        assert {
            name.removeprefix("renamed "): answer for name, answer in answers.items()
        } == expected


@pytest.mark.parametrize(
    "isa", re.search(r"available: (.*)\)", run("--version").stdout)[1].split(", ")
)
def test_every_instruction_set_gives_the_reference_answers(toy, isa):
    exact = ask(TICKET, toy, "--precision", "f32")["answers"]["department"]["probabilities"]
    got = ask(TICKET, toy, "--isa", isa, "--precision", "f32")["answers"]["department"][
        "probabilities"
    ]
    assert got == pytest.approx(exact, abs=1e-4)
    got = ask(TICKET, toy, "--isa", isa)["answers"]["department"]["probabilities"]
    assert got == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize(
    ("limit", "arguments", "cause"),
    [(8192, [], "model's context"), (513, ["--max-context", 513], "--max-context")],
)
def test_a_prompt_is_read_to_the_limit_and_refused_one_token_later(toy, limit, arguments, cause):
    def request(words):
        return noul("a" + " a" * words + " Update: the order is cancelled.")

    words = limit - ask(request(0), toy)["usage"]["input_tokens"]
    read = ask(request(words), toy, "--explain", *arguments)["reads"][0]
    assert len(read["tokens"]) == limit and "is cancelled." in read["prompt"]
    result = run("ask", "-", "--model", toy, *arguments, stdin=json.dumps(request(words + 1)))
    assert result.returncode == 2
    assert (
        f"{limit + 1} tokens, and the limit is {limit}" in result.stderr and cause in result.stderr
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid JSON"),
        ('{"state": "a",\n"questions": }', "line 2"),
        ("[]", "must be an object"),
        ('{"state": "a", "state": "b"}', "occurs twice"),
    ],
)
def test_a_bad_request_fails_before_any_model_is_needed(text, cause):
    result = run("ask", "-", "--model", "./absent", stdin=text)
    assert result.returncode == 2 and cause in result.stderr


def test_standard_input_may_be_a_socket(toy):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(json.dumps(TICKET).encode())
        ours.shutdown(socket.SHUT_WR)
        reply = subprocess.check_output([SAYSO, "ask", "-", "--model", toy], stdin=theirs)
    assert json.loads(reply) == ask(TICKET, toy)


def test_workflow_files(toy, tmp_path):
    (tmp_path / "workflow.json").write_text(
        "\ufeff" + json.dumps({"questions": {"q": {"type": "noul"}}})
    )
    (tmp_path / "state.txt").write_bytes("\ufeffrain\r\nall day \r\n\r\n".encode())
    (tmp_path / "call.json").write_text(
        json.dumps({"context": "rain\nall day", "prompts": {"q": "Is it raining?"}})
    )
    (tmp_path / "combined.json").write_text(
        json.dumps({"context": "rain\nall day", "questions": noul("")["questions"]})
    )
    schema = {"q": {"type": "boolean", "description": "Is it raining?"}}
    (tmp_path / "preset.json").write_text(
        json.dumps({"context": "rain\nall day", "schema": schema})
    )
    expected = ask(noul("rain\nall day"), toy)["answers"]
    for arguments in (
        ["--context", "rain\nall day", "--prompt", "Is it raining?"],
        [
            "--context-file",
            "state.txt",
            "--prompt",
            "Is it raining?",
            "--workflow",
            "workflow.json",
        ],
        ["--request", "call.json"],
        ["--input", "combined.json"],
        ["--input", "preset.json"],
    ):
        assert output_of("ask", "--model", toy, *arguments, cwd=tmp_path)["answers"] == expected

    typed = (
        "rain\n/run\n\n" + "rain\nall day\n/run\nIs it raining?\n/quit\n"
    )  # the first lacks instructions
    session = run("ask", "--model", toy, "--interactive", stdin=typed, cwd=tmp_path)
    assert (
        "needs instructions" in session.stderr and json.loads(session.stdout)["answers"] == expected
    )

    (tmp_path / "call.json").write_text(
        json.dumps({"messages": [{"role": "user", "content": "hi"}], "prompt": "Polite?"})
    )
    reply = output_of("ask", "--model", toy, "--request", "call.json", "--explain", cwd=tmp_path)
    assert 'messages: [{"role": "user", "content": "hi"}]' in reply["reads"][0]["prompt"]
    (tmp_path / "call.json").write_text(json.dumps({"context": "a", "prompts": {"other": "?"}}))
    assert run("ask", "--model", "./absent", "--request", "call.json", cwd=tmp_path).returncode == 2


def test_bench_times_workloads_and_modes(toy, tmp_path):
    work = output_of("bench", "--model", toy, "--work", "28-questions", "--repeats", 2, "--json")[
        "work"
    ]
    assert (
        work["28-questions"]["fresh_tokens"] == 1140 and len(work["28-questions"]["samples"]) == 3
    )

    arguments = [
        "bench",
        "--input",
        ROOT / "examples/ticket.json",
        "--model",
        toy,
        "--repeats",
        1,
        "--output",
        tmp_path / "out",
    ]
    report = output_of(*arguments, "--json")
    assert (
        report["largest_probability_gap"] == 0 and report["modes"]["independent"]["agreeing"] == 3
    )
    assert report["modes"]["generated"]["valid"] == 0  # a random model writes no JSON
    assert report["modes"]["generated"]["ratio_to_shared"] is None
    assert "never overwritten" in run(*arguments).stderr
