"""python on_ray.py IN.parquet OUT_FOLDER [MODEL]: answers a question about the column "text"."""

import sys
from typing import Any

import ray
import sayso

WORKERS, CORES_EACH = 2, 1
QUESTIONS = {"team": sayso.Choice("Which team should take this?", ["billing", "sales", "support"])}


class Decide:
    def __init__(self, model: str | None = None) -> None:
        self.engine = sayso.Engine.from_pretrained(model, threads=CORES_EACH)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        answers = [reply["team"] for reply in self.engine.decide_many(batch["text"], QUESTIONS)]
        return {
            **batch,
            "team": [answer.choice for answer in answers],
            "confidence": [answer.confidence for answer in answers],
        }


if __name__ == "__main__":
    source, target, *model = sys.argv[1:]
    ray.data.read_parquet(source).map_batches(
        Decide,
        fn_constructor_args=model,
        batch_size=64,
        compute=ray.data.ActorPoolStrategy(size=WORKERS),
        num_cpus=CORES_EACH,
    ).write_parquet(target)
