"""Times Sayso and OpenVINO in alternation, on the same token ids, and prints the ratios."""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import openvino
import openvino_genai

SAYSO = Path(__file__).parents[1] / "build/sayso"
GROUP_SIZES = [32, 64, 128, 2**64 - 1]  # of OpenVINO's activation rounding; the last is per token


class OpenVino:
    """Continuous batching with prefix reuse and one output token."""

    def __init__(self, folder: Path, group_size: int, threads: int) -> None:
        scheduler = openvino_genai.SchedulerConfig()
        scheduler.enable_prefix_caching = True
        scheduler.cache_size = 1
        scheduler.max_num_batched_tokens = 4096
        settings = {
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": str(group_size),
            "INFERENCE_NUM_THREADS": threads,
        }
        self.pipeline = openvino_genai.ContinuousBatchingPipeline(
            folder, scheduler, "CPU", settings
        )
        self.config = openvino_genai.GenerationConfig(max_new_tokens=1)

    def milliseconds(self, prompts: list[list[int]]) -> float:
        """A prefix that several prompts share is reused only once a first one has run."""
        tensors = [openvino.Tensor(np.array([prompt], np.int64)) for prompt in prompts]
        start = time.perf_counter()
        for batch in filter(None, (tensors[:1], tensors[1:])):
            self.pipeline.generate(batch, [self.config] * len(batch))
        return 1000 * (time.perf_counter() - start)


def time_sayso(model: str, work: str, repeats: int, seed: int) -> Any:
    options = ["--model", model, "--work", work, "--repeats", str(repeats), "--seed", str(seed)]
    return json.loads(subprocess.check_output([SAYSO, "bench", "--json", *options]))


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):.0f} ms ({min(times):.0f}-{max(times):.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exported", type=Path, help="the model as optimum-cli exported it, in int8")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--work", nargs="+", default=["prefill-256"])
    parser.add_argument("--group-sizes", type=int, nargs="+", default=GROUP_SIZES)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()

    threads = int(subprocess.check_output([SAYSO, "--version"]).split()[-1])
    peers = {size: OpenVino(options.exported, size, threads) for size in options.group_sizes}
    for number, work in enumerate(options.work):
        ours: list[float] = []
        shares: list[float] = []
        theirs: dict[int, list[float]] = {size: [] for size in peers}
        for round_ in range(options.rounds):
            result = time_sayso(options.model, work, options.repeats, 1000 * number + round_)[
                "work"
            ][work]
            ours += [sample["ms"] for sample in result["samples"][1:]]
            shares.append(result["share_of_peak"])
            for size, peer in peers.items():
                theirs[size] += [
                    peer.milliseconds(sample["prompts"]) for sample in result["samples"]
                ][1:]
        print(f"{work}: Sayso {spread(ours)}, {statistics.median(shares):.0%} of the int8 peak")
        for size, times in theirs.items():
            ratio = statistics.median(times) / statistics.median(ours)
            print(f"  OpenVINO, group size {size}: {spread(times)}, {ratio:.2f}x", flush=True)


if __name__ == "__main__":
    main()
