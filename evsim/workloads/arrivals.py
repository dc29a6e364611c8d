"""When a workload's writes fall due."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import time
from itertools import count
from math import cos, tau
from random import Random

from evsim.clock import SECOND, Duration, duration_ns, interval_ns
from evsim.clock.units import MICROSECOND
from evsim.errors import InvalidArgumentException
from evsim.quantities import whole
from evsim.workloads.distributions import Distribution
from evsim.workloads.numbers import share

_DAY_NS = 86_400 * SECOND


@dataclass(frozen=True, repr=False)
class Arrivals:
    """`instants(start_ns, random)` never goes backwards. Each call starts afresh."""

    description: str
    instants: Callable[[int, Random], Iterator[int]]

    def __repr__(self) -> str:
        return self.description


def poisson(mean_gap: Duration) -> Arrivals:
    """Independent writes, as from many clients: on average one every `mean_gap`."""
    gap_ns = interval_ns(mean_gap)
    return Arrivals(f"poisson({mean_gap!r})", lambda start, random: _poisson(start, gap_ns, random))


def daily(mean_gap: Duration, *, peak: str | time = "14:00", swing: float = 0.8) -> Arrivals:
    """Poisson writes whose rate follows the day, as a sine wave.

    At `peak` (UTC) the rate is 1 + `swing` times the mean; twelve hours later, 1 - `swing` times.
    """
    gap_ns, peak_ns, height = interval_ns(mean_gap), _time_of_day_ns(peak), share("swing", swing)

    def instants(start_ns: int, random: Random) -> Iterator[int]:
        # Draw at the peak's rate, and keep each in proportion to the rate at its own time.
        for time_ns in _poisson(start_ns, gap_ns / (1 + height), random):
            phase = (time_ns - peak_ns) % _DAY_NS / _DAY_NS
            if random.random() * (1 + height) < 1 + height * cos(tau * phase):
                yield time_ns

    return Arrivals(f"daily({mean_gap!r}, peak={peak!r}, swing={swing!r})", instants)


def bursts(size: int, every: Duration, *, lasting: Duration = 0) -> Arrivals:
    """`size` writes at each interval: at one instant, or spread evenly over `lasting`."""
    size, every_ns, span_ns = whole("size", size, 1), interval_ns(every), duration_ns(lasting)
    if span_ns > every_ns:
        raise InvalidArgumentException(
            f"A burst lasting {lasting!r} would run into the next, {every!r} later. Shorten it."
        )

    def instants(start_ns: int, _: Random) -> Iterator[int]:
        for first_ns in count(start_ns + every_ns, every_ns):
            for number in range(size):
                yield first_ns + span_ns * number // size // MICROSECOND * MICROSECOND

    return Arrivals(f"bursts({size}, {every!r}, lasting={lasting!r})", instants)


def with_gaps(gaps: Distribution) -> Arrivals:
    def instants(time_ns: int, random: Random) -> Iterator[int]:
        while True:
            time_ns += interval_ns(gaps(random))  # type: ignore[arg-type]
            yield time_ns

    return Arrivals("random gaps", instants)


def _poisson(start_ns: int, gap_ns: float, random: Random) -> Iterator[int]:
    gap_us, elapsed_us = gap_ns / MICROSECOND, 0.0
    while True:
        elapsed_us += random.expovariate(1) * gap_us
        yield start_ns + round(elapsed_us) * MICROSECOND


def _time_of_day_ns(moment: str | time) -> int:
    try:
        parsed = moment if isinstance(moment, time) else time.fromisoformat(moment.zfill(5))
    except (ValueError, AttributeError, TypeError):
        raise InvalidArgumentException(
            f'peak is a time of day, such as "14:00", not {moment!r:.80}.'
        ) from None
    offset = parsed.utcoffset()
    ahead_s = round(offset.total_seconds()) if offset else 0
    return (parsed.hour * 3600 + parsed.minute * 60 + parsed.second - ahead_s) * SECOND
