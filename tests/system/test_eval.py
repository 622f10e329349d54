"""The metrics of `sayso eval` against scikit-learn and SciPy."""

import json
import random

import numpy as np
import pytest
from harness import ROOT, TICKET, output_of, run, score
from scipy.stats import spearmanr
from sklearn import metrics

TEAMS = list(TICKET["questions"]["department"]["criteria"])


def evaluate(folder, model, rows, *arguments):
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    report = output_of(
        "eval",
        folder / "rows.jsonl",
        "--model",
        model,
        "--json",
        "--predictions",
        folder / "out.jsonl",
        *arguments,
    )
    return report, [
        json.loads(line)["answers"] for line in (folder / "out.jsonl").read_text().splitlines()
    ]


def states(count):
    rng = random.Random(1)
    return [
        " ".join(rng.choices("rain late refund door green help".split(), k=rng.randint(2, 30)))
        for _ in range(count)
    ]


@pytest.fixture
def workflow(tmp_path):
    (tmp_path / "workflow.json").write_text(
        json.dumps({"questions": TICKET["questions"], "prior": 1})
    )
    return ["--workflow", tmp_path / "workflow.json"]


def test_metrics_match_scikit_learn(toy, tmp_path, workflow):
    rng = random.Random(2)
    truth = {
        "department": rng.choices(range(3), k=90),
        "outage": rng.choices([0, 1], k=90),
        "severity": rng.choices(range(4), k=90),
    }
    rows = [
        {
            "id": i,
            "state": state,
            "expected": {
                "department": TEAMS[team].upper(),
                "outage": bool(outage),
                "severity": level,
            },
        }
        for i, (state, team, outage, level) in enumerate(
            zip(states(90), *truth.values(), strict=True)
        )
    ]
    report, answers = evaluate(tmp_path, toy, rows, *workflow)
    for name, y in truth.items():
        p = np.array(
            [
                [1 - a[name]["noul"], a[name]["noul"]]
                if name == "outage"
                else list(a[name]["probabilities"].values())
                for a in answers
            ]
        )
        top, confidence = p.argmax(1), p.max(1)
        bins = np.minimum(9, (confidence * 10).astype(int))
        expected = {
            "accuracy": metrics.accuracy_score(y, top),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, top),
            "macro_f1": metrics.f1_score(y, top, average="macro"),
            "log_loss": metrics.log_loss(y, p),
            "brier": metrics.brier_score_loss(y, p),
            "calibration_error": sum(
                abs((confidence - (top == y))[bins == b].sum()) for b in range(10)
            )
            / len(y),
        }
        if name == "outage":
            expected |= {"f1": metrics.f1_score(y, top), "auroc": metrics.roc_auc_score(y, p[:, 1])}
        if name == "severity":
            expected["spearman"] = spearmanr(p @ np.arange(4), y).statistic
        got = report["questions"][name]
        assert {key: metric["value"] for key, metric in got["metrics"].items()} == pytest.approx(
            expected
        )
        accuracy = got["metrics"]["accuracy"]
        half_width = 1.96 * np.sqrt(accuracy["value"] * (1 - accuracy["value"]) / len(y))
        assert (accuracy["high"] - accuracy["low"]) / 2 == pytest.approx(half_width, rel=0.2)
        assert got["worst_mistakes"][0]["expected_probability"] == pytest.approx(
            p[range(90), y][top != y].min()
        )
        if name == "department":
            table = [[got["confusion"][a].get(b, 0) for b in TEAMS] for a in TEAMS]
            assert table == metrics.confusion_matrix(y, top).tolist()
    assert (
        "worst mistakes" in run("eval", tmp_path / "rows.jsonl", "--model", toy, *workflow).stdout
    )


def test_rows_with_their_own_questions_and_families(toy, tmp_path):
    rng = random.Random(3)
    rows = [
        {
            "id": f"r{i}",
            "state": state,
            "question": "Which?",
            "options": [{"id": name, "description": name * 2} for name in rng.sample("abc", 3)],
            "label": rng.randrange(3),
            "family": "xxy"[i % 3],
            "group_id": i // 2,
        }
        for i, state in enumerate(states(60))
    ]
    report, answers = evaluate(tmp_path, toy, rows)
    pairs = {family: [] for family in "xy"}
    for row, answer in zip(rows, answers, strict=True):
        pairs[row["family"]].append(
            (row["options"][row["label"]]["id"], answer["decision"]["choice"])
        )
    expected = np.mean(
        [metrics.balanced_accuracy_score(*zip(*family, strict=True)) for family in pairs.values()]
    )
    assert report["questions"]["decision"]["metrics"]["family_balanced_accuracy"][
        "value"
    ] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"state": "s", "expected": {"department": "legal"}}', '"legal"'),
        ('{"state": "s", "expected": {"severity": 4}}', "levels (0 to 3)"),
        ('{"state": "s", "expected": {"other": true}}', "not one of the questions"),
        ('{"state": "s"}', "expected: is required"),
        ('{"state": "s", ', "not valid JSON"),
        (json.dumps({"state": " a" * 9000, "expected": {}}), "tokens"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_is_named_by_its_line(toy, tmp_path, workflow, row, cause):
    (tmp_path / "rows.jsonl").write_bytes(
        f'\ufeff{{"state": "s", "expected": {{"outage": "Yes"}}}}\r\n\r\n{row}\r\n'.encode()
    )
    result = run("eval", tmp_path / "rows.jsonl", "--model", toy, *workflow)
    assert result.returncode == 2 and "line 3" in result.stderr and cause in result.stderr


@pytest.mark.parametrize(("label", "cause"), [("2", "could be several"), (5, "is none")])
def test_labels_of_a_numbered_scale_are_never_guessed(tmp_path, label, cause):
    (tmp_path / "stars.json").write_text(json.dumps(score("", list("12345"))))
    row = json.dumps({"state": "s", "expected": {"q": label}})
    assert cause in run("eval", "-", "--workflow", tmp_path / "stars.json", stdin=row).stderr


def test_whole_requests_are_reported_by_job(server, toy, tmp_path):
    rows = [json.loads(line) for line in (ROOT / "examples/everyday.jsonl").open()][::12]
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    command = ["eval", tmp_path / "rows.jsonl", "--model", toy]
    report = output_of(*command, "--json", "--report", tmp_path / "page.html")
    right = {}
    for row in rows:
        for name, got in server.answers({key: row[key] for key in ("state", "questions")}).items():
            p = got.get("probabilities") or {True: got["noul"], False: 1 - got["noul"]}
            is_right = str(max(p, key=p.get)) == str(row["expected"][name])
            right.setdefault(row["job"], []).append(is_right)
    assert {job: r["metrics"]["accuracy"]["value"] for job, r in report["jobs"].items()} == (
        pytest.approx({job: sum(each) / len(each) for job, each in right.items()})
    )
    assert report["all"]["n"] == sum(map(len, right.values()))
    assert all(job in run(*command).stdout for job in list(right)[:2])
