"""One row of a life."""

from typing import NamedTuple

from evsim.clock import format_duration


class Step(NamedTuple):
    time_ns: int
    keyspace: str
    key: str
    event: str
    by: str = ""
    detail: str = ""
    function: str | None = None  # Set if it happened to a Function, and not to a document.
    timer: str | None = None  # "callback:reference"
    coming: bool = False


def timer_name(identity: str) -> str:
    callback, _, reference = identity.partition(":")
    return f"{callback} ({reference:.80})"


def span(from_ns: int, to_ns: int) -> str:
    """To the millisecond."""
    return format_duration(round(abs(to_ns - from_ns), -6))
