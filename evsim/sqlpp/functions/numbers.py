"""Mathematics."""

import math
from collections.abc import Callable
from functools import partial
from random import Random

from evsim.sqlpp.functions.registry import function
from evsim.sqlpp.operators import DIVISION_BY_ZERO
from evsim.sqlpp.run import Run
from evsim.sqlpp.values import double, number


def _in_double(apply: Callable[..., float], *values: float) -> float:
    try:
        return number(apply(*map(double, values)))
    except OverflowError:
        return math.inf
    except ValueError:
        return -math.inf if values == (0,) else math.nan  # Only the logarithms refuse 0.


def _rounded(to_whole: Callable[[float], int], value: float, digits: int = 0) -> float:
    if type(value) is int and digits >= 0:
        return number(value)
    scale = 10.0 ** max(-308, min(digits, 308))
    scaled = double(value) * scale
    return number(to_whole(scaled) / scale) if math.isfinite(scaled) else value


def _away_from_zero(value: float) -> int:
    nearer = math.trunc(value)
    return nearer + math.trunc((value - nearer) * 2)


for _name in ("SQRT", "EXP", "SIN", "COS", "TAN", "ASIN", "ACOS", "ATAN", "DEGREES", "RADIANS"):
    function(_name, "number")(partial(_in_double, getattr(math, _name.lower())))
function("LN", "number")(partial(_in_double, math.log))
function("LOG", "number")(partial(_in_double, math.log10))
function("ATAN2", "number number")(partial(_in_double, math.atan2))
function("ABS", "number")(lambda value: number(abs(value)))
function("SIGN", "number")(lambda value: (value > 0) - (value < 0))
function("CEIL", "number")(partial(_rounded, math.ceil))
function("FLOOR", "number")(partial(_rounded, math.floor))
function("TRUNC", "number whole?")(partial(_rounded, math.trunc))
function("ROUND ROUND_EVEN", "number whole?")(partial(_rounded, round))
function("ROUND_NEAREST", "number whole?")(partial(_rounded, _away_from_zero))
function("PI")(lambda: math.pi)
function("E")(lambda: math.e)
function("NAN")(lambda: math.nan)
function("POSINF POS_INF")(lambda: math.inf)
function("NEGINF NEG_INF")(lambda: -math.inf)


def _whole_division(part: int, run: Run, a: float, b: float) -> float | None:
    if not (math.isfinite(double(a)) and math.isfinite(double(b))):
        return None
    a, b = int(a), int(b)
    if b == 0:
        run.warn(DIVISION_BY_ZERO)
        return None
    quotient = abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)
    return number((quotient, a - quotient * b)[part])


function("IDIV", "number number", run=True)(partial(_whole_division, 0))
function("IMOD", "number number", run=True)(partial(_whole_division, 1))


@function("RANDOM", "whole?", run=True, volatile=True)
def random(run: Run, seed: int | None = None) -> float:
    if seed is None:
        return run.catalogue.random.random()
    if ("RANDOM", seed) not in run.memo:
        run.spend(500)
        run.memo["RANDOM", seed] = Random(seed)
    generator: Random = run.memo["RANDOM", seed]
    return generator.random()
