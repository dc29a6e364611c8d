"""SQL++ values: JSON as Python has it, bytes for binary, and MISSING. None is changed in place."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from typing import Any, Final

from evsim.data.values import decode, encode, from_bytes

Value = Any


class _Missing:
    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "MISSING"


MISSING: Final[Value] = _Missing()
INT64: Final = 2**63
NUMBERS: Final = (int, float)  # Test with `type(x) in NUMBERS`, because a bool is an int.
CONTAINERS: Final = (list, dict)

_SURELY_EXACT = 2**53
_RANKS = {_Missing: 0, type(None): 1, bool: 2, int: 3, float: 3, str: 4, list: 5, dict: 6, bytes: 7}
_TYPE_NAMES = ["missing", "null", "boolean", "number", "string", "array", "object", "binary"]
_EXPONENT = re.compile(r"e[-+]?\d+(?:[,\]}]|$)")


def type_name(value: Value) -> str:
    return _TYPE_NAMES[_RANKS[type(value)]]


def is_valued(value: Value) -> bool:
    return value is not None and value is not MISSING


def truth(value: Value) -> bool:
    return value is True or (bool(value) and (type(value) is not float or value == value))


def unknown(*values: Value) -> Value:
    """The default rule's answer for operands that cannot be used."""
    return MISSING if MISSING in values else None


def number(value: int | float) -> int | float:
    """An int64 where the value is one, else a double."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and -INT64 <= value < INT64 else value
    return value if -INT64 <= value < INT64 else double(value)


def double(value: int | float) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def whole(value: Value) -> int | None:
    if type(value) is int:
        return value
    return int(value) if type(value) is float and value.is_integer() else None


def collation(value: Value) -> tuple[Any, ...]:
    """A key that sorts as SQL++ does, and is equal for values that are not distinct."""
    rank = _RANKS[type(value)]
    if rank == 5:
        return 5, *map(collation, value)
    if rank == 6:
        return 6, len(value), *[(name, collation(value[name])) for name in sorted(value)]
    return (rank, value) if rank > 1 and value == value else (rank,)


def identity(value: Value) -> Hashable:
    """A key for DISTINCT and GROUP BY: quicker than `collation`, but without its order."""
    kind = type(value)
    return value if kind is str or (kind in NUMBERS and value == value) else collation(value)


def distinct(values: Iterable[Value]) -> list[Value]:
    seen: dict[Hashable, Value] = {}
    for value in values:
        seen.setdefault(identity(value), value)
    return list(seen.values())


def equals(a: Value, b: Value) -> Value:
    """True, False, or an unknown."""
    kind, other = type(a), type(b)
    if kind is other and kind is str:
        return a == b
    if a is MISSING or b is MISSING:
        return MISSING
    if a is None or b is None:
        return None
    if kind is not other:
        return kind in NUMBERS and other in NUMBERS and a == b
    if kind not in CONTAINERS:
        return a == b
    if len(a) != len(b) or (kind is dict and a.keys() != b.keys()):
        return False
    verdict = True
    for step in a if kind is dict else range(len(a)):
        same = equals(a[step], b[step])
        if same is False:
            return False
        if same is not True and verdict is not MISSING:
            verdict = same
    return verdict


def compare(a: Value, b: Value) -> Value:
    """Negative, zero, positive, or an unknown."""
    left, right = _RANKS[type(a)], _RANKS[type(b)]
    if left < 2 or right < 2:
        return unknown(a, b)
    if left != right:
        return left - right
    if left == 5:
        for x, y in zip(a, b, strict=False):
            if (order := compare(x, y)) != 0:
                return order
        return len(a) - len(b)
    if left == 6:
        if len(a) != len(b):
            return len(a) - len(b)
        for x, y in zip(sorted(a), sorted(b), strict=True):
            if (order := compare(x, y) or compare(a[x], b[y])) != 0:
                return order
        return 0
    if a != a or b != b:
        return (a == a) - (b == b)
    return (a > b) - (a < b)


def members(container: Value) -> list[tuple[Any, Value]]:
    """Positions and elements, or sorted names and their values."""
    if type(container) is list:
        return list(enumerate(container))
    return sorted(container.items()) if type(container) is dict else []


def descendants(container: Value) -> Iterator[tuple[Any, Value]]:
    """`members`, each followed by its own."""
    waiting = members(container)[::-1]
    while waiting:
        member = waiting.pop()
        yield member
        if type(member[1]) in CONTAINERS:
            waiting += members(member[1])[::-1]


def field(value: Value, name: str, caseless: bool = False) -> Value:
    if type(value) is not dict:
        return MISSING
    return value.get(spelling(value, name) if caseless else name, MISSING)


def spelling(value: dict[str, Value], name: str) -> str:
    """The name as this object has it, ignoring case."""
    if name in value:
        return name
    return min((other for other in value if other.lower() == name.lower()), default=name)


def export_rows(rows: list[Value]) -> list[Any]:
    return rows if {*map(type, rows)} == {str} else list(map(export, rows))


def export(value: Value) -> Any:
    """A copy as a client would receive it: plain JSON, with names sorted."""
    kind = type(value)
    if kind is dict:
        copy, names = {}, [*value]
        names.sort()
        for name in names:
            member = value[name]
            if type(member) is str or (type(member) is int and 0 <= member < _SURELY_EXACT):
                copy[name] = member
            else:
                copy[name] = export(member)
        return copy
    if kind is list:
        return list(map(export, value))
    if kind is str or (kind is int and 0 <= value < _SURELY_EXACT):
        return value
    if kind in NUMBERS:
        value = number(value)
        return value if math.isfinite(value) else number_text(value)
    if kind is bytes:
        return f"<binary ({len(value)} b)>"
    return None if value is MISSING else value


def number_text(value: int | float) -> str:
    value = number(value)
    if math.isfinite(value):
        return format(Decimal(repr(value)), "f")
    return "NaN" if value != value else "+Infinity" if value > 0 else "-Infinity"


def json_text(value: Value) -> str:
    """Compact JSON with names sorted and no exponents."""
    plain = export(value)
    text = str(encode(plain))
    return _spell_out(plain) if _EXPONENT.search(text) else text


def _spell_out(plain: Any) -> str:
    if type(plain) is dict:
        return "{" + ",".join([f"{encode(k)!s}:{_spell_out(v)}" for k, v in plain.items()]) + "}"
    if type(plain) is list:
        return "[" + ",".join(map(_spell_out, plain)) + "]"
    return number_text(plain) if type(plain) is float else str(encode(plain))


def parse_json(raw: bytes) -> Value:
    """The value of JSON text, or NULL if it is not JSON."""
    body = from_bytes(raw)
    return decode(body) if isinstance(body, str) else None


def utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def from_utf8(raw: bytes) -> str:
    """Positions count bytes, so a character may have been cut in two."""
    return raw.decode(errors="replace")
