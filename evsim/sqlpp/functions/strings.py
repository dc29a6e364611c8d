"""Strings. Lengths and positions count UTF-8 bytes, or characters in the MB_ functions."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote_plus, unquote_plus
from uuid import UUID

from evsim.sqlpp import patterns
from evsim.sqlpp.functions.registry import function
from evsim.sqlpp.run import Run, check_characters, check_elements
from evsim.sqlpp.values import MISSING, Value, from_utf8, is_valued, utf8, whole

_BLANKS = " \t\n\f\r"


def _in_bytes(apply: Callable[..., Any], *arguments: Any) -> Any:
    result = apply(*(utf8(a) if type(a) is str else a for a in arguments))
    return from_utf8(result) if type(result) is bytes else result


def _substring(origin: int, text: Any, start: int, length: int | None = None) -> Any:
    start = start + len(text) if start < 0 else max(start - origin, 0)
    if not 0 <= start < len(text) or (length is not None and length < 0):
        return None
    return text[start:][:length]


def _position(origin: int, text: Any, part: Any) -> Any:
    return text.find(part) + origin


def _pad(left: bool, text: Any, length: int, filler: Any = None) -> Any:
    if filler is None:
        filler = " " if type(text) is str else b" "
    if length < 0 or not filler:
        return None
    check_characters(length)
    gap = max(length - len(text), 0)
    padding = (filler * (gap // len(filler) + 1))[:gap]
    return padding + text[:length] if left else text[:length] + padding


_MEASURED: list[tuple[str, str, Callable[..., Any]]] = [
    ("LENGTH", "string", len),
    ("SUBSTR SUBSTR0", "string whole whole?", partial(_substring, 0)),
    ("SUBSTR1", "string whole whole?", partial(_substring, 1)),
    ("POSITION POS POSITION0 POS0", "string string", partial(_position, 0)),
    ("POSITION1 POS1", "string string", partial(_position, 1)),
    ("LPAD", "string whole string?", partial(_pad, True)),
    ("RPAD", "string whole string?", partial(_pad, False)),
]
for _names, _kinds, _apply in _MEASURED:
    function(_names, _kinds)(partial(_in_bytes, _apply))
    function(" ".join(f"MB_{name}" for name in _names.split()), _kinds)(_apply)

function("CONTAINS", "string string")(lambda text, part: part in text)
function("REVERSE", "string")(lambda text: text[::-1])
function("CONCAT", "string string+")(lambda *texts: "".join(texts))
function("TRIM", "string string?")(lambda text, cut=_BLANKS: text.strip(_once(cut)))
function("LTRIM", "string string?")(lambda text, cut=_BLANKS: text.lstrip(_once(cut)))
function("RTRIM", "string string?")(lambda text, cut=_BLANKS: text.rstrip(_once(cut)))
function("URLENCODE URL_ENCODE", "string")(lambda text: quote_plus(utf8(text)))


def _once(characters: str) -> str:
    return "".join(set(characters))


def _recase(change: Callable[[str], str], text: str) -> str:
    """The server maps one character to one, whatever stands beside it: ß has no capital."""
    if text.isascii():
        return change(text)
    changed = {c: "i" if change(c) == "i\u0307" else change(c) for c in set(text)}
    return text.translate({ord(old): new for old, new in changed.items() if len(new) == 1})


lower = function("LOWER", "string")(partial(_recase, str.lower))
upper = function("UPPER", "string")(partial(_recase, str.upper))


@function("TITLE INITCAP", "string")
def title(text: str) -> str:
    return re.sub(r"\b\w", lambda initial: upper(initial[0]), lower(text))


@function("REPEAT", "string whole")
def repeat(text: str, times: int) -> str | None:
    check_characters(len(text) * times)
    return None if times < 0 else text and text * times


@function("SUFFIXES", "string")
def suffixes(text: str) -> list[str]:
    check_characters(len(text) ** 2 // 2)
    return [text[start:] for start in range(len(text))]


@function("CONCAT2", "string valued+")
def join(separator: str, *parts: Value) -> Value:
    texts = [text for part in parts for text in (part if type(part) is list else [part])]
    if any(type(text) is not str for text in texts):
        return MISSING if MISSING in texts else None
    check_characters(len(separator) * len(texts))
    return separator.join(texts)


@function("REPLACE", "string string string whole?")
def replace(text: str, old: str, new: str, most: int = -1) -> str:
    count = text.count(old) if most < 0 else min(most, text.count(old))
    check_characters(count * len(new))
    return text.replace(old, new, count)


@function("SPLIT", "string string?")
def split(text: str, separator: str | None = None) -> list[str]:
    if separator == "":
        check_elements(len(text))
        return list(text)
    return text.split(separator)


@function("URLDECODE URL_DECODE", "string")
def url_decode(text: str) -> str | None:
    return None if re.search("%(?![0-9A-Fa-f]{2})", text) else unquote_plus(text)


@function("UUID", run=True, volatile=True)
def uuid(run: Run) -> str:
    return str(UUID(int=run.catalogue.random.getrandbits(128), version=4))


@function("MASK", "string object?", run=True)
def mask(run: Run, text: str, options: Value = None) -> str | None:
    """Lay a mask over the text: a hole shows a character, and an injected one covers none."""
    settings = {"mask": "********", "hole": " ", "inject": "", "anchor": "start"}
    settings |= {name: value for name, value in (options or {}).items() if is_valued(value)}
    cover, hole, inject, anchor = (settings[n] for n in ("mask", "hole", "inject", "anchor"))
    if any(type(setting) is not str for setting in (cover, hole, inject)):
        return None
    run.spend(len(cover))
    start = whole(anchor)
    backwards = anchor == "end" or (start or 0) < 0
    if type(anchor) is str and anchor not in ("start", "end"):
        found = patterns.search(run, text, anchor)
        if found is None:
            return text
        start = len(from_utf8(utf8(text)[: found[0]]))
    start = abs(start or 0)
    if start > len(text):
        return text
    if backwards:
        text, cover = text[::-1], cover[::-1]
    whole_source = settings.get("length") == "source"
    shown = [text[:start]]
    for character in cover:
        if character == inject:
            shown.append(character)
            continue
        if whole_source and start >= len(text):
            break
        shown.append((text[start : start + 1] or hole) if character == hole else character)
        start += 1
    masked = "".join(shown) + (text[start:] if whole_source else "")
    return masked[::-1] if backwards else masked
