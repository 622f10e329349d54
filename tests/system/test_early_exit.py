"""A recipe's exit_layers: a prompt's tokens stop early, and only the one that is read goes on."""

import contextlib
import json
import random
from concurrent.futures import ThreadPoolExecutor

import families
import numpy as np
import pytest
import tiny
import torch
import transformers
from harness import TICKET, ask, choice, noul, run, serving
from tokenizers import Tokenizer

NOUL, LETTERS, LAYERS = 2, 3, 5


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("early")
    tiny.save(folder, "smollm3", num_hidden_layers=LAYERS, pad_token_id=0)
    recipe = {"forks": True, "exit_layers": {"noul": NOUL, "letters": LETTERS, "letters_up_to": 2}}
    (folder / "recipe").write_text(json.dumps(recipe))
    return folder


def head_of(prompt):
    return prompt.rpartition("Text")[0] + "Text"


def logits_after(model, tokens, head, exit_layer):
    """By transformers. Past the exit, a mask leaves the last token only the head's keys."""
    mask = torch.ones(1, 1, len(tokens), len(tokens), dtype=torch.bool).tril()
    mask[..., -1, head:] = False

    def masked(_, given, named):
        return given, named | {"attention_mask": mask}

    with contextlib.ExitStack() as hooks, torch.no_grad():
        for layer in model.model.layers[exit_layer:]:
            hooks.enter_context(layer.register_forward_pre_hook(masked, with_kwargs=True))
        return model(torch.tensor([tokens])).logits[0, -1].numpy()


@pytest.mark.parametrize(
    ("request_", "exit_layer"),
    [
        (noul("rain " * 30), NOUL),
        (choice("rain", ["wet", "dry"], scoring="letters"), LETTERS),
        (choice("rain", ["wet", "damp", "dry"], scoring="letters"), LAYERS),
        (choice("rain", ["wet", "well", "dry"]), LAYERS),
    ],
)
@pytest.mark.on_gpu_too
def test_logits_match_transformers(folder, request_, exit_layer):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    reply = ask(request_, folder, "--recipe", folder / "recipe", "--precision", "f32", "--explain")
    assert reply["reads"]
    for read in reply["reads"]:
        head = len(tokenizer.encode(head_of(read["prompt"])).ids)
        for layer in (NOUL, LETTERS, LAYERS):
            logits = logits_after(model, read["tokens"], head, layer)[read["candidates"]]
            assert (np.abs(read["logits"] - logits).max() < 1e-3) == (layer == exit_layer)


@pytest.mark.on_gpu_too(slow=True)
def test_the_same_bits_however_deep_the_other_questions_go(folder):
    draw = random.Random(0)
    states = ["".join(draw.choices("ab ", k=draw.randrange(1, 60))) + "." for _ in range(4)]
    questions = TICKET["questions"] | choice("", ["a", "b"])["questions"]
    questions["q"]["scoring"] = "letters"
    some = [dict(draw.sample(list(questions.items()), draw.randint(1, 3))) for _ in range(24)]
    requests = [{"state": draw.choice(states), "questions": asked} for asked in some]
    options = [folder, "--recipe", folder / "recipe"]
    with serving(*options, "--slice", 48) as server, ThreadPoolExecutor(6) as pool:
        crowded = list(pool.map(server.answers, requests))
    for state in states:
        alone = ask({"state": state, "questions": questions}, *options, "--mode", "independent")
        for request, answers in zip(requests, crowded, strict=True):
            assert request["state"] != state or answers.items() <= alone["answers"].items()


def test_questions_that_exit_at_different_layers_pay_once_for_their_state(folder):
    request = TICKET | {"state": "rain " * 100}
    with serving(folder, "--recipe", folder / "recipe") as server:
        first, again = (
            int(server.post(one).headers["x-sayso-computed-tokens"])
            for one in (request, noul(request["state"]))
        )
    assert 500 < first < 1000 and again < 50


def test_a_family_that_cannot_exit_early_is_refused(folder, tmp_path):
    families.save(tmp_path, "qwen3_5_text")
    result = run(
        "ask", "-", "--model", tmp_path, "--recipe", folder / "recipe", stdin=json.dumps(TICKET)
    )
    assert result.returncode == 2 and "exit_layers" in result.stderr
