"""Times `sayso batch` with an encoder profile against sentence-transformers and scikit-learn.

    python bench/against_sentence_transformers.py TRAIN.jsonl WORKFLOW.json

The workflow has one choice. Both sides read the same rows and write each answer as CSV.
Sayso's time includes starting the process; the peer's leaves out imports and loading.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import SAYSO
from sentence_transformers import (
    SentenceTransformer,
    export_dynamic_quantized_onnx_model,
    export_static_quantized_openvino_model,
)
from sklearn.linear_model import LogisticRegression

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def fresh_texts(texts: list[str], count: int) -> list[str]:
    """Each text with its words in a new order, so that no two rows are alike."""
    rng = random.Random(1)
    return [
        " ".join(rng.sample(words, len(words)))
        for words in map(str.split, rng.choices(texts, k=count))
    ]


def back_ends(folder: Path, texts: list[str]) -> dict[str, SentenceTransformer]:
    from optimum.intel import OVQuantizationConfig

    models = {
        "torch": SentenceTransformer(ENCODER),
        "torch bf16": SentenceTransformer(ENCODER).bfloat16(),
    }
    saved = str(folder / "encoder")
    models["torch"].save(saved)
    for name in ("onnx", "openvino"):
        models[name] = SentenceTransformer(saved, backend=name)
        models[name].save_pretrained(saved)
    export_dynamic_quantized_onnx_model(models["onnx"], "avx512_vnni", saved)
    (folder / "calibration").mkdir()
    (folder / "calibration/train.jsonl").write_text(
        "".join(json.dumps({"text": t}) + "\n" for t in texts[:300])
    )
    export_static_quantized_openvino_model(
        SentenceTransformer(saved, backend="openvino"),
        OVQuantizationConfig(),
        saved,
        str(folder / "calibration"),
        "default",
        "train",
        "text",
    )
    files = {
        "onnx": "onnx/model_qint8_avx512_vnni.onnx",
        "openvino": "openvino/openvino_model_qint8_quantized.xml",
    }
    for name, file in files.items():
        models[f"{name} int8"] = SentenceTransformer(
            saved, backend=name, model_kwargs={"file_name": file}
        )
    return models


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def score_with_peer(
    model: SentenceTransformer, batch: int, head: LogisticRegression, rows: Path, out: Path
) -> None:
    items = [json.loads(line) for line in rows.read_text().splitlines()]
    p = head.predict_proba(model.encode([item["state"] for item in items], batch_size=batch))
    with out.open("w") as file:
        for item, best, top in zip(
            items, head.classes_[p.argmax(1)], p.max(1).tolist(), strict=True
        ):
            file.write(f'"{item["state"]}",{best},{top}\n')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("workflow", type=Path)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    train = [json.loads(line) for line in arguments.train.read_text().splitlines()]
    known = [row["state"] for row in train]
    texts = fresh_texts(known, arguments.rows)

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows, out, profile = folder / "rows.jsonl", folder / "out.csv", folder / "profile.json"
        rows.write_text("".join(json.dumps({"state": text}) + "\n" for text in texts))
        sayso = partial(subprocess.run, check=True, capture_output=True)
        sayso(
            [
                SAYSO,
                "fit",
                arguments.train,
                "--workflow",
                arguments.workflow,
                "--model",
                "none",
                "--output",
                profile,
            ]
        )

        models = back_ends(folder, known)
        trial = sorted(texts, key=len)[:: max(1, len(texts) // 2000)]
        rates: dict[tuple[str, int], float] = {}
        for name, model in models.items():
            for batch in (32, 128):
                warm_up = seconds(partial(model.encode, trial[:batch], batch_size=batch))
                if rates and name == "torch bf16" and batch / warm_up < max(rates.values()) / 2:
                    break  # this processor has no bfloat16
                rates[name, batch] = len(trial) / seconds(
                    partial(model.encode, trial, batch_size=batch)
                )
                print(f"{name}, batches of {batch}: {rates[name, batch]:.0f} rows/s", flush=True)
        name, batch = max(rates, key=rates.__getitem__)
        labels = [next(iter(row["expected"].values())) for row in train]
        head = LogisticRegression(C=30, max_iter=1000).fit(models[name].encode(known), labels)

        command = [
            SAYSO,
            "batch",
            rows,
            "--workflow",
            arguments.workflow,
            "--profile",
            profile,
            "--output",
            out,
            "--overwrite",
        ]
        ratios = []
        for _ in range(arguments.rounds):
            peer = seconds(partial(score_with_peer, models[name], batch, head, rows, out))
            ours = seconds(partial(sayso, command))
            ratios.append(peer / ours)
            print(
                f"{name}: {len(texts) / peer:.0f} rows/s, Sayso: {len(texts) / ours:.0f} rows/s",
                flush=True,
            )
        print(f"median ratio: {statistics.median(ratios):.2f}")


if __name__ == "__main__":
    main()
