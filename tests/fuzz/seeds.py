"""Writes a small valid input or two for each fuzz target. Usage: seeds.py FOLDER"""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "system"))
import tiny  # noqa: E402
from harness import TICKET  # noqa: E402

SENTENCEPIECE = {
    "added_tokens": [{"id": 0, "content": "<s>", "special": True}, {"id": 5, "content": "42"}],
    "normalizer": {
        "type": "Sequence",
        "normalizers": [{"type": "NFC"}, {"type": "Prepend", "prepend": "▁"}],
    },
    "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"},
    "post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>"}}]},
    "model": {
        "type": "BPE",
        "unk_token": "<s>",
        "vocab": {"▁": 1, "e": 2, "▁e": 3, "<0x49>": 4},
        "merges": ["▁ e"],
    },
    "chat_template": [{"name": "default", "template": "[INST] <<SYS>>"}],
}
DECISIONS = {
    "input": [
        {"role": "user", "content": [{"type": "input_text", "text": "a"}]},
        {"type": "function_call_output", "call_id": "1", "output": "b"},
    ],
    "questions": [
        {"type": "choice", "instructions": "?", "choices": [{"value": True}, {"value": "b"}]},
        {
            "type": "score",
            "name": "s",
            "instructions": "?",
            "levels": [{"label": "1"}, {"label": "2"}],
        },
    ],
    "messages": [{"role": "user", "content": "a"}],
    "stop": ["a"],
}
EXTENDED = {
    "state": {"a": [1, 2.5]},
    "questions": {"q": {"type": "independent", "criteria": {"a": None, "b_c": {"d": 1}}}},
    "scoring": "json",
    "layout": "question_first",
    "orders": 2,
    "prior": 1,
    "label_mass": True,
    "expected": {"q": ["a"]},
    "x_call": {
        "context": "c",
        "messages": [{"role": "tool", "content": "t"}],
        "prompts": {"q": "?"},
    },
}

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    sizes = {"hidden_size": 4, "intermediate_size": 2, "num_attention_heads": 2, "vocab_size": 4}
    model = tiny.save(folder, "llama", num_hidden_layers=1, **sizes)
    tiny.save_gguf(folder / "model.gguf", folder, model)
    files = {file.name: file.read_bytes() for file in folder.iterdir()}

seeds = {
    "request": [json.dumps(body).encode() for body in (TICKET, DECISIONS, EXTENDED)],
    "multipart": [
        b'multipart/form-data; boundary="b"\n'
        b'--b\r\nContent-Disposition: form-data; name="request"\r\n\r\n{}\r\n--b--'
    ],
    "tokenizer": [
        json.dumps(json.loads(files["tokenizer.json"])).encode(),
        json.dumps(SENTENCEPIECE).encode(),
    ],
    "gguf": [files["model.gguf"]],
    "safetensors": [files["config.json"] + b"\0" + files["model.safetensors"]],
}
for target, inputs in seeds.items():
    (corpus := Path(sys.argv[1], target)).mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(inputs):
        (corpus / f"seed-{number}").write_bytes(data)
