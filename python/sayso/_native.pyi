from collections.abc import Callable, Sequence
from pathlib import Path

version: str

class Stop:
    def request(self) -> None: ...

class Rows:
    def __init__(
        self,
        paths: list[str],
        named: bool,
        columns: list[str],
        encoding: str,
        sheet: str,
        decoders: Path,
        /,
    ) -> None: ...

class Info:
    name: str
    architecture: str
    gpu: str
    isa: str
    threads: int
    vocabulary: int
    max_context: int
    sees: bool
    hears: bool

class Engine:
    def __init__(
        self,
        options: dict[str, str],
        decoders: Path,
        transcriber: Callable[[bytes], str] | None,
        stop: Stop,
        /,
    ) -> None: ...
    def decide(self, body: str, files: list[tuple[str, bytes]], stop: Stop, /) -> str: ...
    def decide_many(self, body: str, states: list[str], stop: Stop, /) -> str: ...
    def read(
        self, prompts: Sequence[Sequence[int]], candidates: Sequence[int], stop: Stop, /
    ) -> list[list[float]]: ...
    def evaluate(self, body: str, rows: Rows, stop: Stop, /) -> str: ...
    def info(self) -> Info: ...

def fit(body: str, rows: Rows, output: Path, options: dict[str, str], stop: Stop, /) -> str: ...
