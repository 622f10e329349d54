"""Qwen3.5 and Gemma 4 against transformers, and the promises that hold for every family."""

import json
import random

import families
import numpy as np
import pytest
import tickets
import tokenizers
import transformers
from harness import TICKET, ask, output_of, probe, serving
from test_models import PROMPTS, edit_json, expected_logits, refusal
from test_tokenizers import strings
from tokenizers import Tokenizer

CASES = {
    "qwen3.5": ("qwen3_5", {"tie_word_embeddings": True}),
    "qwen3.5 text": ("qwen3_5_text", {"linear_conv_kernel_dim": 3, "linear_key_head_dim": 128}),
    "gemma4 e2b": ("gemma4", families.E2B),
    "gemma4 experts": ("gemma4_text", families.A4B),
}
# With prompts that leave the longest at its start, its middle and its end.
BRANCHES = PROMPTS + [
    PROMPTS[-1][:length] + [5, 6][:more] for length in (1, 3, 333, 699) for more in (0, 2)
]


@pytest.fixture(scope="module", params=CASES)
def saved(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    model = families.save(folder, CASES[request.param][0], **CASES[request.param][1])
    families.save_gguf(folder / "model.gguf", folder, model)
    return folder, model


@pytest.mark.on_gpu_too(slow=True)
def test_logits_match_transformers(saved):
    folder, model = saved
    expected = expected_logits(model, BRANCHES)
    for path in (folder, folder / "model.gguf"):
        assert np.abs(probe(BRANCHES, "logits", path, "f32") - expected).max() < 1e-3


@pytest.mark.parametrize("seed", families.SEEDS)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.on_gpu_too(slow=True)
def test_int8_logits_match_in_every_row(tmp_path, case, seed):
    family, settings = CASES[case]
    model = families.save(tmp_path, family, seed=seed, **families.conditioned(family, settings))
    families.save_gguf(tmp_path / "model.gguf", tmp_path, model)
    expected = expected_logits(model, BRANCHES)
    for path in (tmp_path, tmp_path / "model.gguf"):
        errors = (probe(BRANCHES, "logits", path, "int8") - expected).std(axis=1)
        assert errors.max() < 0.1 * expected.std()


def test_the_outer_config_says_whether_the_head_is_tied(tmp_path):
    model = families.save(tmp_path, "qwen3_5")
    text = json.loads((tmp_path / "config.json").read_text())["text_config"]
    edit_json(tmp_path / "config.json", text_config=text | {"tie_word_embeddings": True})
    assert (
        np.abs(probe(PROMPTS, "logits", tmp_path, "f32") - expected_logits(model, PROMPTS)).max()
        < 1e-3
    )


@pytest.mark.parametrize("weight_type", ["BF16", "Q8_0", "Q5_0", "Q5_1", "Q4_0"])
@pytest.mark.on_gpu_too(slow=True)
def test_quantised_experts(tmp_path, weight_type):
    model = families.save(tmp_path, "gemma4_text", **{**families.A4B, "top_k_experts": 6})
    families.save_gguf(tmp_path / "model.gguf", tmp_path, model, weight_type)
    expected = expected_logits(model, PROMPTS)
    assert np.abs(probe(PROMPTS, "logits", tmp_path / "model.gguf", "f32") - expected).max() < 1e-3
    assert (
        probe(PROMPTS, "logits", tmp_path / "model.gguf", "int8") - expected
    ).std() < 0.1 * expected.std()


@pytest.mark.on_gpu_too(slow=True)
def test_the_same_bits_whatever_the_cache_holds(saved):
    folder = saved[0]
    rng = random.Random(1)
    start = "the parcel is late " * 12
    states = [
        start[: rng.randrange(len(start))] + rng.choice(["", "rain", "sun " * 30]) for _ in range(8)
    ]
    requests = [
        {**TICKET, "state": "x" + s, "scoring": rng.choice(["labels", "letters", "json"])}
        for s in states
    ]
    alone = [
        ask(request, folder, "--mode", "independent", "--threads", 1)["answers"]
        for request in requests
    ]
    with serving(folder, "--memory", 2**26) as server:
        per_token = 2**26 / server.metric("cache_capacity_tokens")
    for options in (["--slice", 9], [], ["--memory", int(2200 * per_token)]):
        with serving(folder, *options) as server:
            for i in rng.choices(range(len(requests)), k=16):
                assert server.answers(requests[i]) == alone[i]


def test_a_repeated_prefix_is_not_computed_again(saved):
    with serving(saved[0]) as server:
        state = "the parcel is late " * 40
        counts = [
            int(server.post({**TICKET, "state": state + end}).headers["x-sayso-computed-tokens"])
            for end in "abc"
        ]
    assert counts[1] == counts[2] < counts[0] - len(state) * 0.9


@pytest.mark.on_gpu_too
def test_generation_follows_transformers(saved):
    folder, model = saved
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hello there"},
    ]
    ids = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    with serving(folder, "--precision", "f32") as server:
        reply = server.post(
            {"messages": messages, "max_tokens": 40, "temperature": 0}, "/v1/chat/completions"
        ).json
    assert reply["usage"]["prompt_tokens"] == len(ids)
    written = []
    for _ in range(reply["usage"]["completion_tokens"]):
        written.append(int(expected_logits(model, [ids + written]).argmax()))
    # Random tokens are seldom whole characters, so only the ASCII is compared.
    is_gemma = "<0x00>" in tokenizer.get_vocab()
    decoders = tokenizers.decoders
    tokenizer.backend_tokenizer.decoder = (
        decoders.ByteFallback() if is_gemma else decoders.ByteLevel()
    )
    expected = "".join(tokenizer.decode([token], skip_special_tokens=True) for token in written)
    expected = expected.replace("▁", " ").encode("ascii", "ignore")
    assert (
        expected and reply["choices"][0]["message"]["content"].encode("ascii", "ignore") == expected
    )


def test_profiles_read_hidden_states_of_every_family(saved, tmp_path):
    rows = tickets.write_lines(tmp_path / "rows.jsonl", tickets.rows(1, 30))
    common = [rows, "--workflow", tickets.write_workflow(tmp_path), "--json"]
    output_of("fit", *common, "--model", saved[0], "--encoder", "none", "--output", tmp_path / "p")
    for threads in (1, 2):
        output_of(
            "eval",
            *common,
            "--profile",
            tmp_path / "p",
            "--threads",
            threads,
            "--slice",
            100 // threads,
            "--predictions",
            tmp_path / str(threads),
        )
    assert (tmp_path / "1").read_text() == (tmp_path / "2").read_text()


def test_gemmas_tokenizer_and_chat_format(tmp_path):
    model = families.save(tmp_path, "gemma4_text", **families.E2B)
    families.save_gguf(tmp_path / "model.gguf", tmp_path, model)
    texts = strings(3, 300)
    expected = [
        e.ids for e in Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode_batch(texts)
    ]
    turns = [" Be brief.\n", "yes or no", "no", "Why?"]
    messages = [
        {"role": role, "content": text}
        for role, text in zip(["system", "user", "assistant", "user"], turns, strict=True)
    ]
    for path in (tmp_path, tmp_path / "model.gguf"):
        assert probe(texts, "tokenize", path) == expected

    # The larger models' templates close an empty thought, and E2B's must not.
    thinking = families.GEMMA_TEMPLATE.replace(
        "model\n{% endif", "model\n<|channel>thought\n<channel|>{% endif"
    )
    for template in (families.GEMMA_TEMPLATE, thinking):
        edit_json(tmp_path / "tokenizer_config.json", chat_template=template)
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path)
        assert probe([turns], "chat", tmp_path) == [
            tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        ]


@pytest.mark.parametrize(
    ("family", "change", "cause"),
    [
        ("gemma4_text", {"num_kv_shared_layers": 4}, "no earlier layer"),
        ("gemma4_text", {"layer_types": ["full_attention"]}, "sliding window"),
        ("gemma4_text", {"use_bidirectional_attention": "all"}, "causally"),
        ("qwen3_5_text", {"linear_num_value_heads": 5}, "cannot share"),
        ("qwen3_5_text", {"linear_key_head_dim": 16}, "conv1d"),
    ],
)
def test_settings_that_do_not_fit_are_named(tmp_path, family, change, cause):
    families.save(tmp_path, family, **(families.E2B if family == "gemma4_text" else {}))
    edit_json(tmp_path / "config.json", **change)
    assert cause in refusal(tmp_path)
