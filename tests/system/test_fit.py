"""`sayso fit`, and profiles in `ask`, `batch`, `eval` and `serve`."""

import csv
import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
import tickets
import tiny
from harness import ENCODER, ROOT, SMALL, output_of, probe, run, serving
from scipy.stats import binom
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from tickets import QUESTIONS, write_lines, write_workflow

STATE = "Hello, I am furious about my parcel (case 77). It is urgent."
NO_MODEL = ["--model", "/no/such/model"]


def fit(folder, rows, *arguments, questions=QUESTIONS):
    """Returns the summary. The profile is folder/profile.json."""
    path = write_lines(folder / "rows.jsonl", rows) if isinstance(rows, list) else rows
    workflow = write_workflow(folder, questions)
    return output_of(
        "fit",
        path,
        "--workflow",
        workflow,
        "--output",
        folder / "profile.json",
        "--json",
        "--overwrite",
        *arguments,
    )


def labelled_for(name, rows):
    return [{**row, "expected": {name: row["expected"][name]}} for row in rows]


def answers(profile, *arguments, questions=QUESTIONS, state=STATE, **fields):
    body = json.dumps({"state": state, "questions": questions, **fields})
    return output_of("ask", "-", "--profile", profile, *arguments, stdin=body)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, encoder):
    """A folder with an encoder profile that has thresholds, and the summary of its fit."""
    folder = tmp_path_factory.mktemp("fitted")
    return folder, fit(folder, tickets.rows(1, 600, 0.03), "--model", "none", "--max-error", 0.1)


def test_a_profile_answers_well_without_the_language_model(fitted, tmp_path):
    folder, summary = fitted
    rows = write_lines(tmp_path / "test.jsonl", tickets.rows(2, 300, 0.03))
    common = [
        "--workflow",
        folder / "workflow.json",
        "--profile",
        folder / "profile.json",
        *NO_MODEL,
    ]
    report = output_of("eval", rows, "--json", *common)
    for name, question in report["questions"].items():
        assert question["metrics"]["accuracy"]["value"] > 0.93, name
        assert question["metrics"]["calibration_error"]["value"] < 0.05, name
        threshold = summary["decisions"][name]["threshold"]
        assert binom.cdf(threshold["errors"], threshold["covered"], 0.1) <= 0.05

    out = [json.loads(line) for line in run("batch", rows, *common).stdout.splitlines()]
    for row in out[:3]:
        assert (
            row["answers"]
            == answers(folder / "profile.json", *NO_MODEL, state=row["state"])["answers"]
        )


def test_a_head_is_as_good_as_scikit_learns(encoder, tmp_path):
    train, test = (labelled_for("team", tickets.rows(seed, 300, 0.3)) for seed in (3, 4))
    fit(tmp_path, train, "--model", "none", questions={"team": QUESTIONS["team"]})
    x, y = (
        probe([row["state"] for row in rows], "embed", encoder, "int8") for rows in (train, test)
    )
    scaler = StandardScaler().fit(x)
    oracle = LogisticRegressionCV(
        scoring="neg_log_loss", max_iter=500, l1_ratios=(0,), use_legacy_attributes=False
    )
    oracle.fit(scaler.transform(x), [row["expected"]["team"] for row in train])
    best = log_loss(
        [row["expected"]["team"] for row in test], oracle.predict_proba(scaler.transform(y))
    )
    report = output_of(
        "eval",
        write_lines(tmp_path / "test.jsonl", test),
        "--json",
        "--workflow",
        tmp_path / "workflow.json",
        "--profile",
        tmp_path / "profile.json",
    )
    assert report["questions"]["team"]["metrics"]["log_loss"]["value"] < best + 0.02


def test_a_profile_applies_by_content(fitted, toy):
    profile = fitted[0] / "profile.json"
    team = QUESTIONS["team"]
    reordered = {**team, "criteria": dict(reversed(team["criteria"].items()))}
    questions = {
        "same": reordered,
        "reworded": {**team, "instructions": "Whose is it?"},
        "wider": {**team, "criteria": {**team["criteria"], "other": None}},
    }
    reply = answers(profile, "--model", toy, "--diagnostics", questions=questions)
    assert reply["answers"]["same"] == answers(profile)["answers"]["team"]
    assert [q["calibrated"] for q in reply["diagnostics"]["questions"].values()] == [
        True,
        False,
        False,
    ]
    plain = output_of(
        "ask", "-", "--model", toy, stdin=json.dumps({"state": STATE, "questions": questions})
    )
    assert reply["answers"]["wider"] == plain["answers"]["wider"] | {"review": True}
    other = answers(profile, "--model", toy, instructions="Think of pets.")
    assert other["answers"]["team"]["review"] is True


def test_answers_below_the_threshold_are_marked(fitted, tmp_path):
    stored = json.loads((fitted[0] / "profile.json").read_text())
    top = max(answers(fitted[0] / "profile.json")["answers"]["team"]["probabilities"].values())
    for threshold, review in [(top, False), (np.nextafter(top, 1), True), (None, True)]:
        stored["questions"][0]["heads"][0]["threshold"] = threshold
        (tmp_path / "profile.json").write_text(json.dumps(stored))
        assert answers(tmp_path / "profile.json")["answers"]["team"]["review"] is review


def test_the_sdk_gains_from_a_served_profile(fitted):
    import typesafe_sdk

    profile = fitted[0] / "profile.json"
    with serving("none", "--profile", profile) as server:
        assert (
            server.answers({"state": STATE, "questions": QUESTIONS}) == answers(profile)["answers"]
        )
        client = typesafe_sdk.TypeSafeClient(base_url=server.url, api_key="x")
        question = typesafe_sdk.Choice(
            instructions="Which team?", criteria=QUESTIONS["team"]["criteria"]
        )
        response = client.system_one(state=STATE, questions={"t": question})
        assert response.answers["t"].choice == "delivery"
        assert response.raw_http_response.json()["answers"]["t"]["review"] is False
        unknown = server.post(
            {"state": STATE, "questions": {"q": {"type": "noul", "instructions": "?"}}}
        )
        assert unknown.status == 422 and "no language model" in unknown.text


def test_the_end_of_a_long_text_is_read(fitted):
    filler = "The weather was mild and the room was quiet. " * 60
    got = [answers(fitted[0] / "profile.json", state=filler + end)["answers"] for end in ("a", "b")]
    assert got[0] != got[1]


def test_csv_labels_and_another_order_give_the_same_profile(fitted, tmp_path):
    with (tmp_path / "rows.csv").open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file, delimiter=";")
        table.writerows([["Labelled tickets"], ["Message", "TEAM", "Urgent", "anger", "tags"]])
        for row in reversed(tickets.rows(1, 600, 0.03)):
            team, urgent, anger, tags = row["expected"].values()
            table.writerow(
                [
                    row["state"],
                    team.upper(),
                    "Yes" if urgent else "no",
                    anger,
                    "; ".join(tags) or "[]",
                ]
            )
    fit(tmp_path, tmp_path / "rows.csv", "--model", "none", "--max-error", 0.1)
    assert (tmp_path / "profile.json").read_text() == (fitted[0] / "profile.json").read_text()


def test_duplicates_earn_no_confidence(tmp_path):
    rows = labelled_for("team", tickets.rows(5, 100, 1))  # labels that nothing predicts
    copies = [
        {**row, "state": state}
        for row in rows
        for state in (row["state"], row["state"].upper(), f"“{row['state']}”\u00a0…") * 3
    ]
    summary = fit(tmp_path, copies, "--model", "none", "--max-error", 0.2)
    assert summary["after"]["questions"]["team"]["metrics"]["accuracy"]["value"] < 0.5
    threshold = summary["decisions"]["team"]["threshold"]
    assert threshold["probability"] is None and threshold["rows"] == 30
    assert summary["not_fitted"].keys() == {"urgent", "anger", "tags"}


def test_held_out_groups_are_of_every_size(tmp_path):
    """Large groups have labels that nothing predicts, so no low error rate may be promised."""
    easy, hard = (
        labelled_for("team", tickets.rows(seed, 400, noise)) for seed, noise in [(1, 0), (2, 1)]
    )
    groups = [
        {**row, "state": f"{row['state']} {copy}", "group_id": row["id"]}
        for row in hard[:150]
        for copy in range(8)
    ]
    summary = fit(tmp_path, easy + groups, "--model", "none", "--max-error", 0.05)
    threshold = summary["decisions"]["team"]["threshold"]
    assert (
        0.2 < (summary["held_out"] - threshold["rows"]) / 7 / threshold["rows"] < 0.35
    )  # 150 of 550


def test_a_missing_label_is_not_a_no(fitted, tmp_path):
    def evaluated(table):
        (tmp_path / "rows.csv").write_text(table)
        return run(
            "eval",
            tmp_path / "rows.csv",
            "--json",
            "--workflow",
            fitted[0] / "workflow.json",
            "--profile",
            fitted[0] / "profile.json",
        )

    def counts(table):
        return {
            name: q["n"] for name, q in json.loads(evaluated(table).stdout)["questions"].items()
        }

    assert counts("text,tags\na,[]\nb,null\nc,thanks\n") == {"tags.thanks": 2, "tags.greeting": 2}
    assert counts("text,tags.thanks,tags.greeting\na,yes,\nb,no,no\n") == {
        "tags.thanks": 2,
        "tags.greeting": 1,
    }
    assert "write [] if" in evaluated("text,team,tags\na,login,\n").stderr
    assert (
        'no column "tags.greeting"' in evaluated("text,tags.thanks,tag.greeting\na,yes,no\n").stderr
    )
    assert "no row has a label for urgent" in evaluated("text,team,urgnet\na,login,no\n").stderr


def test_a_profile_pins_its_models_commits(fitted, encoder, tmp_path):
    stored = json.loads((fitted[0] / "profile.json").read_text())
    assert stored["encoder_revision"] == encoder.name
    (tmp_path / "p").write_text(json.dumps(stored | {"encoder_revision": "0" * 40}))
    body = json.dumps({"state": STATE, "questions": QUESTIONS})
    assert (
        "not in the cache"
        in run("ask", "-", "--profile", tmp_path / "p", "--offline", stdin=body).stderr
    )


def test_too_few_labels_for_a_threshold(tmp_path):
    rows = write_lines(tmp_path / "rows.jsonl", tickets.rows(6, 40))
    command = [
        "fit",
        rows,
        "--workflow",
        write_workflow(tmp_path),
        "--output",
        tmp_path / "p",
        "--model",
        "none",
        "--max-error",
        0.05,
    ]
    assert "too few labels to tell" in run(*command).stdout
    assert answers(tmp_path / "p")["answers"]["tags"]["review_options"] == {
        "thanks": True,
        "greeting": True,
    }
    before = (tmp_path / "p").read_bytes()
    assert "exists" in run(*command[:-2]).stderr and (tmp_path / "p").read_bytes() == before


def test_heads_on_the_language_model(small, tmp_path):
    questions = {name: QUESTIONS[name] for name in ("team", "urgent")}
    train, test = (
        [
            {**r, "expected": {n: r["expected"][n] for n in questions}}
            for r in tickets.rows(seed, count)
        ]
        for seed, count in [(7, 120), (8, 40)]
    )
    summary = fit(tmp_path, train, "--model", small, "--encoder", "none", questions=questions)
    common = [write_lines(tmp_path / "test.jsonl", test), "--workflow", tmp_path / "workflow.json"]
    profile = ["--profile", tmp_path / "profile.json"]
    before, after = (
        output_of("eval", *common, "--json", *more) for more in (["--model", small], profile)
    )
    for name in questions:
        loss = [
            report["questions"][name]["metrics"]["log_loss"]["value"] for report in (before, after)
        ]
        assert loss[1] < min(loss[0], 0.2)
        assert not summary["decisions"][name]["reader"].endswith("@30")  # it stops early
    assert after["computed_tokens_per_row"] < before["computed_tokens_per_row"]

    out = run("batch", *common, *profile, "--threads", 1).stdout.splitlines()
    for row in map(json.loads, out[:2]):
        for name, question in questions.items():
            alone = answers(*profile[1:], questions={name: question}, state=row["state"])
            assert alone["answers"][name] == row["answers"][name]
    answers(*profile[1:], "--precision", "f32", questions=questions)  # the probes allow that


def test_the_plain_readout_is_reported_as_eval_has_it(toy, tmp_path):
    rows = labelled_for("team", tickets.rows(9, 40))
    summary = fit(tmp_path, rows, "--model", toy)
    plain = output_of(
        "eval",
        tmp_path / "rows.jsonl",
        "--workflow",
        tmp_path / "workflow.json",
        "--model",
        toy,
        "--json",
    )
    losses = [
        r["questions"]["team"]["metrics"]["log_loss"]["value"] for r in (summary["before"], plain)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)


def test_other_models_are_refused_with_the_reason(toy, small, encoder, fitted, tmp_path):
    def refusal(profile, *arguments):
        body = json.dumps({"state": STATE, "questions": QUESTIONS})
        result = run("ask", "-", "--profile", profile, *arguments, stdin=body)
        assert result.returncode == 3 and "does not match" in result.stderr, result.stderr
        return result.stderr

    tiny.save_encoder(tmp_path / "other", encoder, hidden_size=384)
    assert "probe text" in refusal(fitted[0] / "profile.json", "--encoder", tmp_path / "other")
    shutil.copytree(toy, tmp_path / "model")
    fit(tmp_path, tickets.rows(10, 30), "--model", tmp_path / "model", "--encoder", "none")
    answers(tmp_path / "profile.json")
    assert "width" in refusal(tmp_path / "profile.json", "--model", small)
    tiny.save(tmp_path / "model", "llama", tokenizer=small, vocab_size=49152, intermediate_size=64)
    assert "probe text" in refusal(tmp_path / "profile.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p.update(version=99), "format version 99"),
        (lambda p: p.pop("format"), "not a profile"),
        (lambda p: p["questions"][0]["heads"][0]["terms"][0]["weights"].pop(), "768 numbers"),
        (lambda p: p["questions"][0]["heads"][0]["terms"][0].update(feature=5), "feature"),
    ],
)
def test_a_damaged_profile_is_refused(fitted, tmp_path, change, cause):
    stored = json.loads((fitted[0] / "profile.json").read_text())
    change(stored)
    (tmp_path / "p").write_text(json.dumps(stored))
    result = run("ask", "--profile", tmp_path / "p", "--state", "x", "--question", "?")
    assert result.returncode == 2 and cause in result.stderr


def test_a_profile_of_format_1_opens_and_answers_as_it_did():
    stored = ROOT / "tests/data/profile-1.json"
    assert json.loads(stored.read_text())["language_model"] == SMALL
    assert json.loads(stored.read_text())["encoder"] == ENCODER
    for case in json.loads((ROOT / "tests/data/profile-1-answers.json").read_text()):
        got = answers(stored, "--precision", "f32", state=case["state"])["answers"]
        assert got["team"]["probabilities"] == pytest.approx(case["team"], abs=1e-3)
        assert got["urgent"]["noul"] == pytest.approx(case["urgent"], abs=1e-3)
        assert got["tags"]["probabilities"] == pytest.approx(case["tags"], abs=1e-3)


def test_reports_are_self_contained_and_keep_text_as_text(tmp_path):
    name = '<script src="x">'
    rows = [{**row, "expected": {name: row["expected"]["urgent"]}} for row in tickets.rows(11, 40)]
    fit(tmp_path, rows, "--model", "none", questions={name: QUESTIONS["urgent"]})
    run(
        "eval",
        tmp_path / "rows.jsonl",
        "--workflow",
        tmp_path / "workflow.json",
        "--profile",
        tmp_path / "profile.json",
        "--report",
        tmp_path / "eval.html",
    )
    for page in ("profile.json.html", "eval.html"):
        tags, texts = [], []
        parser = HTMLParser()
        parser.handle_starttag = lambda tag, attributes, tags=tags: tags.append(
            (tag, dict(attributes))
        )
        parser.handle_data = texts.append
        parser.feed((tmp_path / page).read_text())
        assert name in texts and [tag for tag, _ in tags].count("polyline") == 2
        assert not any(tag == "script" or {"src", "href"} & set(a) for tag, a in tags)


@pytest.mark.parametrize(("repeats", "cue"), [(1, "Keywords"), (20, "In one word")])
def test_a_short_state_is_not_outweighed_by_the_question_about_its_gist(
    toy, tmp_path, repeats, cue
):
    rows = [
        {"state": f"{subject} {number} " * repeats, "expected": {"team": team}}
        for team, subjects in tickets.SUBJECTS.items()
        for number, subject in enumerate(subjects * 3)
    ]
    questions = {"team": QUESTIONS["team"]}
    fit(tmp_path, rows, "--model", toy, "--encoder", "none", questions=questions)
    assert cue in (tmp_path / "profile.json").read_text()
