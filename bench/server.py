"""Measures the server: its overhead, its token rate under concurrent clients, and its memory."""

import argparse
import http.client
import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import MODEL, output_of, serving

WORDS = (
    "order late refund broken door price help urgent card login parcel invoice slow thanks".split()
)


class Client:
    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        self.random = random.Random()

    def ask(self, words: int, schema: int = 0) -> tuple[float, int]:
        """Asks about a fresh state. Returns the milliseconds outside the model, and its tokens."""
        question = {"type": "noul", "instructions": f"Is this for team {schema}?"}
        state = " ".join(self.random.choices(WORDS, k=words))
        body = json.dumps({"state": state, "questions": {"q": question}}).encode()
        start = time.perf_counter()
        self.connection.request("POST", "/v1/systemone", body, {"Content-Type": "application/json"})
        response = self.connection.getresponse()
        text = response.read()
        total = 1000 * (time.perf_counter() - start)
        if response.status != 200:
            raise RuntimeError(text)
        in_model = float(response.headers["Server-Timing"].rpartition("=")[2])
        return total - in_model, int(response.headers["x-sayso-computed-tokens"])


def crowd(port: int, requests_each: int, words: int, schemas: int = 1) -> float:
    """Returns the tokens a second that eight clients get computed."""

    def work(client: Client) -> int:
        return sum(
            client.ask(words, client.random.randrange(schemas))[1] for _ in range(requests_each)
        )

    start = time.perf_counter()
    with ThreadPoolExecutor(8) as pool:
        tokens = sum(pool.map(work, [Client(port) for _ in range(8)]))
    return tokens / (time.perf_counter() - start)


def best_rate(model: str) -> float:
    report = output_of("bench", "--model", model, "--work", "prefill-256", "--json")
    return float(json.loads(report)["work"]["prefill-256"]["tokens_per_second"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--memory-model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--states", type=int, default=10000)
    options = parser.parse_args()

    with serving("--model", options.model, "--memory", "256MiB") as (port, _):
        client = Client(port)
        overheads = sorted(client.ask(20)[0] for _ in range(100))
        print(f"overhead: median {overheads[50]:.2f} ms, 95th percentile {overheads[94]:.2f} ms")
        for _ in range(3):
            best, served = best_rate(options.model), crowd(port, 8, 20)
            print(
                f"8 clients: {served:.0f} tokens/s, {served / best:.0%} of the engine's {best:.0f}",
                flush=True,
            )

    with serving("--model", options.memory_model, "--memory", "256MiB") as (port, pid):
        for step in range(6 if options.states else 0):
            if step > 0:
                crowd(port, options.states // 40, 8, schemas=500)
            resident = re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
            print(
                f"after {step * options.states // 5} states: {int(resident) >> 10} MiB", flush=True
            )


if __name__ == "__main__":
    main()
