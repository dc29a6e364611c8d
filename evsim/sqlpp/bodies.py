"""Decoding the bodies that a scan reads: many at once, and only the members that it uses."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any, TypedDict

import msgspec

from evsim.data.document import Document
from evsim.data.values import decode
from evsim.sqlpp.values import Value

Members = frozenset[str] | None  # None asks for whole values.
BATCH = 128
_BATCH_CHARACTERS = 1_000_000
_FEW = 8


def with_values(documents: Iterable[Document], names: Members) -> Iterable[tuple[Document, Value]]:
    return chain.from_iterable(batches(documents, names))


def batches(
    documents: Iterable[Document], names: Members
) -> Iterator[Iterable[tuple[Document, Value]]]:
    """They start small, in case few are wanted."""
    remaining, size = iter(documents), _FEW
    while batch := list(islice(remaining, size)):
        bodies: list[Any] = [document.body for document in batch]
        values = map(decode, bodies)
        if len(batch) > _FEW and sum(map(len, bodies)) < _BATCH_CHARACTERS:
            # If one is binary, no object, or otherwise unusual, each is read in its turn.
            with suppress(TypeError, ValueError, RecursionError, msgspec.DecodeError):
                values = _decoder(names).decode(f"[{','.join(bodies)}]")
        yield zip(batch, values, strict=True)
        size = min(size * 4, BATCH)


@lru_cache(maxsize=256)
def _decoder(names: Members) -> "msgspec.json.Decoder[Any]":
    if names is None or not all(map(str.isascii, names)):  # msgspec would miss any other.
        return msgspec.json.Decoder()
    wanted = TypedDict("wanted", dict.fromkeys(names, Any), total=False)  # type: ignore[misc]
    return msgspec.json.Decoder(list[wanted])
