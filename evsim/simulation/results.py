"""What key-value operations return, shaped as in the Couchbase SDK."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import msgspec

from evsim.clock import SECOND, to_datetime
from evsim.errors import EvsimError, PathNotFoundException


class _Cast:
    """`content_as[dict]`."""

    def __init__(self, convert: Callable[[Any], Any]) -> None:
        self._convert = convert

    def __getitem__(self, kind: Callable[[Any], Any]) -> Any:
        return self._convert(kind)


class MutationResult(msgspec.Struct, gc=False):
    key: str
    cas: int

    @property
    def success(self) -> bool:
        return True


class CounterResult(MutationResult):
    content: int


class ExistsResult(msgspec.Struct):
    key: str
    exists: bool
    cas: int

    def __bool__(self) -> bool:
        return self.exists


class GetResult(msgspec.Struct):
    key: str
    value: Any
    cas: int
    expiry: int  # Unix seconds; 0 for none.

    @property
    def expiry_time(self) -> datetime | None:
        return to_datetime(self.expiry * SECOND) if self.expiry else None

    @property
    def content_as(self) -> _Cast:
        return _Cast(lambda kind: kind(self.value))


class SubdocumentResult(msgspec.Struct):
    """`values` has an entry for each spec: what it found or counted, or the error that it met."""

    key: str
    cas: int
    values: list[Any]

    def exists(self, index: int) -> bool:
        found = self.values[index]
        if isinstance(found, EvsimError) and not isinstance(found, PathNotFoundException):
            raise found
        return not isinstance(found, EvsimError)

    @property
    def content_as(self) -> _Cast:
        """`content_as[str](0)` is the first spec's value. It raises that spec's error."""
        return _Cast(lambda kind: lambda index: kind(self._value(index)))

    def _value(self, index: int) -> Any:
        if isinstance(self.values[index], EvsimError):
            raise self.values[index]
        return self.values[index]


class MultiResult(msgspec.Struct):
    results: dict[str, Any]
    exceptions: dict[str, EvsimError]

    @property
    def all_ok(self) -> bool:
        return not self.exceptions

    def __repr__(self) -> str:
        return f"<MultiResult: {len(self.results):,} ok, {len(self.exceptions):,} failed>"
