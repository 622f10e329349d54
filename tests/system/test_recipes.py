"""Recipes: which one a model gets, their markup, and what their settings do."""

import json
import re
import shutil

import huggingface_hub
import numpy as np
import pytest
import tickets
import tiny
import transformers
from harness import DEFAULT, ROOT, TICKET, ask, choice, noul, output_of, probe, run, score, serving
from scipy.special import expit, log_softmax, softmax
from test_models import edit_json
from test_scoring import probabilities, prompts

SMOLLM3 = ROOT / "recipes/smollm3.json"
SKILLS = """set_alarm cancel_alarm start_timer play_music pause_music volume_up volume_down weather
news send_message make_call order_food book_taxi translate lights_on lights_off lock_door""".split()


@pytest.fixture(scope="module")
def served(toy, encoder):
    """The toy, read as the default model is."""
    with serving(toy, "--recipe", SMOLLM3) as running:
        yield running


def method_of(reply, name="q"):
    return reply["diagnostics"]["questions"][name]


def state_in(prompt):
    return prompt.rpartition("\nText: ")[2].partition("<|im_end|>")[0]


def shown(server, request):
    return re.findall(
        r"^[A-Za-z]+\. ([^:\n]*)", prompts(server, request)[0].rpartition("Question:")[2], re.M
    )


@pytest.mark.parametrize("path", sorted((ROOT / "recipes").iterdir()), ids=lambda path: path.stem)
def test_every_recipe_reads_every_type(toy, path):
    assert (
        ask(TICKET, toy, "--recipe", path, "--encoder", "none")["answers"].keys()
        == TICKET["questions"].keys()
    )


def test_no_number_fitted_to_one_model_reaches_another(toy, tmp_path):
    tiny.save(tmp_path, "qwen3")
    for method in ask(TICKET, tmp_path, "--diagnostics")["diagnostics"]["questions"].values():
        assert (method["examples"], method["prior"], method["temperature"]) == (0, 0, 1)
        assert method["layout"] == "state_first" and "yes_bias" not in method
    assert method_of(ask(noul("rain", examples=3), tmp_path))["examples"] == 3
    assert method_of(ask(noul("rain"), toy, "--diagnostics"))["examples"] == 11


def test_a_recipe_is_chosen_by_the_checkpoint(tmp_path):
    tiny.save(tmp_path, "llama", vocab_size=68096)
    tiny.byte_tokenizer(tmp_path, "</s>", "<s>")
    edit_json(tmp_path / "tokenizer_config.json", chat_template="[INST] <<SYS>>")
    assert method_of(ask(noul("rain"), tmp_path, "--diagnostics"))["style"] == "completion"


def test_a_file_changes_only_what_it_names(toy, tmp_path):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps({"base": "smollm2", "wording": {"yes": "Ja", "task": "Lies."}}))
    usual, mine = (
        ask(noul("rain"), toy, "--explain", *more)["reads"][0] for more in ([], ["--recipe", path])
    )
    assert mine["prompt"].startswith("<|im_start|>system\nLies.<|im_end|>")
    assert mine["prompt"].partition("<|im_end|>")[2] == usual["prompt"].partition("<|im_end|>")[2]
    assert (
        mine["candidates"][1] == usual["candidates"][1]
        and mine["candidates"] != usual["candidates"]
    )


@pytest.mark.parametrize(
    ("recipe", "cause"),
    [
        ({"base": "nothing"}, "no recipe is named nothing"),
        ({"rule": []}, "recipe.rule"),
        ({"wording": {"yess": "Ja"}}, "wording.yess"),
        ({"wording": {"means": "{} {"}}, "brace"),
        ({"rules": [{"if": {"type": "list"}}]}, "rules.0.if.type"),
        ({"rules": [{"scoring": "json"}]}, "labels or letters"),
        ({"rules": [{"prior": 2}]}, "rules.0.prior"),
    ],
)
def test_a_wrong_recipe_is_explained(toy, tmp_path, recipe, cause):
    (tmp_path / "r").write_text(json.dumps(recipe))
    result = run("ask", "-", "--model", toy, "--recipe", tmp_path / "r", stdin=json.dumps(TICKET))
    assert result.returncode in (2, 3) and cause in result.stderr


def test_smollm3s_markup_is_its_template(tmp_path):
    for name in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja"):
        shutil.copy(huggingface_hub.hf_hub_download(DEFAULT, name), tmp_path)
    texts = ["Be brief.", "Hello", "Hi there!", "What is 2 + 2?"]
    roles = ["system", "user", "assistant", "user"]
    messages = [{"role": role, "content": text} for role, text in zip(roles, texts, strict=True)]
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path)
    rendered = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, enable_thinking=False, tokenize=False
    )
    fixed = re.sub("Today Date: .*", "Today Date: 01 July 2025", rendered)
    assert tokenizer.decode(probe([texts], "chat", tmp_path)[0]) == fixed
    assert probe([texts], "chat", tmp_path) == [tokenizer.encode(fixed, add_special_tokens=False)]


def test_a_yes_follows_from_its_logits_bias_and_temperature(toy):
    reply = ask(noul("rain", temperature=2), toy, "--recipe", SMOLLM3, "--explain")
    (read,), method = reply["reads"], method_of(reply)
    odds = read["logits"][0] - read["logits"][1] + method["yes_bias"]
    assert (
        method["temperature"]
        == 2 * method_of(ask(noul("rain", orders=1), toy, "--recipe", SMOLLM3))["temperature"]
    )
    assert reply["answers"]["q"]["noul"] == pytest.approx(expit(odds / method["temperature"]))


def test_a_questions_own_settings_come_first(server):
    request = choice("rain", ["wet", "dry"], temperature=3)
    own = {"scoring": "letters", "temperature": 2}
    request["questions"]["own"] = request["questions"]["q"] | own
    got = server.answers(request)
    assert got["q"] == server.answers(choice("rain", ["wet", "dry"], temperature=3))["q"]
    assert got["own"] == server.answers(choice("rain", ["wet", "dry"], **own))["q"]


@pytest.mark.parametrize(
    "levels", [["dry", "dry"], [None, None], ["a", "a b", "a\nb"], ["1", "10"]]
)
def test_levels_that_read_alike_still_get_a_distribution(served, levels):
    assert sum(probabilities(served.answers(score("rain", levels))["q"])) == pytest.approx(1)


PACKED = {
    "query": "tea",
    "docs": ["green", {"title": "black", "tags": ["hot"]}],
    "lines": {"line_01": "first", "line_02": "second\nmore", "total": 2},
    "user": {"name": "Kim", "age": 30},
}
REST = 'query: tea\ndocs: ["green", {"title": "black", "tags": ["hot"]}]\n'
USER = 'user: {"name": "Kim", "age": 30}\n'
LINES = 'lines: {"line_01": "first", "line_02": "second\\nmore", "total": 2}\n'


@pytest.mark.parametrize(
    ("state", "words", "read"),
    [
        (
            PACKED,
            "`lines.line_02`",
            f'{REST}lines: {{"total": 2}}\n{USER}lines.line_02: second\n  more',
        ),
        (PACKED, "`docs[0]` for `query`", f"query: tea\n{LINES}{USER}docs[0]: green"),
        (
            PACKED,
            "`docs[1].title` or `docs.0`",
            f'query: tea\n{LINES}{USER}docs[1].title: black\ndocs[1].tags: ["hot"]\ndocs.0: green',
        ),
        (PACKED, "`docs[0]` among `docs`", f"{REST}{LINES}{USER}docs[0]: green"),
        (PACKED, "`user.age`, `docs[7]` or `ls`", f"{REST}{LINES}{USER}".strip()),
        (["a", "b"], "`[1]`", "[1]: b"),
        ('{"d1": "a", "d2": "b", "d3": "", "q": "c"}', "`d2`", "q: c\nd2: b"),
        ({"f": {f"a.{i}.py": "xxy"[i % 3] for i in range(8)}}, '`f["a.2.py"]`', 'f["a.2.py"]: y'),
        (PACKED, "`docs[-1]` after `docs[0]`", f"{REST}{LINES}{USER}".strip()),
        (["a", "b"], "`[1]` a duplicate, or", '["a", "b"]\n[1]: b'),
        ([5, 3, 0], "any `0`", "[5, 3, 0]"),
        ({"s": {"2023": 1, "2024": 2}}, "`s.2024`", 's: {"2023": 1, "2024": 2}\ns.2024: 2'),
        ({"q1_sum": "a", "q2_sum": "b"}, "`q2_sum`", "q1_sum: a\nq2_sum: b"),
        ("plain `text`", "`text`", "plain `text`"),
    ],
)
def test_a_question_gets_the_items_that_it_names(served, state, words, read):
    assert state_in(prompts(served, noul(state, f"Is {words} fine?"))[0]) == read


def test_only_a_question_starts_a_focus_and_it_can_be_turned_off(served):
    whole = state_in(prompts(served, noul(PACKED))[0])
    assert state_in(prompts(served, noul(PACKED) | {"instructions": "See `docs[0]`."})[0]) == whole
    assert state_in(prompts(served, noul(PACKED, "`docs[0]`?", focus=False))[0]) == whole
    assert method_of(served.post(noul(PACKED, "`docs[0]`?", diagnostics=True)).json)["focus"]


def test_a_thousand_items_fit_beside_a_long_policy(served):
    state = {"policy": " rain" * 5000, "lines": [str(i) for i in range(1000)]}
    asked = {str(i): {"type": "noul", "instructions": f"`lines[{i}]`?"} for i in range(1000)}
    reply = served.post(
        {"state": state, "questions": asked, "prompts": False}, "/v1/systemone/dry-run"
    )
    assert reply.json["input_tokens"] < 40_000


def test_packed_items_are_paid_for_once_and_do_not_move_each_other(served):
    def request(count):
        state = {"query": " rain" * 300, "docs": [f" {i}" + " sun" * 100 for i in range(count)]}
        asked = {str(i): noul("", f"Is `docs[{i}]` good?")["questions"]["q"] for i in range(count)}
        return {"state": state, "questions": asked}

    one, ten = (served.post(request(count)).json for count in (1, 10))
    assert ten["usage"]["input_tokens"] - one["usage"]["input_tokens"] < 9 * 140
    assert ten["answers"]["0"] == one["answers"]["0"]


def test_a_long_list_is_cut_to_what_is_likely_and_every_option_keeps_a_probability(served):
    request = choice("Wake me up at six tomorrow.", [*SKILLS, "other"], diagnostics=True)
    listed = shown(served, request)
    assert listed[0] == "set alarm" and "other" in listed and 10 <= len(listed) <= 11
    reply = served.post(request).json
    assert method_of(reply)["shortlist"] == len(listed)
    assert min(reply["answers"]["q"]["probabilities"].values()) > 0
    backwards = choice(request["state"], ["other", *reversed(SKILLS)])
    assert served.answers(backwards) == reply["answers"]
    assert len(shown(served, request | {"shortlist": 0})) == len(SKILLS) + 1
    assert len(shown(served, choice(request["state"], SKILLS, "Which fits least?"))) == len(SKILLS)


def test_a_shortlists_scores_are_the_logits_and_the_cosines(toy, encoder):
    state, names = "Wake me up at six tomorrow.", sorted(SKILLS)
    reply = ask(choice(state, names), toy, "--recipe", SMOLLM3, "--explain", "--diagnostics")
    texts = [name.replace("_", " ") for name in names]
    vectors = np.array(probe([state, *texts], "embed", encoder, "int8"))
    cosines = vectors[1:] @ vectors[0] / vectors.shape[1]
    read = log_softmax(reply["reads"][0]["logits"])
    scores = np.full(len(names), read.min())
    scores[np.argsort(-cosines)[:10]] = read
    method = method_of(reply)
    expected = softmax((scores + method["likeness"] * cosines) / method["temperature"])
    assert probabilities(reply["answers"]["q"]) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("state", "names", "right"),
    [
        ("Weck mich morgen um sechs.", SKILLS, "set alarm"),
        ("कल सुबह छह बजे जगा देना।", SKILLS, "set alarm"),
        (
            "The fuses are in bin one hundred and two.",
            [f"bin_{i}" for i in range(60, 120)],
            "bin 102",
        ),
        ("Send it by XQ.", [a + b for a in "WXYZ" for b in "JKQVZ"], "XQ"),
        ("The band played and the lamps were bright. " * 9 + "Get me a cab.", SKILLS, "book taxi"),
    ],
)
def test_what_the_encoder_cannot_judge_is_not_lost(served, state, names, right):
    assert right in shown(served, choice(state, names, scoring="letters"))


@pytest.mark.parametrize(("count", "scoring"), [(26, "letters"), (27, "labels")])
def test_a_list_that_outgrows_the_alphabet_is_read_by_its_labels(served, count, scoring):
    request = choice("In bin 3.", [f"bin_{i}" for i in range(count)], diagnostics=True)
    assert method_of(served.post(request).json)["scoring"] == scoring


def test_without_an_encoder_the_list_is_read_whole_and_the_reply_says_so(toy, tmp_path):
    request = choice("Wake me up.", SKILLS, diagnostics=True)
    reply = ask(request, toy, "--recipe", SMOLLM3, "--encoder", "none")
    assert "whole list" in method_of(reply)["encoder"]
    command = ["ask", "-", "--model", toy, "--recipe", SMOLLM3, "--offline"]
    missing = run(*command, stdin=json.dumps(request), env={"HF_HUB_CACHE": tmp_path})
    assert missing.returncode == 3 and "MiniLM" in missing.stderr  # the disk does not decide


def test_a_profile_keeps_reading_as_its_recipe_did(toy, tmp_path):
    rows = tickets.write_lines(tmp_path / "rows.jsonl", tickets.rows(9, 30))
    common = [rows, "--workflow", tickets.write_workflow(tmp_path), "--model", toy, "--json"]
    common += ["--recipe", SMOLLM3, "--encoder", "none"]
    before = output_of("fit", *common, "--output", tmp_path / "p")["before"]["questions"]
    for name, report in output_of("eval", *common)["questions"].items():
        loss = report["metrics"]["log_loss"]["value"]
        assert before[name]["metrics"]["log_loss"]["value"] == pytest.approx(loss, rel=1e-4)
