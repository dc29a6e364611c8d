"""Functions that choose among their arguments."""

import math
from collections.abc import Callable
from functools import partial

from evsim.sqlpp.functions.registry import function
from evsim.sqlpp.values import MISSING, NUMBERS, Value, collation, equals, identity, is_valued


def _first(wanted: Callable[[Value], bool], *values: Value) -> Value:
    return next(filter(wanted, values), None)


def _first_number(wanted: Callable[[float], bool], *values: Value) -> Value:
    for value in values:
        if type(value) is int or (type(value) is float and wanted(value)):
            return value
        if value is not MISSING and type(value) not in NUMBERS:
            break
    return None


def _replace_equal(replacement: Value, a: Value, b: Value) -> Value:
    same = equals(a, b)
    return replacement if same is True else a if same is False else same


for _names, _choose in {
    "IFMISSING": partial(_first, lambda value: value is not MISSING),
    "IFNULL": partial(_first, lambda value: value is not None),
    "IFMISSINGORNULL COALESCE": partial(_first, is_valued),
    "IFINF": partial(_first_number, lambda value: not math.isinf(value)),
    "IFNAN": partial(_first_number, lambda value: not math.isnan(value)),
    "IFNANORINF": partial(_first_number, math.isfinite),
}.items():
    function(_names, "any any+", shallow=True)(_choose)

for _names, _replacement in {
    "NULLIF": None,
    "MISSINGIF": MISSING,
    "NANIF": math.nan,
    "POSINFIF": math.inf,
    "NEGINFIF": -math.inf,
}.items():
    function(_names, "any any")(partial(_replace_equal, _replacement))


@function("NVL", "any any", shallow=True)
def nvl(value: Value, otherwise: Value) -> Value:
    return value if is_valued(value) else otherwise


@function("NVL2", "any any any", shallow=True)
def nvl2(tested: Value, valued: Value, otherwise: Value) -> Value:
    return valued if is_valued(tested) else otherwise


@function("GREATEST", "any any+")
def greatest(*values: Value) -> Value:
    return max(filter(is_valued, values), key=collation, default=None)


@function("LEAST", "any any+")
def least(*values: Value) -> Value:
    return min(filter(is_valued, values), key=collation, default=None)


@function("DECODE", "any any any+")
def decode(value: Value, *rest: Value) -> Value:
    key = identity(value)
    for search, result in zip(rest[::2], rest[1::2], strict=False):
        if key == identity(search):
            return result
    return rest[-1] if len(rest) % 2 else None
