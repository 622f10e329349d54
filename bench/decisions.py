"""Times whole decisions over HTTP: the default model against the small one, on fresh real text."""

import argparse
import itertools
import json
import random
import re
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from common import MODEL, ROOT, SAYSO, milliseconds, output_of, post, serving, spread

Request = dict[str, Any]

CASES = [json.loads(line) for line in (ROOT / "examples/everyday.jsonl").read_text().splitlines()]
TEXTS = [case for case in CASES if isinstance(case["state"], str)]
ACTIONS = "open close renew cancel pause move upgrade check share dispute".split()
THINGS = """account card loan mortgage pension savings_plan standing_order direct_debit overdraft
insurance subscription transfer statement cheque deposit""".split()
NUMBERS = itertools.count(10)  # in front of a state, so that no cache has it
WISHES = [
    "Hello, I would like to {} my {} before the end of the month.",
    "Could somebody tell me how to {} the {} that I have with you?",
    "I tried to {} my {} in the app and found no way to do it.",
]


def yes_or_no(question: str) -> Request:
    return {"type": "noul", "instructions": question}


def message(draw: random.Random) -> str:
    text = draw.choice([case["state"] for case in TEXTS if case["job"] == "triage"])
    return f"#{next(NUMBERS)} {text}"


def ticket(draw: random.Random) -> Request:
    questions = json.loads((ROOT / "examples/ticket.json").read_text())["questions"]
    questions["refund"] = yes_or_no("Does the customer ask for money back?")
    questions["mood"] = {
        "type": "score",
        "instructions": "How upset is the customer?",
        "criteria": ["Calm", "Annoyed", "Furious"],
    }
    return {"state": message(draw), "questions": questions}


def checklist(count: int, draw: random.Random) -> Request:
    asked = [question for case in TEXTS for question in case["questions"].values()]
    plain = {one["instructions"] for one in asked if one == yes_or_no(one["instructions"])}
    chosen = random.Random(0).sample(sorted(plain), count)
    return {
        "state": message(draw),
        "questions": {f"q{i}": yes_or_no(text) for i, text in enumerate(chosen)},
    }


def intents(count: int, draw: random.Random) -> Request:
    pairs = list(itertools.product(THINGS, ACTIONS))[:count]
    thing, action = draw.choice(pairs)
    wish = draw.choice(WISHES).format(action, thing.replace("_", " "))
    names = {f"{action}_{thing}": None for thing, action in pairs}
    question = {"type": "choice", "instructions": "What does the customer want?", "criteria": names}
    return {"state": f"#{next(NUMBERS)} {wish}", "questions": {"intent": question}}


def passages(draw: random.Random) -> Request:
    """85 words of the licence are about 100 tokens."""
    words = re.findall(r"\S+", (ROOT / "LICENSE").read_text())
    starts = draw.sample(range(len(words) - 85), 10)
    return {
        "state": {
            "query": f"#{next(NUMBERS)} May I sell a changed copy?",
            "docs": [" ".join(words[start : start + 85]) for start in starts],
        },
        "questions": {str(i): yes_or_no(f"Does `docs[{i}]` answer the query?") for i in range(10)},
    }


def from_task(folder: Path, draw: random.Random) -> Request:
    row = json.loads(draw.choice((folder / "train.jsonl").read_text().splitlines()))
    return {**json.loads((folder / "workflow.json").read_text()), "state": row["state"]}


WORK: dict[str, Callable[[random.Random], Request]] = {
    "ticket": ticket,
    "48-questions": partial(checklist, 48),
    "77-names": partial(intents, 77),
    "150-names": partial(intents, 150),
    "10-passages": passages,
}
MODES = "28-fields"  # shared against independent scoring


def compare(name: str, times: dict[str, list[float]]) -> None:
    """Prints the other's time over the first's, as the median over the rounds."""
    ratio = statistics.median(other / first for first, other in zip(*times.values(), strict=True))
    shown = "; ".join(f"{label} {spread(own)}" for label, own in times.items())
    print(f"{name}: {shown}; {ratio:.2f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="*", choices=[*WORK, MODES], default=[*WORK, MODES])
    parser.add_argument(
        "--task",
        type=Path,
        nargs="+",
        default=[],
        help="folders with train.jsonl and workflow.json",
    )
    parser.add_argument("--baseline", type=Path, default=SAYSO, help="runs the small model")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    draw = random.Random(options.seed)
    chosen = {name: make for name, make in WORK.items() if name in options.work}
    chosen |= {folder.name: partial(from_task, folder) for folder in options.task}

    with (
        serving() as (default, _),
        serving("--model", MODEL, program=options.baseline) as (small, _),
    ):
        for work, make in chosen.items():
            times: dict[str, list[float]] = {"default": [], "small": []}
            for _ in range(1 + options.rounds):  # the first reads the priors, and is not counted
                request = make(draw)
                times["default"].append(milliseconds(post, default, request))
                times["small"].append(milliseconds(post, small, request))
            compare(work, {label: own[1:] for label, own in times.items()})

    if MODES in options.work:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as fields:
            print(json.dumps(checklist(28, draw)), file=fields, flush=True)
            print(output_of("bench", "--input", fields.name, "--repeats", 1))


if __name__ == "__main__":
    main()
