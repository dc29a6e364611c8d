"""Regular expressions."""

from functools import partial
from itertools import islice

from evsim.sqlpp.functions.registry import function
from evsim.sqlpp.patterns import search, spans
from evsim.sqlpp.run import Run, check_characters
from evsim.sqlpp.values import INT64, from_utf8, utf8


def _names(endings: str) -> str:
    return " ".join(f"REGEXP_{ending} REGEX_{ending}" for ending in endings.split())


@function(_names("CONTAINS") + " CONTAINS_REGEXP CONTAINS_REGEX", "string string", run=True)
def contains(run: Run, text: str, pattern: str) -> bool:
    return search(run, text, pattern) is not None


@function(_names("LIKE"), "string string", run=True)
def like(run: Run, text: str, pattern: str) -> bool:
    return contains(run, text, f"^{pattern}$")


def _position(origin: int, run: Run, text: str, pattern: str) -> int:
    found = search(run, text, pattern)
    return found[0] + origin if found else -1


function(_names("POSITION POS POSITION0 POS0"), "string string", run=True)(partial(_position, 0))
function(_names("POSITION1 POS1"), "string string", run=True)(partial(_position, 1))


@function(_names("MATCHES"), "string string", run=True)
def matches(run: Run, text: str, pattern: str) -> list[str]:
    raw = utf8(text)
    return [from_utf8(raw[start:end]) for start, end in spans(run, raw, pattern)]


def _around(raw: bytes, cuts: list[tuple[int, int]]) -> list[str]:
    edges = [0, *(edge for cut in cuts for edge in cut), len(raw)]
    return [from_utf8(raw[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]


@function(_names("SPLIT"), "string string", run=True)
def split(run: Run, text: str, pattern: str) -> list[str]:
    raw = utf8(text)
    cuts = list(spans(run, raw, pattern))
    inner = [(start, end) for start, end in cuts if end > 0 and start < len(raw)]
    return _around(raw, inner) if cuts else []


@function(_names("REPLACE"), "string string string whole?", run=True)
def replace(run: Run, text: str, pattern: str, new: str, most: int = -1) -> str:
    raw = utf8(text)
    cuts = list(islice(spans(run, raw, pattern), most if 0 <= most < INT64 else None))
    check_characters(len(cuts) * len(new))
    return new.join(_around(raw, cuts))
