"""Files of rows as people save them, in and out."""

import csv
import io
import json
import re

import openpyxl
import pytest
import tickets
from harness import ROOT, run
from test_batch import RAIN, STATES, as_csv, lines_of, table_of
from tickets import write_lines

CASES = ROOT / "tests/data/rows"
CLEAN = [["id", "text"], *([str(i), state] for i, state in enumerate(STATES))]
SAVED = {
    "semicolons": as_csv(CLEAN, delimiter=";"),
    "tabs": as_csv(CLEAN, delimiter="\t"),
    "excel": "\ufeffsep=;\r\n" + as_csv(CLEAN, delimiter=";").replace("\n", "\r\n"),
    "returns": as_csv(CLEAN).replace("\n", "\r"),
    "all quoted": as_csv(CLEAN, quoting=csv.QUOTE_ALL),
    "empty rows": as_csv([[], *CLEAN[:2], ["", ""], [], *CLEAN[2:], [""]]),
    "title": as_csv([["Tickets, by week", ""], [], *CLEAN]),
    "letter case": as_csv([["ID", " Text "], *CLEAN[1:]]),
    "spare cells": as_csv([[*row, "", ""] for row in CLEAN]).rstrip("\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them(batch, tmp_path, form):
    def answered(name, text):
        (tmp_path / name).write_bytes(text.encode())
        rows = lines_of(batch(tmp_path / name, "--format", "jsonl").stdout)
        return [
            [id, re.sub("\r\n?", "\n", text), answers]
            for id, text, answers in map(dict.values, rows)
        ]

    clean = answered("clean.csv", as_csv(CLEAN))
    assert [row[1] for row in clean] == STATES
    assert answered("saved.csv", SAVED[form]) == clean
    assert answered("no_extension", SAVED[form]) == clean


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("text\nrain".encode("utf-16-le"), "--encoding"),
        ("text\nrain".encode("utf-16")[:-1], "not UTF-16LE"),
        (b"subject,body\na,b\n", "--column"),
        (b"id,state,text\n1,Ohio,rain\n", "not clear"),
        (b"id,body,state\n1,My team won the cup,open\n", "not clear"),
        (b"message,channel\nWe won,email\nIt is late,text\nHello,phone\n", "line 3 could be"),
        (b"Team,Sport export\nid,text\n1,rain\n", "line 2 could be"),
        (b"text,text\na,b\n", "two columns"),
        (b"text,team.answer\na,b\n", "--prefix"),
    ],
)
def test_a_file_that_cannot_be_read_safely_is_refused(batch, tmp_path, contents, cause):
    (tmp_path / "rows.csv").write_bytes(contents)
    result = batch(tmp_path / "rows.csv", "--output", tmp_path / "out.csv", code=2)
    assert cause in result.stderr and not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("name", "contents", "states"),
    [
        (
            "a.txt",
            "One\nBy phone, text, or mail\nThree\n",
            ["One", "By phone, text, or mail", "Three"],
        ),
        ("a.txt", "id\ttext\n1\train\n", ["rain"]),
        ("a", "text\nrain\n", ["rain"]),
        ("a", "Report\n\nid,message\n1,We won\n2,Vote\n", ["We won", "Vote"]),
        ("a.csv", "id;text;Note, a, b, c\n1;rain;x\n", ["rain"]),
        ("a.csv", "id,text,\n1,rain,x\n", ["rain"]),
    ],
)
def test_headers_are_told_from_rows(batch, tmp_path, name, contents, states):
    (tmp_path / name).write_text(contents)
    out = lines_of(batch(tmp_path / name, "--format", "jsonl").stdout)
    assert [row.get("text") or row.get("message") or row["state"] for row in out] == states


def test_a_stray_quote_in_tsv_swallows_no_rows(batch):
    rows = 'id\ttext\n1\t"Great\n2\tfine\n3\tIt is 27"\n'
    out = lines_of(batch("-", "--format", "jsonl", stdin=rows, code=5).stdout)
    assert ["answers" in row for row in out] == [False, True, True]


def test_added_text_is_never_a_formula(toy, tmp_path):
    question = {"type": "choice", "criteria": {"=cmd()": None, "@sum": None}}
    workflow = tickets.write_workflow(tmp_path, {"+q": question})
    rows = write_lines(
        tmp_path / "rows.jsonl", [{"state": "=1+1", "-n": -3}, {"state": "x", "y": "=2"}]
    )
    out = run("batch", rows, "--workflow", workflow, "--model", toy, "--format", "csv").stdout
    cells = [cell for row in csv.reader(io.StringIO(out)) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == ["-3"]
    assert json.loads(table_of(out)[1]["other_fields"]) == {"y": "=2"}


def answers_in(batch, path, *arguments, **options):
    rows = lines_of(batch(path, "--format", "jsonl", *arguments, **options).stdout)
    return [row.get("answers") or row["answer_error"]["message"] for row in rows]


@pytest.mark.parametrize(
    "rows",
    [
        [{"id": "1", "text": "rain"}, {"id": "2", "text": " "}],
        [{"ID": "1", "Context": "rain"}],
        [{"id": "1", "message": "rain"}],
        [{"id": 1, "text": 12}],
        [{"state": "open", "text": "It has rained all day."}],
        [{"state": "open", "body": "It has rained all day."}],
        [{"text": "rain", "context": "sun"}],
    ],
)
def test_a_table_and_json_lines_have_the_same_state(batch, tmp_path, rows):
    def outcome(path):
        result = run(*batch.command(path, "--format", "jsonl")[1:])
        answers = [row.get("answers") for row in lines_of(result.stdout)]
        return [one for one in answers if one], result.returncode == 0, "not clear" in result.stderr

    (tmp_path / "rows.csv").write_text(as_csv([list(rows[0]), *(row.values() for row in rows)]))
    assert outcome(write_lines(tmp_path / "rows.jsonl", rows)) == outcome(tmp_path / "rows.csv")


def test_no_row_is_answered_from_a_status_or_from_nothing(batch):
    assert "--column" in batch(CASES / "state-open.jsonl", code=2).stderr
    assert len(answers_in(batch, CASES / "state-open.jsonl", "--column", "text")) == 2
    assert answers_in(batch, CASES / "empty.jsonl", code=5)[:3] == ["the state is empty"] * 3
    nothing = '{"state": [" ", null]}\n{"state": {"a": ""}}\n{"state": "\\u00a0\\u200b"}\n""\n'
    assert answers_in(batch, "-", stdin=nothing, code=5) == ["the state is empty"] * 4


def test_excels_tabs_are_a_table_whatever_their_header(batch):
    assert "--column" in batch(CASES / "excel-tab-export.txt", code=2).stderr
    out = batch(CASES / "excel-tab-export.txt", "--column", "description").stdout
    assert [row["Owner"] for row in table_of(out, delimiter="\t")] == ["north", "south"]


WESTERN = [["id", "text"], ["1", "It’s a café, €20"], ["2", 'two\r\nlines; "so"'], ["3", "a\nb"]]


@pytest.mark.parametrize(
    ("name", "delimiter", "end", "saved_in", "arguments", "written_in"),
    [
        ("a.csv", ",", "\n", "utf-8", [], "utf-8"),
        ("a.csv", ";", "\r\n", "utf-8-sig", [], "utf-8-sig"),
        ("a.csv", "|", "\r\n", "utf-8", [], "utf-8"),
        ("a.csv", ";", "\r\n", "cp1252", ["--encoding", "windows-1252"], "utf-8-sig"),
        ("a.csv", ",", "\r\n", "utf-8-sig", ["--encoding", "windows-1252"], "utf-8-sig"),
        ("a.txt", "\t", "\r\n", "utf-16", [], "utf-16"),
        ("a.txt", "\t", "\r\n", "utf-8", [], "utf-8"),
    ],
)
def test_an_output_is_in_its_inputs_dialect(
    batch, tmp_path, name, delimiter, end, saved_in, arguments, written_in
):
    (tmp_path / "clean.csv").write_text(as_csv(WESTERN).replace("\r", ""))
    clean = table_of(batch(tmp_path / "clean.csv").stdout)
    saved = as_csv(WESTERN, delimiter=delimiter, lineterminator=end)
    (tmp_path / name).write_bytes(saved.encode(saved_in))
    batch(tmp_path / name, *arguments, "--output", tmp_path / f"out-{name}")
    out = (tmp_path / f"out-{name}").read_bytes()
    assert out.startswith(f"id{delimiter}text".encode(written_in))
    text = out.decode(written_in)
    assert text.endswith(delimiter + end)
    table = table_of(text, delimiter=delimiter)
    assert [row["text"] for row in table] == [row[1] for row in WESTERN[1:]]
    assert [row | {"text": ""} for row in table] == [row | {"text": ""} for row in clean]


def test_an_encoding_is_never_guessed(batch, tmp_path):
    (tmp_path / "a.csv").write_bytes(as_csv(WESTERN[:2]).encode("cp1252"))
    assert "--encoding" in batch(tmp_path / "a.csv", "--format", "jsonl", code=5).stderr
    assert "line 2 is not ascii" in batch(tmp_path / "a.csv", "--encoding", "ascii", code=2).stderr
    assert "iconv --list" in batch(tmp_path / "a.csv", "--encoding", "runes", code=2).stderr


def test_a_workbook_gives_what_its_csv_gives(batch, tmp_path):
    rows = [*CLEAN, ["4", "a | b"], ["5", "Sheet Two:"]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "one.xlsx")
    book.create_sheet("Notes").append(["text"])
    book["Notes"].append(["other"])
    book.save(tmp_path / "two.xlsx")
    (tmp_path / "rows.csv").write_text(as_csv(rows))
    expected = batch(tmp_path / "rows.csv").stdout
    assert batch(tmp_path / "one.xlsx").stdout == "\ufeff" + expected
    assert batch(tmp_path / "two.xlsx", "--sheet", "Sheet").stdout == "\ufeff" + expected
    message = batch(tmp_path / "two.xlsx", code=2).stderr
    assert "--sheet" in message and "Notes" in message
    (tmp_path / "cut.xlsx").write_bytes((tmp_path / "one.xlsx").read_bytes()[:-40])
    assert "cut off" in batch(tmp_path / "cut.xlsx", code=2).stderr


def test_no_cell_of_the_input_stays_a_formula(batch):
    live = ["=1+1", " @sum(a1)", "-2+3", "+a", "\t=1", "＝1"]
    numbers = ["-3", "+1.5e-3", "-1,5", "-7%", "-"]
    rows = as_csv([["=n", "text"], *([cell, "rain"] for cell in live + numbers)])
    table = table_of(batch("-", "--input-format", "csv", stdin=rows).stdout)
    assert [row["'=n"] for row in table] == ["'" + cell for cell in live] + numbers


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet", "out.csv.gz", "OUT.XLS"])
def test_a_name_that_promises_another_format_is_refused(batch, tmp_path, name):
    result = batch(CASES / "formula.csv", "--output", tmp_path / name, code=2)
    assert "does not write" in result.stderr and not (tmp_path / name).exists()


def test_ten_thousand_columns_come_through(batch, tmp_path):
    tickets.write_workflow(tmp_path, RAIN)
    row = {f"c{i}": str(i) for i in range(10000)} | {"text": "It has rained all day."}
    (tmp_path / "rows.csv").write_text(as_csv([list(row), row.values()]))
    for path in (tmp_path / "rows.csv", write_lines(tmp_path / "rows.jsonl", [row])):
        assert row.items() <= table_of(batch(path, "--format", "csv").stdout)[0].items()


@pytest.mark.parametrize("command", ["eval", "fit"])
def test_all_bad_labels_of_all_files_are_reported_at_once(toy, tmp_path, command):
    (tmp_path / "a.csv").write_text("text,team,urgent\na,bills,perhaps\nb,login,no\nc,bills,no\n")
    write_lines(tmp_path / "b.jsonl", [{"state": "d", "expected": {"team": "post"}}])
    common = ["--workflow", tickets.write_workflow(tmp_path), "--model", toy]
    common += ["--output", "p", "--encoder", "none"] * (command == "fit")
    result = run(command, "a.csv", "b.jsonl", *common, cwd=tmp_path)
    causes = ["a.csv: line 2: team", "also line 4", "line 2: urgent", "b.jsonl: line 1"]
    assert result.returncode == 2 and all(cause in result.stderr for cause in causes)
    assert "named twice" in run(command, "a.csv", "./a.csv", *common, cwd=tmp_path).stderr


def test_several_files_count_as_one(toy, tmp_path):
    def report(*parts):
        files = [write_lines(tmp_path / f"{i}.jsonl", rows) for i, rows in enumerate(parts)]
        workflow = tickets.write_workflow(tmp_path)
        out = run("eval", *files, "--workflow", workflow, "--model", toy, "--json").stdout
        return {name: q["metrics"] for name, q in json.loads(out)["questions"].items()}

    rows = tickets.rows(1, 12)
    assert report(rows[:5], rows[5:]) == report(rows)
