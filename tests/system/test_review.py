"""A threshold fails closed: what a profile does not certify is marked for review."""

import json
import unicodedata

import openai
import pytest
import tickets
from harness import ROOT, choice, output_of, run, serving
from test_batch import lines_of, table_of
from test_fit import STATE, answers, fit, labelled_for
from test_rows import CASES

TEAM = {**tickets.QUESTIONS["team"], "instructions": "Which café team?"}
OTHER = {"type": "noul", "instructions": "Is it raining?"}


@pytest.fixture(scope="module")
def profile(tmp_path_factory, encoder):
    """Fitted on text, with a threshold that STATE passes."""
    folder = tmp_path_factory.mktemp("review")
    rows = labelled_for("team", tickets.rows(1, 400, 0.03))
    fit(folder, rows, "--model", "none", "--max-error", 0.1, questions={"team": TEAM})
    return folder / "profile.json"


def team(profile, question=TEAM, **fields):
    return answers(profile, "--model", "none", questions={"q": question}, **fields)["answers"]["q"]


def test_spacing_and_unicode_form_do_not_make_another_question(profile):
    expected = team(profile)
    assert expected["review"] is False
    asked = TEAM["instructions"]
    for words in (
        "Which café team ?",
        " Which  café\u00a0team?\r\n",
        unicodedata.normalize("NFD", asked),
    ):
        assert team(profile, {**TEAM, "instructions": words}) == expected
    spaced = team(profile, {**TEAM, "criteria": dict.fromkeys([" login", "billing", "delivery "])})
    assert spaced["probabilities"][" login"] == expected["probabilities"]["login"]


@pytest.mark.parametrize("state", [{"text": STATE}, [STATE], json.dumps({"text": STATE}), " ", {}])
def test_another_shape_of_state_is_not_certified(profile, state):
    assert team(profile, state=state)["review"] is True


def test_an_object_needs_the_members_that_were_fitted(tmp_path):
    rows = labelled_for("team", tickets.rows(1, 400, 0.03))
    rows = [row | {"state": {"body": row["state"], "via": "mail"}} for row in rows]
    fit(tmp_path, rows, "--model", "none", "--max-error", 0.1, questions={"team": TEAM})
    states = [
        {"body": STATE, "via": "mail"},
        {"body": STATE},
        {"reply": STATE, "via": "mail"},
        STATE,
    ]
    flags = [team(tmp_path / "profile.json", state=state)["review"] for state in states]
    assert flags == [False, True, True, True]


def test_a_profile_of_format_1_keeps_its_flags_for_any_shape(profile, tmp_path):
    stored = json.loads(profile.read_text())
    del stored["state_shapes"]
    (tmp_path / "p").write_text(json.dumps(stored | {"version": 1}))
    assert team(tmp_path / "p") == team(profile)
    assert team(tmp_path / "p", state={"text": STATE})["review"] is False


def test_every_route_carries_the_flag_and_a_miss_is_logged_once(profile, toy):
    questions = {
        "team": TEAM,
        "stray": OTHER,
        "level": tickets.QUESTIONS["anger"],
        "tags": tickets.QUESTIONS["tags"],
    }
    with serving(toy, "--profile", profile) as server:
        for _ in range(3):
            got = server.answers({"state": STATE, "questions": questions})
            assert [answer["review"] for answer in got.values()] == [False, True, True, True]
        assert got["tags"]["review_options"] == {"thanks": True, "greeting": True}
        assert server.log.count('"stray"') == 1 and '"team"' not in server.log

        compared = server.post({"state": STATE, "questions": {"q": OTHER}}, "/api/compare")
        assert '"review":true' in compared.text
        with_file = choice(STATE, TEAM["criteria"], TEAM["instructions"])
        with_file["files"] = [{"name": "a.txt", "data": "cmFpbg=="}]
        assert server.answers(with_file)["q"]["review"] is True

        client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused")
        choices = [{"value": name} for name in TEAM["criteria"]]
        reply = client.decisions.create(
            model="gpt-6-luna",
            input=STATE,
            questions=[
                {"type": "choice", "instructions": TEAM["instructions"], "choices": choices},
                {"type": "predicate", "instructions": "Is it raining?"},
            ],
        )
        assert [answer.review for answer in reply.answers] == [False, True]


def test_a_table_marks_uncovered_questions_and_bad_rows(profile, toy, tmp_path):
    workflow = tickets.write_workflow(tmp_path, {"team": TEAM, "stray": OTHER})
    rows = f'id,text\n1,"{STATE}"\n2,\n'
    out = run(
        "batch", "-", "--workflow", workflow, "--profile", profile, "--model", toy, stdin=rows
    )
    flags = [(row["team.review"], row["stray.review"]) for row in table_of(out.stdout)]
    assert flags == [("false", "true"), ("true", "true")]


def test_batch_and_eval_take_the_profiles_questions(profile, tmp_path):
    rows = tickets.write_lines(tmp_path / "rows.jsonl", labelled_for("team", tickets.rows(2, 9)))
    row = lines_of(run("batch", rows, "--profile", profile).stdout)[0]
    assert row["answers"] == {"team": team(profile, state=row["state"])}
    assert output_of("eval", rows, "--profile", profile, "--json")["questions"]["team"]["n"] == 9


def test_an_encoders_profile_downloads_no_language_model(profile, encoder, tmp_path):
    body = json.dumps({"state": STATE, "questions": {"q": OTHER}})
    command = ["ask", "-", "--profile", profile, "--encoder", encoder]
    result = run(*command, stdin=body, env={"HF_HUB_CACHE": tmp_path})
    assert result.returncode == 2 and "--model" in result.stderr and not any(tmp_path.iterdir())


def test_workflows_with_slips(tmp_path):
    common = ["--output", tmp_path / "p", "--model", "none", "--max-error", 0.05, "--json"]
    examples = ROOT / "examples"
    output_of("fit", examples / "labelled.csv", "--workflow", examples / "workflow.json", *common)

    def batch(workflow):
        profile = ["--profile", tmp_path / "p", "--model", "none"]
        return run("batch", CASES / "excel-utf8.csv", "--workflow", workflow, *profile)

    assert (
        batch(CASES / "workflow-one-space.json").stdout == batch(examples / "workflow.json").stdout
    )
    assert "did you mean instructions?" in batch(CASES / "workflow-typo.json").stderr


def test_a_rare_class_is_not_passed_as_sure_and_wrong(tmp_path):
    questions = json.loads((CASES / "rare-wf.json").read_text())["questions"]
    fit(tmp_path, CASES / "rare.csv", "--model", "none", "--max-error", 0.05, questions=questions)
    table = table_of(
        run("batch", CASES / "rare.csv", "--profile", tmp_path / "profile.json").stdout
    )
    frauds = [row for row in table if row["fraud"] == "yes"]
    missed = [
        row for row in frauds if float(row["fraud.noul"]) < 0.5 and row["fraud.review"] != "true"
    ]
    assert len(frauds) == 19 and len(missed) <= 19 // 4
