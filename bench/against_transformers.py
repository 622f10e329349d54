"""Times each tower at its real shape against transformers, in alternation, on random weights.

Sayso's time is a whole HTTP request with a fresh file, on a language model too small to matter.
That of transformers is its tower alone.
"""

import argparse
import base64
import io
import statistics
import sys
import tempfile
import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from common import ROOT, milliseconds, post, serving, spread, threads
from PIL import Image

sys.path.append(str(ROOT / "tests/system"))
import families  # noqa: E402
import towers  # noqa: E402

E2B = {"use_clipped_linears": True}
DIFFUSION = {
    "hidden_size": 1152,
    "intermediate_size": 4304,
    "num_hidden_layers": 27,
    "num_attention_heads": 16,
    "num_key_value_heads": 16,
    "head_dim": 72,
    "standardize": True,
}
QWEN = {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096, "out_hidden_size": 96}
SMOLVLM = {"hidden_size": 768, "num_attention_heads": 12, "image_size": 512, "patch_size": 16}
SAVERS: dict[str, Callable[[Path], Any]] = {
    "smolvlm": partial(towers.save_smolvlm, vision=SMOLVLM),
    "qwen3.5-2b": partial(families.save, family="qwen3_5", vision=QWEN),
    "gemma4-e2b": partial(families.save, family="gemma4", vision=E2B, **families.E2B),
    "diffusiongemma": partial(families.save, family="gemma4", vision=DIFFUSION, **families.E2B),
    "gemma4-e2b-audio": partial(families.save, family="gemma4", audio={}, **families.E2B),
}


def fresh_input(name: str, model: Any, seed: int) -> tuple[dict[str, str], Any]:
    """A file for Sayso, and the same as tensors: 30 s of sound, or 1024 by 768 pixels."""
    file = io.BytesIO()
    if name.endswith("audio"):
        sound = towers.sound(480_000, seed)
        with wave.open(file, "wb") as out:
            out.setparams((1, 2, 16000, 0, "NONE", ""))
            out.writeframes((sound * 32767).astype(np.int16).tobytes())
        inputs = transformers.Gemma4AudioFeatureExtractor()([sound], return_tensors="pt")
    else:
        pixels = towers.picture(1024, 768, seed)
        Image.fromarray(pixels).save(file, "JPEG")
        inputs = towers.picture_inputs(model, [pixels], 2 if name == "smolvlm" else None)
    extension = "wav" if name.endswith("audio") else "jpg"
    return {"name": f"a.{extension}", "data": base64.b64encode(file.getvalue()).decode()}, inputs


@torch.inference_mode()
def encode(model: Any, inputs: dict[str, Any]) -> None:
    typed = {k: v.to(model.dtype) if v.is_floating_point() else v for k, v in inputs.items()}
    heard = "input_features" in inputs
    (model.model.get_audio_features if heard else model.model.get_image_features)(**typed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--towers", nargs="+", choices=SAVERS, default=list(SAVERS))
    parser.add_argument("--dtype", choices=["bfloat16", "float32"], default="bfloat16")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    torch.set_num_threads(threads())
    for name in options.towers:
        with tempfile.TemporaryDirectory() as folder:
            model = SAVERS[name](Path(folder)).to(getattr(torch, options.dtype))
            budget = ["--picture-tokens", 320] if name == "smolvlm" else []
            with serving("--model", folder, "--cache-dir", folder, *budget) as (port, _):
                ours, theirs = [], []
                for seed in range(options.rounds):
                    file, inputs = fresh_input(name, model, seed)
                    question = {"q": {"type": "noul", "instructions": "Is it?"}}
                    body = {"state": "", "files": [file], "questions": question}
                    ours.append(milliseconds(post, port, body))
                    theirs.append(milliseconds(encode, model, inputs))
        ratio = statistics.median(theirs) / statistics.median(ours)
        print(
            f"{name}: Sayso {spread(ours)}, transformers {spread(theirs)}, {ratio:.1f}x", flush=True
        )


if __name__ == "__main__":
    main()
