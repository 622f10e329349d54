"""Logits against transformers, weight types against gguf, and what is wrong with bad models."""

import json
import random

import gguf
import numpy as np
import pytest
import safetensors.torch
import tiny
import torch
import transformers
from harness import TICKET, ask, noul, probe, run

LLAMA3 = {
    "rope_type": "llama3",
    "rope_theta": 5e5,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 200,
}
LINEAR = {"rope_type": "linear", "rope_theta": 1e4, "factor": 4.0}
CASES = {
    "llama": ("llama", {"attention_bias": True, "mlp_bias": True, "num_key_value_heads": 6}),
    "llama3": (
        "llama",
        {"rope_parameters": LLAMA3, "tie_word_embeddings": True, "dtype": torch.bfloat16},
    ),
    "linear": ("llama", {"rope_parameters": LINEAR, "hidden_size": 60, "intermediate_size": 100}),
    "qwen2": ("qwen2", {"dtype": torch.float16, "shard": "100KB"}),
    "qwen3": ("qwen3", {"head_dim": 128, "tie_word_embeddings": True}),
    "smollm3": ("smollm3", {"num_hidden_layers": 5, "pad_token_id": 0}),
}
PROMPTS = [random.Random(n).choices(range(280), k=n) for n in (1, 2, 64, 65, 700)]


def expected_logits(model, prompts):
    with torch.no_grad():
        return np.array([model(torch.tensor([ids])).logits[0, -1].numpy() for ids in prompts])


def edit_json(path, **changes):
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def refusal(model, *arguments):
    result = run("ask", "-", "--model", model, *arguments, stdin=json.dumps(noul("rain")))
    assert result.returncode == 3 and result.stdout == "", result.stderr
    return result.stderr


@pytest.mark.parametrize("case", CASES)
@pytest.mark.on_gpu_too
def test_tiny_checkpoints_match_transformers(tmp_path, case):
    model = tiny.save(tmp_path, CASES[case][0], **CASES[case][1])
    tiny.save_gguf(tmp_path / "model.gguf", tmp_path, model)
    expected = expected_logits(model, PROMPTS)
    for path in (tmp_path, tmp_path / "model.gguf"):
        assert np.abs(probe(PROMPTS, "logits", path, "f32") - expected).max() < 1e-3
        error = probe(PROMPTS, "logits", path, "int8") - expected
        assert error.std() < 0.1 * expected.std()


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("smollm3", {"no_rope_layers": [0, 1], "pad_token_id": 0}),
        ("qwen3", {"use_sliding_window": True, "sliding_window": 40, "max_window_layers": 1}),
    ],
)
def test_each_layer_follows_its_own_description(tmp_path, family, settings):
    expected = expected_logits(tiny.save(tmp_path, family, **settings), PROMPTS)
    assert np.abs(probe(PROMPTS, "logits", tmp_path, "f32") - expected).max() < 1e-3


def test_configs_from_before_transformers_5(tmp_path):
    model = tiny.save(tmp_path, "llama", rope_parameters=LLAMA3)
    scaling = {key: value for key, value in LLAMA3.items() if key != "rope_theta"}
    edit_json(tmp_path / "config.json", rope_parameters=None, rope_scaling=scaling, rope_theta=5e5)
    assert (
        np.abs(probe(PROMPTS, "logits", tmp_path, "f32") - expected_logits(model, PROMPTS)).max()
        < 1e-3
    )


def test_a_quantised_gguf_matches_transformers_reading_of_it(tmp_path):
    tiny.save_gguf(
        tmp_path / "q.gguf", tmp_path, tiny.save(tmp_path, "llama", vocab_size=284), "Q4_0"
    )
    (tmp_path / "config.json").unlink()
    model = transformers.AutoModelForCausalLM.from_pretrained(
        tmp_path, gguf_file="q.gguf", dtype=torch.float32
    )
    assert (
        np.abs(
            probe(PROMPTS, "logits", tmp_path / "q.gguf", "f32") - expected_logits(model, PROMPTS)
        ).max()
        < 1e-3
    )


def test_a_split_gguf_equals_the_whole(tmp_path):
    model = tiny.save(tmp_path, "qwen2")
    tiny.save_gguf(tmp_path / "whole.gguf", tmp_path, model)
    tiny.save_gguf(tmp_path / "split.gguf", tmp_path, model, split_max_tensors=10)
    whole = probe(PROMPTS, "logits", tmp_path / "whole.gguf", "int8")
    assert probe(PROMPTS, "logits", tmp_path / "split-00001-of-00003.gguf", "int8") == whole


def test_a_real_model_matches_transformers(small):
    model = transformers.AutoModelForCausalLM.from_pretrained(small, dtype=torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(small)
    for read in ask(TICKET, small, "--precision", "f32", "--explain")["reads"]:
        assert tokenizer.encode(read["prompt"], add_special_tokens=False) == read["tokens"]
        expected = expected_logits(model, [read["tokens"]])[0][read["candidates"]]
        assert np.abs(read["logits"] - expected).max() < 1e-3


@pytest.mark.parametrize(
    "name", "F16 BF16 Q8_0 Q4_0 Q4_1 Q5_0 Q5_1 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS".split()
)
def test_weight_types_decode_as_gguf_does(tmp_path, name):
    kind = gguf.GGMLQuantizationType[name]
    values, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = np.random.default_rng(0).integers(0, 256, (200, 256 // values * size), np.uint8)
    writer = gguf.GGUFWriter(tmp_path / "t.gguf", "llama")
    writer.add_tensor("t", blocks, raw_dtype=kind)
    tiny.finish(writer)
    with np.errstate(all="ignore"):
        expected = gguf.dequantize(blocks, kind).ravel()
    got = np.array(probe(["t"], "decode", tmp_path / "t.gguf")[0], np.float32)  # null is not finite
    finite = np.isfinite(expected)
    assert finite.mean() > 0.9 and (np.isfinite(got) == finite).all()
    assert (got[finite] == expected[finite]).all()


@pytest.mark.parametrize(
    ("file", "changes", "cause"),
    [
        ("config.json", {"model_type": "mamba"}, 'architecture "mamba"'),
        (
            "config.json",
            {"rope_scaling": {"rope_type": "yarn", "factor": 4}},
            'RoPE scaling "yarn"',
        ),
        ("config.json", {"hidden_act": "gelu"}, "hidden_act"),
        ("config.json", {"use_sliding_window": True}, "use_sliding_window"),
        ("config.json", {"quantization_config": {"quant_method": "awq"}}, "awq"),
        ("config.json", {"num_attention_heads": 0}, "num_attention_heads"),
        ("config.json", {"hidden_size": "wide"}, "hidden_size"),
        ("config.json", {"intermediate_size": 161}, "gate_proj.weight is 160 x 96"),
        ("config.json", {"num_hidden_layers": 1}, "model.layers.1."),
        ("config.json", {"num_hidden_layers": 3}, "no tensor model.layers.2."),
        ("config.json", {"is_causal": False}, "not causal"),
        ("config.json", {"attention_mode": "noncausal_options"}, "not causal"),
        ("tokenizer_config.json", {"chat_template": "{{ '### Human' }}"}, "chat format"),
        ("tokenizer.json", {"normalizer": {"type": "Lowercase"}}, "Lowercase"),
        ("tokenizer.json", {"model": {"type": "Unigram"}}, "Unigram"),
    ],
)
def test_what_is_not_implemented_is_named(tmp_path, file, changes, cause):
    tiny.save(tmp_path, "llama")
    edit_json(tmp_path / file, **changes)
    assert cause in refusal(tmp_path)


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"llama.decision.type": "letters"}, "tuned decision model"),
        ({"tokenizer.chat_template.systemone": "{{ state }}"}, "tuned decision model"),
        ({"llama.attention.causal": False}, "not causal"),
    ],
)
def test_a_gguf_that_needs_another_prompt_or_mask_is_refused(tmp_path, declared, cause):
    tiny.save_gguf(tmp_path / "a.gguf", tmp_path, tiny.save(tmp_path, "llama"), declared=declared)
    assert cause in refusal(tmp_path / "a.gguf")


@pytest.mark.parametrize("name", ["decider_config.json", "decision_config.json", "head.pt"])
def test_a_folder_with_a_tuned_models_files_is_refused(tmp_path, name):
    tiny.save(tmp_path, "llama")
    (tmp_path / name).write_text("{}")
    assert f"tuned decision model (it comes with {name})" in refusal(tmp_path)


@pytest.mark.parametrize("precision", ["int8", "f32"])
@pytest.mark.parametrize(
    "name", ["model.layers.1.mlp.up_proj.weight", "model.norm.weight", "lm_head.weight"]
)
def test_a_nan_weight_is_found_at_load(tmp_path, name, precision):
    tiny.save(tmp_path, "llama")
    ask(noul("rain"), tmp_path)  # the packed weights of the good file must not hide it
    tensors = {
        key: value.clone()
        for key, value in safetensors.torch.load_file(tmp_path / "model.safetensors").items()
    }
    tensors[name].view(-1)[-1] = float("nan")
    safetensors.torch.save_file(tensors, tmp_path / "model.safetensors")
    assert f"{name} holds a NaN" in refusal(tmp_path, "--precision", precision)


@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.999])
def test_cut_off_files_are_named(tmp_path, kept):
    tiny.save_gguf(tmp_path / "model.gguf", tmp_path, tiny.save(tmp_path, "llama"))
    for model, file in ((tmp_path, "model.safetensors"), (tmp_path / "model.gguf", "model.gguf")):
        contents = (tmp_path / file).read_bytes()
        (tmp_path / file).write_bytes(contents[: int(len(contents) * kept)])
        assert f"{file}: the file is cut off" in refusal(model)


def test_endless_combining_marks_are_refused_and_not_sorted(tmp_path):
    tiny.save(tmp_path, "qwen2")
    edit_json(tmp_path / "tokenizer.json", normalizer={"type": "NFC"})
    request = json.dumps(noul("a" + "\u0301" * 300 + "\u0316" * 300))
    assert "combining marks" in run("ask", "-", "--model", tmp_path, stdin=request).stderr


def test_an_unknown_weight_type_is_named(tmp_path):
    tiny.save_gguf(tmp_path / "model.gguf", tmp_path, tiny.save(tmp_path, "llama"), "MXFP4")
    assert "MXFP4" in refusal(tmp_path / "model.gguf")
    tiny.save(tmp_path, "llama", dtype=torch.float64)
    assert "F64" in refusal(tmp_path)


def test_packed_weights_may_be_damaged_deleted_or_unwritable(tmp_path):
    tiny.save(tmp_path, "llama")

    def start(folder="packed"):
        result = run(
            "ask",
            "-",
            "--model",
            tmp_path,
            "--cache-dir",
            tmp_path / folder,
            stdin=json.dumps(TICKET),
        )
        return json.loads(result.stdout), result.stderr

    reply, log = start()
    assert "packing" in log and start() == (reply, "")
    (file,) = (tmp_path / "packed").iterdir()
    good = file.read_bytes()
    flipped = bytearray(good)
    flipped[len(good) // 2] ^= 1
    for contents in (flipped, good[:-1000], good[:20], b""):
        file.write_bytes(contents)
        assert start() == (reply, log) and file.read_bytes() == good
    file.unlink()
    assert start() == (reply, log)
    unsaved, log = start("config.json/below-a-file")
    assert unsaved == reply and "not kept" in log
