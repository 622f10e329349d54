"""Times 256 fresh tokens in Sayso and in llama.cpp's llama-bench, in alternation, on one GGUF."""

import argparse
import json
import statistics
import subprocess
from pathlib import Path

from common import output_of, threads


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llama_bench", type=Path, help="from a native build")
    parser.add_argument("model", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    ours: list[float] = []
    theirs: dict[int, list[float]] = {}
    for _ in range(arguments.rounds):
        report = output_of(
            "bench", "--json", "--work", "prefill-256", "--repeats", 2, "--model", arguments.model
        )
        ours.append(json.loads(report)["work"]["prefill-256"]["tokens_per_second"])
        options = [
            "-m",
            arguments.model,
            "-p",
            "256",
            "-n",
            "0",
            "-r",
            "1",
            "-t",
            str(threads()),
            "-fa",
            "0,1",
            "-o",
            "json",
        ]
        for result in json.loads(
            subprocess.check_output([arguments.llama_bench, *options], stderr=subprocess.DEVNULL)
        ):
            theirs.setdefault(result["flash_attn"], []).append(result["avg_ts"])
    best = max(map(statistics.median, theirs.values()))
    print(
        f"{arguments.model.name}: Sayso {statistics.median(ours):.1f} tokens/s, llama.cpp "
        f"{best:.1f} with its better attention, {statistics.median(ours) / best:.2f}x"
    )


if __name__ == "__main__":
    main()
