"""One exception for each of the engine's error codes."""

from typing import Any


class Error(Exception):
    """The base of all that Sayso raises."""


class InvalidRequest(Error, ValueError):
    """A state, a question, a file or an option is wrong."""

    location: tuple[str, ...] = ()
    """The way from the request to the field, if one field is at fault."""


class TooManyTokens(InvalidRequest):
    count: int = 0
    limit: int = 0


class NotFound(Error, FileNotFoundError):
    """There is no such model."""


class BadModel(Error):
    """The model's files are damaged, or use something that Sayso does not implement."""


class Unavailable(Error):
    """The request needs something that this engine has not got, such as sight or a working GPU."""


class InputOutputError(Error, OSError):
    """The disk or the network failed."""


class Cancelled(Error):
    pass


# In the order of ErrorCode.
_BY_CODE: list[type[Error]] = [
    InvalidRequest,
    InvalidRequest,
    TooManyTokens,
    NotFound,
    BadModel,
    Unavailable,
    InputOutputError,
    Cancelled,
    Unavailable,
]


def from_json(described: dict[str, Any]) -> Error:
    error: Error = _BY_CODE[described.pop("code")](described.pop("message"))
    for name, value in described.items():
        setattr(error, name, tuple(value) if name == "location" else value)
    return error
