"""What the benchmarks share."""

import contextlib
import json
import os
import re
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
SAYSO = ROOT / "build/sayso"
MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Qwen2.5-1.5B's layers, whose queries share their keys in groups.
QWEN_LAYERS: dict[str, Any] = {
    "hidden_size": 1536,
    "intermediate_size": 8960,
    "num_hidden_layers": 28,
    "num_attention_heads": 12,
    "num_key_value_heads": 2,
    "tie_word_embeddings": True,
}


os.environ.setdefault("SAYSO_DEVICE", "cpu")  # where the peers run


def output_of(*arguments: object) -> str:
    return subprocess.check_output([SAYSO, *map(str, arguments)], text=True)


def threads() -> int:
    return int(output_of("--version").split()[-1])


@contextlib.contextmanager
def serving(*options: object, program: Path = SAYSO) -> Iterator[tuple[int, int]]:
    """Yields a server's port and process id."""
    command = [str(program), "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            for line in process.stderr or []:
                if found := re.search(r":(\d+) with", line):
                    yield int(found[1]), process.pid
                    return
                log += line
            raise RuntimeError(log)
        finally:
            process.terminate()


def post(port: int, body: object, path: str = "/v1/systemone") -> Any:
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}{path}",
        json.dumps(body).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


def spread(times: list[float], digits: int = 0) -> str:
    median, least, most = (f"{pick(times):,.{digits}f}" for pick in (statistics.median, min, max))
    return f"{median} ms ({least}-{most})"
