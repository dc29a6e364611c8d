"""The rows of a partition that a window function sees from each row."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable

from evsim.errors import QueryError
from evsim.sqlpp import tree as t
from evsim.sqlpp.run import Row
from evsim.sqlpp.values import NUMBERS, Value, collation, double, is_valued, whole


class Partition:
    """Rows in window order. Peers are rows whose sort keys are equal."""

    def __init__(self, entries: list[tuple[list[Value], Row]], descends: bool) -> None:
        self.rows = [row for _, row in entries]
        self.starts: list[int] = []  # Of each run of peers, and then the end.
        self.peer_group: list[int] = []
        previous = None
        for position, (keys, _) in enumerate(entries):
            if (key := collation(keys)) != previous:
                previous = key
                self.starts.append(position)
            self.peer_group.append(len(self.starts) - 1)
        self.starts.append(len(entries))

        # For RANGE: the numeric keys, which lie together, signed so that they rise.
        self._keys: list[Value] = [keys[0] if keys else None for keys, _ in entries]
        self._sign = -1 if descends else 1
        numeric = [p for p, key in enumerate(self._keys) if type(key) in NUMBERS and key == key]
        self._first_number = numeric[0] if numeric else 0
        self._numbers = [self._sign * self._keys[position] for position in numeric]

    def peers(self, position: int) -> range:
        group = self.peer_group[position]
        return range(self.starts[group], self.starts[group + 1])

    def frame(
        self, frame: t.Frame, offsets: list[Callable[[Row], Value]], position: int
    ) -> list[range]:
        """The frame, in up to three pieces because of EXCLUDE."""
        row = self.rows[position]
        start = self._edge(frame.unit, frame.start, offsets[0](row), position, 0)
        stop = self._edge(frame.unit, frame.end, offsets[1](row), position, 1)
        if start is None or stop is None or start >= stop:
            return []
        if frame.exclusion in (None, "EXCLUDE NO OTHERS"):
            return [range(start, stop)]
        current = range(position, position + 1)
        gap = current if frame.exclusion == "EXCLUDE CURRENT ROW" else self.peers(position)
        kept = (
            current if frame.exclusion == "EXCLUDE TIES" and start <= position < stop else range(0)
        )
        return [range(start, min(stop, gap.start)), kept, range(max(start, gap.stop), stop)]

    def _edge(
        self, unit: str, bound: t.Bound, offset: Value, position: int, past: int
    ) -> int | None:
        """The first position in the frame or, with `past` as 1, the first beyond it."""
        count = len(self.rows)
        if bound.sign and not bound.offset:
            return 0 if bound.sign < 0 else count
        if (
            type(offset) not in NUMBERS
            or not offset >= 0
            or (unit != "RANGE" and whole(offset) is None)
        ):
            raise QueryError("A frame's offset must be a count, 0 or more.", 5010, bound.at)
        if unit == "ROWS":
            return max(0, min(position + bound.sign * int(offset) + past, count))
        key = self._keys[position]
        if unit == "GROUPS" or not bound.offset or not is_valued(key):
            distance = bound.sign * int(offset) if unit == "GROUPS" else 0
            group = self.peer_group[position] + distance + past
            return self.starts[max(0, min(group, len(self.starts) - 1))]
        if type(key) not in NUMBERS or key != key:
            return None
        if type(key) is not type(offset):
            key, offset = double(key), double(offset)
        find = bisect_right if past else bisect_left
        return self._first_number + find(self._numbers, self._sign * key + bound.sign * offset)
