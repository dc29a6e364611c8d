"""Durations drawn at random, for TTLs and for the gaps between writes."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from itertools import accumulate
from random import Random

from evsim.clock import Duration, duration_ns, interval_ns
from evsim.clock.units import MICROSECOND
from evsim.errors import InvalidArgumentException
from evsim.workloads.numbers import weights

Distribution = Callable[[Random], Duration | None]


def uniform(shortest: Duration, longest: Duration) -> Distribution:
    """Any duration between two, all equally likely."""
    low_ns, high_ns = duration_ns(shortest), interval_ns(longest)
    if low_ns > high_ns:
        raise InvalidArgumentException(
            f"Give the shorter first: uniform({longest!r}, {shortest!r})."
        )
    return lambda random: _drawn(random.uniform(low_ns, high_ns))


def exponential(mean: Duration) -> Distribution:
    """Many short durations and a few long ones."""
    mean_ns = interval_ns(mean)
    return lambda random: _drawn(random.expovariate(1) * mean_ns)


def choice(weighted: Mapping[Duration | None, float]) -> Distribution:
    """One of some durations, by weight: `{"10m": 9, "30d": 1}`. As a TTL, None is no expiry."""
    if not isinstance(weighted, Mapping):
        raise InvalidArgumentException('Give durations with their weights: {"10m": 9, "30d": 1}.')
    totals = list(accumulate(weights("The weights", list(weighted.values()))))
    spans = [None if span is None else _as_timedelta(duration_ns(span)) for span in weighted]
    return lambda random: random.choices(spans, cum_weights=totals)[0]


def _drawn(span_ns: float) -> timedelta:
    # A TTL of zero would mean "never".
    return _as_timedelta(max(span_ns, MICROSECOND))


def _as_timedelta(span_ns: float) -> timedelta:
    return timedelta(0, 0, round(span_ns / MICROSECOND))
