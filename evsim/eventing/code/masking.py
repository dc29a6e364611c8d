"""The server's view of source text, with strings and comments blanked out.

It does not recognise regular expression literals, so neither does this.
"""

import re

_HIDDEN = re.compile(
    r"""\\.?
    | '(?:\\.?|[^'\\])*+'? | "(?:\\.?|[^"\\])*+"? | `(?:\\.?|[^`\\])*+`?
    | (?P<comment> /\*(?:\\.?|[^*\\]|\*(?!/))*+(?:\*/)? | //(?:\\.?|[^\n\\])*+ )""",
    re.VERBOSE | re.DOTALL,
)


def mask(code: str) -> str:
    """A copy of the same length, in which only code is left."""
    return _HIDDEN.sub(lambda hidden: " " * len(hidden[0]), code)


def blank_comments(code: str) -> str:
    """A copy of the same length and lines, without its comments."""
    return _HIDDEN.sub(lambda m: re.sub(r"[^\n]", " ", m[0]) if m["comment"] else m[0], code)


def line_and_column(code: str, offset: int) -> tuple[int, int]:
    return code.count("\n", 0, offset) + 1, offset - code.rfind("\n", 0, offset)
