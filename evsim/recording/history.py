"""Counts over simulated time."""

from abc import ABC, abstractmethod
from bisect import bisect_right

from evsim import limits
from evsim.clock import Clock

_BINS = 2_000


class Gauge(ABC):
    """Some counts, read at the end of each instant in which they were touched."""

    fields: tuple[str, ...]
    running_totals = 0  # How many of the first fields only rise.

    def __init__(self, history: "History") -> None:
        self.history = history
        self.touched = False
        self.readings: list[int] = []  # Flat: the time, then each field, and again.
        self.capacity = limits.HISTORY_POINTS * (len(self.fields) + 1)
        self.dropped_readings = 0
        self.mark()

    @abstractmethod
    def reading(self, now_ns: int) -> tuple[int, ...]:
        """The time, then the present value of each field."""

    def mark(self) -> None:
        """Say that a count may have changed."""
        if not self.touched:
            self.touched = True
            self.history.touched.append(self)

    def series(self) -> dict[str, list[int]]:
        """Every reading up to the present, by column. Each value holds until the next."""
        readings = [*self.readings, *self.reading(self.history.clock.now_ns)]
        names = ("time", *self.fields)
        return {name: readings[column :: len(names)] for column, name in enumerate(names)}

    def is_recorded(self) -> bool:
        """Whether the last reading still holds."""
        return tuple(self.readings[-len(self.fields) :]) == self.reading(0)[1:]

    def thin(self) -> None:
        """Cut the past into equal bins and keep each one's highs, lows and last reading."""
        readings, width = self.readings, len(self.fields) + 1
        times = readings[::width]
        with_peaks = (readings[field::width] for field in range(1 + self.running_totals, width))
        columns = [column for column in with_peaks if column.count(column[0]) < len(column)]
        bin_ns = (times[-1] - times[0]) // min(_BINS, len(times) // (4 * width) + 1) + 1
        kept, start = {0}, 0
        while start < len(times):
            end = bisect_right(times, times[start] + bin_ns, start)
            kept.add(end - 1)
            for column in columns:
                values = column[start:end]
                kept.add(start + values.index(max(values)))
                kept.add(start + values.index(min(values)))
            start = end
        self.readings = []
        for row in sorted(kept):
            self.readings += readings[row * width : (row + 1) * width]
        self.dropped_readings += len(times) - len(kept)


class History:
    """Reads the touched gauges whenever the clock is about to move."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.touched: list[Gauge] = []
        clock.before_move.append(self._record)

    def _record(self, _next_ns: int) -> None:
        now_ns = self.clock.now_ns
        for gauge in self.touched:
            gauge.touched = False
            readings = gauge.readings
            readings += gauge.reading(now_ns)
            if len(readings) > gauge.capacity:
                gauge.thin()
        self.touched.clear()
