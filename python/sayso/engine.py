import contextlib
import itertools
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, cast, overload

from . import _native, errors
from .interrupts import interruptibly
from .questions import Content, Questions, plain
from .replies import Reply

PROGRAMS = Path(__file__).with_name("bin")
STATES_AT_ONCE = 512

FilePath = str | os.PathLike[str]
Attachment = FilePath | tuple[str, bytes]
"""A path, or a file's name and its bytes."""
Rows = FilePath | Sequence[FilePath] | Iterable[Mapping[str, Any]]
"""A file of labelled rows, or a list of files, or such rows, or a pandas DataFrame of them."""

_to_json = json.JSONEncoder(default=plain, allow_nan=False).encode


def _encode_state(state: object) -> tuple[str, str | None]:
    """Its JSON, or null, which the engine refuses, and the reason."""
    try:
        # A missing value of pandas is NaN or NA, and is refused like None.
        return _to_json(state if isinstance(state, Iterable) else None), None
    except (TypeError, ValueError) as error:
        return "null", f"state: {error}"


def _as_text(options: Mapping[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in options.items() if value is not None}


def _named(attachment: Attachment) -> tuple[str, bytes]:
    if isinstance(attachment, tuple):
        return attachment
    return Path(attachment).name, Path(attachment).read_bytes()


def _check_many(name: str, values: object) -> None:
    """These would be taken apart into letters, keys or the names of columns."""
    if isinstance(values, str | bytes | Mapping) or hasattr(values, "columns"):
        raise TypeError(f"{name} takes a list or a column, and not a {type(values).__name__}")


@contextlib.contextmanager
def _in_files(
    rows: Rows, column: str | Sequence[str], encoding: str, sheet: str
) -> Iterator[_native.Rows]:
    columns = [column] if isinstance(column, str) else list(column)
    listed = rows if isinstance(rows, list | tuple) else [rows]
    paths = [os.path.abspath(path) for path in listed if isinstance(path, str | os.PathLike)]
    if paths and len(paths) == len(listed):
        yield _native.Rows(paths, True, columns, encoding, sheet, PROGRAMS)
        return
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        if hasattr(rows, "to_json"):
            rows.to_json(file, orient="records", lines=True, double_precision=15, date_format="iso")
        else:
            file.writelines(_to_json(row) + "\n" for row in cast(Iterable[object], rows))
        file.flush()
        yield _native.Rows([file.name], False, columns, "", "", PROGRAMS)


class Engine:
    """A loaded model. Threads may share it, and their work then shares its passes."""

    def __init__(self, native: _native.Engine) -> None:
        self._loaded = native
        self._process = os.getpid()
        self.info = native.info()

    @classmethod
    def from_pretrained(
        cls,
        model: FilePath | None = None,
        *,
        profile: FilePath | None = None,
        transcriber: Callable[[bytes], str] | None = None,
        **options: object,
    ) -> "Engine":
        """Loads a folder, a GGUF file or a model on the hub: by default the profile's, or Sayso's.

        `transcriber` turns a WAV file's bytes into text, for a model that does not hear. The
        options are the command line's, such as `threads=4` or `memory="1GiB"`.
        """
        named = _as_text({"model": model, "profile": profile, **options})
        return cls(interruptibly(_native.Engine, named, PROGRAMS, transcriber))

    @property
    def _native(self) -> _native.Engine:
        if os.getpid() != self._process:  # its threads stayed behind, so a call would never return
            raise errors.Unavailable("an engine does not survive a fork; load one in each process")
        return self._loaded

    def decide(
        self,
        state: Content,
        questions: Questions,
        *,
        attachments: Iterable[Attachment] = (),
        **fields: object,
    ) -> Reply:
        """The fields are a request's, such as `instructions` or `scoring`."""
        _check_many("attachments", attachments)
        body = _body(questions, fields, state=state)
        files = [_named(attachment) for attachment in attachments]
        return Reply(json.loads(interruptibly(self._native.decide, body, files)))

    @overload
    def decide_many(
        self,
        states: Iterable[Content],
        questions: Questions,
        *,
        return_errors: Literal[False] = False,
        **fields: object,
    ) -> list[Reply]: ...

    @overload
    def decide_many(
        self,
        states: Iterable[Content],
        questions: Questions,
        *,
        return_errors: Literal[True],
        **fields: object,
    ) -> list[Reply | errors.Error]: ...

    def decide_many(
        self,
        states: Iterable[Content],
        questions: Questions,
        *,
        return_errors: bool = False,
        **fields: object,
    ) -> Sequence[Reply | errors.Error]:
        """Gives each state the bits that `decide` would, in fewer passes.

        A state that is refused raises, or with `return_errors` has its error in its place.
        """
        _check_many("states", states)
        body = _body(questions, fields)
        results: list[Reply | errors.Error] = []
        encoded = map(_encode_state, states)
        while some := list(itertools.islice(encoded, STATES_AT_ONCE)):
            answered = interruptibly(self._native.decide_many, body, [text for text, _ in some])
            for result, (_, problem) in zip(json.loads(answered), some, strict=True):
                if "error" not in result:
                    results.append(Reply(result))
                    continue
                message = problem or result["error"]["message"]
                result["error"]["message"] = f"row {len(results)}: {message}"
                results.append(error := errors.from_json(result["error"]))
                if not return_errors:
                    raise error
        return results

    def read(
        self, prompts: Sequence[Sequence[int]], candidates: Sequence[int]
    ) -> list[list[float]]:
        """For each prompt of token ids, the logits of the candidates as its next token."""
        return interruptibly(self._native.read, prompts, candidates)

    def evaluate(
        self,
        rows: Rows,
        questions: Questions,
        *,
        column: str | Sequence[str] = (),
        encoding: str = "",
        sheet: str = "",
        **fields: object,
    ) -> dict[str, Any]:
        """Accuracy and calibration on labelled rows: the report of `sayso eval --json`."""
        with _in_files(rows, column, encoding, sheet) as files:
            report = interruptibly(self._native.evaluate, _body(questions, fields), files)
        return dict(json.loads(report))


def fit(
    rows: Rows,
    questions: Questions,
    output: FilePath,
    *,
    instructions: Content | None = None,
    max_error: float | None = None,
    overwrite: bool = False,
    column: str | Sequence[str] = (),
    encoding: str = "",
    sheet: str = "",
    **options: object,
) -> dict[str, Any]:
    """Writes a profile to `output`, and returns the summary of `sayso fit --json`.

    The options are the command line's, such as `model="none"` or `encoder`.
    """
    named = _as_text({"max_error": max_error, "overwrite": overwrite, **options})
    body = _body(questions, {"instructions": instructions})
    with _in_files(rows, column, encoding, sheet) as files:
        return dict(json.loads(interruptibly(_native.fit, body, files, Path(output), named)))


# Over HTTP an unknown field is passed over. Here it is a slip of the pen.
_FIELDS = set(
    """instructions scoring style layout examples orders prior temperature shortlist focus
    label_mass diagnostics samples auto_max auto_threshold seed chunk_rows chunk_prompt""".split()
)


def _body(questions: Questions, fields: Mapping[str, object], **state: Content) -> str:
    if unknown := fields.keys() - _FIELDS:
        raise TypeError(
            f"a request has no field {min(unknown)}; it has {', '.join(sorted(_FIELDS))}"
        )
    return _to_json({**state, "questions": questions, **fields})
