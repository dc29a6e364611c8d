"""LIKE patterns and RE2 regular expressions. Neither backtracks without bound."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from evsim import limits
from evsim.errors import QueryError, QueryLimitError
from evsim.sqlpp.run import Run
from evsim.sqlpp.values import utf8

_COMPARISONS_PER_STEP = 64
_STEPS_PER_SEARCH = 20


def like(run: Run, text: str, pattern: str, escape: str = "\\") -> bool:
    steps = len(text) * len(pattern) // _COMPARISONS_PER_STEP
    if steps or pattern not in run.memo:
        run.spend(steps + _first_use(run, pattern))
    return _like(pattern, escape).fullmatch(text) is not None


def like_prefix(pattern: str) -> str:
    """What every match starts with."""
    return re.split(r"[%_\\]", pattern, maxsplit=1)[0]


@lru_cache(maxsize=256)
def _like(pattern: str, escape: str) -> re.Pattern[str]:
    if len(escape) != 1:
        raise QueryError("ESCAPE takes one character.", 5010)
    pieces = [""]
    for escaped, plain in re.findall(
        f"{re.escape(escape)}([%_{re.escape(escape)}])|(.)", pattern, re.S
    ):
        if plain == "%":
            pieces.append("")
        else:
            pieces[-1] += "." if plain == "_" else re.escape(escaped or plain)
    head, *rest = pieces
    # The first place for each inner piece is as good as any, so no other is ever tried.
    inner = "".join(f"(?>.*?{piece})" for piece in rest[:-1])
    return re.compile(head + inner + (f".*{rest[-1]}" if rest else ""), re.DOTALL)


def search(run: Run, text: str, pattern: str) -> tuple[int, int] | None:
    return next(spans(run, utf8(text), pattern), None)


def spans(run: Run, raw: bytes, pattern: str) -> Iterator[tuple[int, int]]:
    """The byte positions of each match. An empty one right after another does not count."""
    compiling = _first_use(run, pattern)
    regex = _regex(pattern)
    size = regex.programsize
    run.spend((compiling and compiling + size * 4) + len(raw) * size // _COMPARISONS_PER_STEP)
    position, previous_end = 0, -1
    while position <= len(raw) and (match := regex.search(raw, position)):
        # A search may read to the end of the text before it settles on a short match.
        run.spend(_STEPS_PER_SEARCH + (len(raw) - position >> 9))
        start, end = match.span()
        if end != previous_end:
            yield start, end
        position = previous_end = end
        if start == end:
            position += 1
            while position < len(raw) and raw[position] & 0xC0 == 0x80:
                position += 1


@lru_cache(maxsize=256)
def _regex(pattern: str) -> Any:
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    try:
        return re2.compile(utf8(pattern), options)
    except re2.error as error:
        reason = error.args[0]
        reason = reason.decode(errors="replace") if isinstance(reason, bytes) else reason
        raise QueryError(f"This is not an RE2 regular expression: {reason}.", 5010) from None


def _first_use(run: Run, pattern: str) -> int:
    """The steps that compiling costs."""
    if pattern in run.memo:
        return 0
    if len(pattern) > limits.QUERY_PATTERN_CHARACTERS:
        raise QueryLimitError(
            f"A pattern may have {limits.QUERY_PATTERN_CHARACTERS:,} characters at most.", 5010
        )
    run.memo[pattern] = None
    return 100 + 10 * len(pattern)
