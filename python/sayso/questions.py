from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Content = str | Mapping[str, Any] | Sequence[Any]
"""Text, or anything that is a JSON object or array."""
Options = Mapping[str, Content | None] | Sequence[str]
"""Names, or names with their meanings."""


@dataclass(frozen=True)
class Noul:
    """Yes or no. The criteria may say what "true" and "false" mean."""

    instructions: Content
    criteria: Mapping[str, Content] | None = None


@dataclass(frozen=True)
class Choice:
    """One of the options."""

    instructions: Content
    criteria: Options


@dataclass(frozen=True)
class Score:
    """A level of a scale, whose levels are listed lowest first."""

    instructions: Content
    criteria: Sequence[Content]


@dataclass(frozen=True)
class Independent:
    """Yes or no for each option on its own."""

    instructions: Content
    criteria: Options


Questions = Mapping[str, Noul | Choice | Score | Independent | Mapping[str, Any]]
"""By id. A plain mapping is a question as the HTTP API takes it."""

_TYPES = {Noul: "noul", Choice: "choice", Score: "score", Independent: "independent"}


def plain(value: object) -> object:
    """What json.dumps is to write for a value that it does not know."""
    if isinstance(value, Noul | Choice | Score | Independent):
        criteria: object = value.criteria
        if isinstance(value, Choice | Independent) and not isinstance(criteria, Mapping | str):
            criteria = dict.fromkeys(value.criteria)
        kind = next(name for base, name in _TYPES.items() if isinstance(value, base))
        return {"type": kind, "instructions": value.instructions, "criteria": criteria}
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")
