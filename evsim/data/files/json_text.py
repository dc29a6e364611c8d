"""JSON arrays and JSON lines, split into documents that keep their own spelling."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import count
from typing import Any, NoReturn

import msgspec

from evsim.data.files.row import Row
from evsim.errors import FileError

_SPACE = re.compile(r"[ \t\n]*")
_COMMA = re.compile(r"[ \t\n]*,[ \t\n]*")
_LINES_OF_ARRAYS = re.compile(r"\[[^\n]*\][ \t]*\n\s*[^\s,\]}]")
_HINTS = (
    ("```", "Remove the Markdown code fence."),
    ("//", "JSON has no comments: remove it."),
    ("/*", "JSON has no comments: remove it."),
    ("#", "JSON has no comments: remove it."),
    ("'", "JSON text needs double quotes."),
)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON. Write null or a number")


_decode = json.JSONDecoder(parse_constant=_refuse_constant).raw_decode
_decode_whole = msgspec.json.Decoder().decode


def json_rows(text: str, name: str, *, split_array: bool = True) -> Iterator[Row]:
    """The elements of one array, or else the values that follow one another in the text."""
    start = _skip(text, 0)
    listed = split_array and text.startswith("[", start) and not _LINES_OF_ARRAYS.match(text, start)
    if listed:
        start = _skip(text, start + 1)
    elif split_array:
        start = yield from _whole_lines(text)
    line, counted, size = 1, 0, len(text)
    more = not text.startswith("]", start) if listed else start < size
    while more:
        line += text.count("\n", counted, start)
        counted = start
        value, end = _value(text, start, name)
        yield Row(line, value, text[start:end])
        if not listed:
            start = _skip(text, end)
            more = start < size
            if more and text.find("\n", end, start) < 0 and text[start] not in "{[":
                raise _invalid(text, start, name, "expected the end of the line")
        elif comma := _COMMA.match(text, end):
            start = comma.end()
        else:
            start, more = _skip(text, end), False
    if listed:
        if not text.startswith("]", start):
            raise _invalid(text, start, name, "expected ',' or ']'")
        if (start := _skip(text, start + 1)) < size:
            raise _invalid(text, start, name, "text follows the array")


def _whole_lines(text: str) -> Generator[Row, None, int]:
    """The quick way through plain JSON lines. Returns where the general reader must take over."""
    start = 0
    for line in count(1):
        end = text.find("\n", start)
        if end < 0:
            break
        if body := text[start:end].strip(" \t"):
            try:
                value = _decode_whole(body)
            except (ValueError, RecursionError, msgspec.DecodeError):
                break
            yield Row(line, value, body)
        start = end + 1
    return _skip(text, start)


def members(text: str) -> Iterator[tuple[str, str]]:
    """The names and the values' own text, of an object that is known to be well formed."""
    position = _skip(text, 1)
    while text.startswith('"', position):
        name, end = _decode(text, position)
        start = _skip(text, text.index(":", end) + 1)
        end = _decode(text, start)[1]
        yield name, text[start:end]
        position = _skip(text, _skip(text, end) + 1) if _COMMA.match(text, end) else len(text)


def _skip(text: str, position: int) -> int:
    return _SPACE.match(text, position).end()  # type: ignore[union-attr]  # It always matches.


def _value(text: str, start: int, name: str) -> tuple[Any, int]:
    try:
        return _decode(text, start)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at")
        raise _invalid(text, error.pos, name, problem[0].lower() + problem[1:], start) from None
    except RecursionError:
        raise _invalid(text, start, name, "the document is nested too deeply") from None
    except ValueError as error:
        raise _invalid(text, start, name, str(error).partition(":")[0]) from None


def _invalid(text: str, position: int, name: str, problem: str, start: int = -1) -> FileError:
    line = text.count("\n", 0, position) + 1
    column = position - text.rfind("\n", 0, position)
    hint = next((hint for mark, hint in _HINTS if text.startswith(mark, position)), "")
    if position >= len(text):
        hint = "The file ends too early: was it cut short?"
    elif text[position] in "]}" and text[:position].rstrip().endswith(","):
        hint = "Remove the comma after the last item."
    first_line = text.count("\n", 0, start) + 1
    if start >= 0 and first_line != line:
        problem += f", in the document that starts on line {first_line}"
    return FileError(
        f"{name}, line {line}, column {column}: not valid JSON: {problem}. {hint}".strip()
    )
