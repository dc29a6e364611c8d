"""Bitwise functions on int64."""

import operator
from collections.abc import Callable
from functools import partial, reduce

from evsim.sqlpp.functions.registry import function
from evsim.sqlpp.values import INT64, Value, whole

_ALL = 2**64 - 1


def _signed(bits: int) -> int:
    return (bits + INT64 & _ALL) - INT64


def _combine(apply: Callable[[int, int], int], *values: int) -> int:
    return _signed(reduce(apply, values))


def _mask(positions: Value) -> int | None:
    mask = 0
    for position in map(whole, positions if type(positions) is list else [positions]):
        if position is None or not 1 <= position <= 64:
            return None
        mask |= 1 << position - 1
    return mask


function("BITAND", "whole whole+")(partial(_combine, operator.and_))
function("BITOR", "whole whole+")(partial(_combine, operator.or_))
function("BITXOR", "whole whole+")(partial(_combine, operator.xor))
function("BITNOT", "whole")(lambda value: _signed(~value))


@function("BITSHIFT", "whole whole boolean?")
def shift(value: int, places: int, rotate: bool = False) -> int:
    bits = value & _ALL
    if rotate:
        return _signed(bits << places % 64 | bits >> 64 - places % 64)
    return _signed(bits << min(places, 64) if places > 0 else bits >> min(-places, 64))


@function("BITSET", "whole valued")
def set_bits(value: int, positions: Value) -> int | None:
    mask = _mask(positions)
    return None if mask is None else _signed(value | mask)


@function("BITCLEAR", "whole valued")
def clear_bits(value: int, positions: Value) -> int | None:
    mask = _mask(positions)
    return None if mask is None else _signed(value & ~mask)


@function("BITTEST ISBITSET", "whole valued boolean?")
def are_set(value: int, positions: Value, every: bool = False) -> bool | None:
    mask = _mask(positions)
    return None if mask is None else value & mask == mask if every else value & mask != 0
