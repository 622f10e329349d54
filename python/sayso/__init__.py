"""Typed decisions, read from a language model's logits."""

from ._native import Info
from ._native import version as __version__
from .engine import Engine, fit
from .errors import (
    BadModel,
    Cancelled,
    Error,
    InputOutputError,
    InvalidRequest,
    NotFound,
    TooManyTokens,
    Unavailable,
)
from .questions import Choice, Independent, Noul, Score
from .replies import Answer, Reply

__all__ = [
    "Answer",
    "BadModel",
    "Cancelled",
    "Choice",
    "Engine",
    "Error",
    "Independent",
    "Info",
    "InputOutputError",
    "InvalidRequest",
    "NotFound",
    "Noul",
    "Reply",
    "Score",
    "TooManyTokens",
    "Unavailable",
    "__version__",
    "fit",
]
