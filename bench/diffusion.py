"""Measures a diffusion model's first read of a ticket, a repeated read, and the server's memory."""

import argparse
import json
import re
import statistics
from pathlib import Path

from common import ROOT, post, serving


def read(port: int, body: object) -> tuple[float, int]:
    diagnostics = post(port, body)["diagnostics"]
    return diagnostics["timing"]["total_ms"], diagnostics["computed_tokens"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    options = ["--model", parser.parse_args().model, "--mmproj", "none"]
    ticket = json.loads((ROOT / "examples/ticket.json").read_text())
    with serving("--config", ROOT / "examples/diffusiongemma.toml", *options) as (port, process):
        # New instructions lead the prompt, so that the cache has none of it.
        bodies = [
            {**ticket, "instructions": f"{number} is the case.", "samples": 1}
            for number in range(6)
        ]
        pairs = [[read(port, {**body, "seed": seed}) for seed in (1, 2)] for body in bodies][1:]
        first, repeated = (statistics.median(pair[i][0] for pair in pairs) for i in (0, 1))
        print(f"first read: {first:.0f} ms for {pairs[0][0][1]} tokens")
        print(f"repeated read: {repeated:.0f} ms for {pairs[0][1][1]} tokens")
        print(f"share of the first: {repeated / first:.2f}")
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]
        print(f"peak memory, mapped files included: {int(peak) * 1024 / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
