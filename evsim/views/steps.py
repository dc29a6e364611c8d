"""Counts that hold until they next change."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]


class Steps(NamedTuple):
    """Times are nanoseconds, and rise strictly. Before the first, the count is 0."""

    times: Numbers
    values: Numbers

    def at(self, times: Numbers) -> Numbers:
        return np.append(0, self.values)[self.times.searchsorted(times, "right")]

    def between(self, start_ns: int, end_ns: int) -> "Steps":
        """The part in a range, with a point at each end."""
        inside = slice(
            self.times.searchsorted(start_ns, "right"), self.times.searchsorted(end_ns, "left")
        )
        first, last = self.at(np.array([start_ns, end_ns]))
        return Steps(
            np.concatenate([[start_ns], self.times[inside], [end_ns]]),
            np.concatenate([[first], self.values[inside], [last]]),
        )

    def thinned(self, bins: int) -> "Steps":
        """Keep the first, lowest, highest and last point of each equal stretch of time."""
        times, values = self
        if len(times) <= 4 * bins:
            return self
        width_ns = (times[-1] - times[0]) // bins + 1
        firsts = np.unique(times.searchsorted(times[0] + width_ns * np.arange(bins)))
        firsts = firsts[firsts < len(times)]
        sizes = np.diff(firsts, append=len(times))
        kept = [firsts, firsts + sizes - 1]
        for extreme in (np.minimum, np.maximum):
            hits = np.flatnonzero(values == extreme.reduceat(values, firsts).repeat(sizes))
            kept.append(hits[hits.searchsorted(firsts)])
        rows = np.unique(np.concatenate(kept))
        return Steps(times[rows], values[rows])

    def peak(self) -> int:
        return int(self.values.max(initial=0))


def steps(times: Numbers, values: Numbers) -> Steps:
    """From readings in order of time: keep the last of each instant, if it is a change."""
    last = np.diff(times, append=-1) != 0
    times, values = times[last], values[last]
    changed = np.diff(values, prepend=0) != 0
    return Steps(times[changed], values[changed])


def total(parts: Iterable[Steps]) -> Steps:
    parts = [part for part in parts if len(part.times)]
    if len(parts) < 2:
        return parts[0] if parts else Steps(np.zeros(0, np.int64), np.zeros(0, np.int64))
    times = np.concatenate([part.times for part in parts])
    changes = np.concatenate([np.diff(part.values, prepend=0) for part in parts])
    order = times.argsort(kind="stable")
    return steps(times[order], changes[order].cumsum())
