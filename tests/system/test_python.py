"""The Python package, as CMake installs it, beside an imported PyTorch."""

import base64
import importlib
import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import tickets
import torch
from harness import ROOT, TICKET, ask, output_of, probe


@pytest.fixture(scope="module")
def sayso(python_package):
    sys.path.insert(0, str(python_package))
    return importlib.import_module("sayso")


@pytest.fixture(scope="module")
def options():
    return {"cache_dir": os.environ["SAYSO_CACHE_DIR"]}


@pytest.fixture(scope="module")
def engine(sayso, toy, options):
    return sayso.Engine.from_pretrained(toy, **options)


def test_it_answers_as_the_command_line_does(sayso, engine, toy):
    assert (torch.ones(300, 300) @ torch.ones(300, 300)).min() == 300
    assert engine.decide(TICKET["state"], TICKET["questions"]).json == ask(TICKET, toy)
    typed = {
        "team": sayso.Choice("Which team?", list(tickets.SUBJECTS)),
        "urgent": sayso.Noul("Is it urgent?"),
        "anger": sayso.Score("How angry?", ("glad", "calm", "angry")),
        "tags": sayso.Independent("", np.array(["thanks", "greeting"])),
    }
    state = {"text": "नमस्ते", "order": 2**70}
    reply = engine.decide(state, typed, temperature=2)
    body = {"state": state, "questions": tickets.QUESTIONS, "temperature": 2}
    answers = ask(body, toy)["answers"]
    assert {name: vars(answer) for name, answer in reply.answers.items()} == answers
    assert reply["urgent"].noul == answers["urgent"]["noul"]
    assert pickle.loads(pickle.dumps(reply)) == reply
    assert (engine.info.name, engine.info.sees) == (toy.name, False)


def test_many_states_get_the_bits_of_one(sayso, engine, monkeypatch):
    monkeypatch.setattr(sayso.engine, "STATES_AT_ONCE", 7)
    states = [row["state"] for row in tickets.rows(1, 20)]
    alone = [engine.decide(state, tickets.QUESTIONS).answers for state in states]
    for many in (states, iter(states), pd.Series(states, index=range(20, 0, -1)), np.array(states)):
        assert [reply.answers for reply in engine.decide_many(many, tickets.QUESTIONS)] == alone
    with ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(lambda s: engine.decide(s, tickets.QUESTIONS).answers, states)) == alone
        )


def test_a_state_that_is_no_json_is_one_rows_error(sayso, engine):
    states = [{"on": object()}, "fine", b"bytes", {"size": float("nan")}]
    results = engine.decide_many(states, TICKET["questions"], return_errors=True)
    assert [isinstance(result, sayso.InvalidRequest) for result in results] == [1, 0, 1, 1]
    assert "row 2" in str(results[2]) and "bytes" in str(results[2]) and "float" in str(results[3])


def test_a_bad_state_names_its_row(sayso, engine):
    states = pd.Series(["fine", None, "word " * 9000, float("nan"), pd.NA, "fine"], dtype=object)
    with pytest.raises(sayso.InvalidRequest, match="row 1: state"):
        engine.decide_many(states, TICKET["questions"])
    results = engine.decide_many(states, TICKET["questions"], return_errors=True)
    kinds = "Reply InvalidRequest TooManyTokens InvalidRequest InvalidRequest Reply".split()
    assert [type(result).__name__ for result in results] == kinds
    assert results[2].count > results[2].limit == 8192 and results[0] == results[5]
    for not_many in ("one text", {"a": "b"}, pd.DataFrame({"text": ["a"]})):
        with pytest.raises(TypeError, match="a list or a column"):
            engine.decide_many(not_many, TICKET["questions"])


def test_errors_are_specific(sayso, engine, toy, tmp_path):
    with pytest.raises(sayso.InvalidRequest) as caught:
        engine.decide("x", {"size": sayso.Score("How big?", [])})
    assert pickle.loads(pickle.dumps(caught.value)).location == (
        "questions",
        "size",
        "score",
        "criteria",
    )
    with pytest.raises(TypeError, match="temprature"):
        engine.decide("x", TICKET["questions"], temprature=2)
    with pytest.raises(sayso.Unavailable):
        engine.decide("x", TICKET["questions"], attachments=[("a.png", b"png")])
    with pytest.raises(sayso.NotFound):
        sayso.Engine.from_pretrained("nobody/nothing", offline=True)
    (tmp_path / "a.gguf").write_bytes(b"GGUF")
    with pytest.raises(sayso.BadModel):
        sayso.Engine.from_pretrained(tmp_path / "a.gguf")
    for wrong, message in (({"thread": 2}, "no option thread"), ({"threads": 0}, "threads:")):
        with pytest.raises(ValueError, match=message):
            sayso.Engine.from_pretrained(toy, **wrong)


def test_attachments_and_a_transcriber_of_ones_own(sayso, toy, options):
    heard = []

    def transcribe(wav):
        heard.append(wav[:4])
        if len(heard) == 1:
            raise KeyError("the caller's own")
        return "the line is down"

    engine = sayso.Engine.from_pretrained(toy, transcriber=transcribe, **options)
    policy = ROOT / "tests/data/documents/policy.docx"
    reply = engine.decide(TICKET["state"], TICKET["questions"], attachments=[policy])
    assert reply.json["answers"] == ask(TICKET, toy, "--attach", policy)["answers"]

    (call,) = json.loads((ROOT / "examples/all-kinds.json").read_text())["audios"]
    audio = [(call["name"], base64.b64decode(call["data"]))]
    with pytest.raises(KeyError, match="caller's own"):
        engine.decide("", TICKET["questions"], attachments=audio)
    reply = engine.decide("", TICKET["questions"], attachments=audio)
    assert heard == [b"RIFF"] * 2
    assert reply.json["diagnostics"]["attachments"][0]["textCharacters"] == len("the line is down")


def test_a_raw_read(sayso, engine, toy):
    prompts = [[1, 5, 9], [1, 5, 7, 7]]
    expected = np.float32(probe(prompts, "logits", toy, "int8"))[:, [3, 40]]
    assert (np.float32(engine.read(prompts, [3, 40])) == expected).all()
    with pytest.raises(sayso.Error, match="outside the model's vocabulary"):
        engine.read([[-2]], [3])


def test_fit_and_evaluate_match_the_command_line(sayso, encoder, options, tmp_path):
    rows, profile = tickets.rows(2, 80), tmp_path / "profile.json"
    sayso.fit(rows, tickets.QUESTIONS, profile, model="none", **options)
    lines, workflow = (
        tickets.write_lines(tmp_path / "a.jsonl", rows),
        tickets.write_workflow(tmp_path),
    )
    output_of(
        "fit",
        lines,
        "--workflow",
        workflow,
        "--model",
        "none",
        "--output",
        tmp_path / "b",
        "--json",
    )
    assert profile.read_text() == (tmp_path / "b").read_text()
    with pytest.raises(sayso.InvalidRequest, match="exists"):
        sayso.fit(rows, tickets.QUESTIONS, profile, model="none")

    engine = sayso.Engine.from_pretrained("none", profile=profile, **options)
    expected = output_of("eval", lines, "--workflow", workflow, "--profile", profile, "--json")
    table = pd.DataFrame({"id": r["id"], "text": r["state"], **r["expected"]} for r in rows)
    halves = [tickets.write_lines(tmp_path / f"{i}.jsonl", rows[i : i + 40]) for i in (0, 40)]
    for labelled in (lines, rows, table, halves):
        assert engine.evaluate(labelled, tickets.QUESTIONS)["questions"] == expected["questions"]
    (tmp_path / "a.csv").write_bytes("note;text;urgent\ncafé;x;no".encode("cp1252"))
    report = engine.evaluate(
        tmp_path / "a.csv", tickets.QUESTIONS, column="note", encoding="cp1252"
    )
    assert report["rows"] == 1


def test_ctrl_c_stops_the_work_and_leaves_the_engine_whole(sayso, small, options):
    engine = sayso.Engine.from_pretrained(small, **options)
    before = engine.decide("rain", TICKET["questions"])
    hours_of_work = [f"{number} " + "rain " * 7000 for number in range(400)]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts deaf to it
    # The timer's thread can run only while the call does not hold the GIL.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        engine.decide_many(hours_of_work, TICKET["questions"])
    assert engine.decide("rain", TICKET["questions"]) == before


def test_a_fork_is_told_to_load_its_own(python_package, toy, options):
    script = f"""
import os, sys, sayso
load = lambda: sayso.Engine.from_pretrained({str(toy)!r}, **{options})
engine, questions = load(), {{"q": sayso.Noul("Is it?")}}
reply = engine.decide("x", questions)
if os.fork() == 0:
    try:
        engine.decide("x", questions)
    except sayso.Unavailable:
        del engine  # which must not wait for threads that stayed behind
        sys.exit(7 if load().decide("x", questions) == reply else 1)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=python_package, timeout=120).returncode
        == 7
    )


def test_it_answers_at_exit(python_package, toy, options):
    script = f"""
import atexit, sayso
engine = sayso.Engine.from_pretrained({str(toy)!r}, **{options})
atexit.register(lambda: print(engine.decide("x", {{"q": sayso.Noul("Is it?")}})["q"].noul))
"""
    assert (
        0 < float(subprocess.check_output([sys.executable, "-c", script], cwd=python_package)) < 1
    )
