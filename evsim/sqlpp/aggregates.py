"""The aggregate functions, each over the list of its argument's values."""

import math
from collections.abc import Callable
from functools import partial

from evsim.sqlpp.values import MISSING, NUMBERS, Value, collation, double, is_valued, number


def _numbers(values: list[Value]) -> list[Value]:
    return [value for value in values if type(value) in NUMBERS]


def total(values: list[Value]) -> Value:
    numbers = _numbers(values)
    if all(type(value) is int for value in numbers):
        return number(sum(numbers)) if numbers else None
    # Not sum(), whose rounding depends on the version of Python.
    result = 0.0
    for value in numbers:
        result += double(value)
    return number(result)


def _mean(values: list[Value]) -> Value:
    numbers = _numbers(values)
    return number(total(numbers) / len(numbers)) if numbers else None


def _median(values: list[Value]) -> Value:
    numbers = sorted(_numbers(values), key=collation)
    middle = numbers[(len(numbers) - 1) // 2 : len(numbers) // 2 + 1]
    return middle[0] if len(middle) == 1 else _mean(middle)


def _variance(lost: int, of_one: Value, values: list[Value]) -> Value:
    numbers = list(map(double, _numbers(values)))
    if len(numbers) < 2:
        return of_one if numbers else None
    mean = _mean(numbers)
    return number(total([(n - mean) * (n - mean) for n in numbers]) / (len(numbers) - lost))


def _deviation(lost: int, of_one: Value, values: list[Value]) -> Value:
    variance = _variance(lost, of_one, values)
    return variance and number(math.sqrt(variance))


AGGREGATES: dict[str, Callable[[list[Value]], Value]] = {
    "COUNT": lambda values: sum(map(is_valued, values)),
    "COUNTN": lambda values: len(_numbers(values)),
    "MIN": lambda values: min(filter(is_valued, values), key=collation, default=None),
    "MAX": lambda values: max(filter(is_valued, values), key=collation, default=None),
    "SUM": total,
    "AVG": _mean,
    "MEAN": _mean,
    "MEDIAN": _median,
    "ARRAY_AGG": lambda values: (
        sorted((v for v in values if v is not MISSING), key=collation) or None
    ),
    "VARIANCE": partial(_variance, 1, 0),
    "VAR_SAMP": partial(_variance, 1, None),
    "VARIANCE_SAMP": partial(_variance, 1, None),
    "VAR_POP": partial(_variance, 0, 0),
    "VARIANCE_POP": partial(_variance, 0, 0),
    "STDDEV": partial(_deviation, 1, 0),
    "STDDEV_SAMP": partial(_deviation, 1, None),
    "STDDEV_POP": partial(_deviation, 0, 0),
}

# The functions that need OVER, with their fewest and most arguments.
WINDOW_FUNCTIONS = {
    **dict.fromkeys(("ROW_NUMBER", "RANK", "DENSE_RANK", "PERCENT_RANK", "CUME_DIST"), (0, 0)),
    **dict.fromkeys(("NTILE", "RATIO_TO_REPORT", "FIRST_VALUE", "LAST_VALUE"), (1, 1)),
    "LAG": (1, 3),
    "LEAD": (1, 3),
    "NTH_VALUE": (2, 2),
}
