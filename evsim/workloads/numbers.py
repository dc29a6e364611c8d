"""Checks on the numbers that shape a workload."""

from math import inf
from numbers import Real

from evsim.errors import InvalidArgumentException


def share(name: str, number: object) -> float:
    if not isinstance(number, Real) or not 0 <= float(number) <= 1:
        raise InvalidArgumentException(f"{name} is a number from 0 to 1, not {number!r:.80}.")
    return float(number)


def weights(name: str, numbers: list[float]) -> list[float]:
    if not all(isinstance(n, Real) and 0 <= n < inf for n in numbers) or not any(numbers):
        raise InvalidArgumentException(
            f"{name} are numbers from 0 up, and not all 0: not {numbers!r:.80}."
        )
    return [float(number) for number in numbers]
