from dataclasses import dataclass
from typing import Any


class Answer:
    """One question's answer. It has the members that its type has in the HTTP API."""

    type: str
    noul: float
    """P(yes), of a Noul."""
    choice: str
    score: float
    """The mean level of a Score, counted from 0."""
    confidence: float
    """Of a Choice or a Score."""
    probabilities: dict[str, float]
    """By option, or by a level's index as text."""
    legend: dict[str, Any]
    review: bool
    """With a profile that has thresholds: false only if one of those vouches for this answer."""
    review_options: dict[str, bool]

    def __init__(self, members: dict[str, Any]) -> None:
        self.__dict__ = members

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Answer) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Answer({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


@dataclass(frozen=True)
class Reply:
    json: dict[str, Any]
    """The body that POST /v1/systemone would return."""

    def __getitem__(self, question: str) -> Answer:
        return Answer(self.json["answers"][question])

    @property
    def answers(self) -> dict[str, Answer]:
        return {question: self[question] for question in self.json["answers"]}
