"""Window functions."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator

from evsim.errors import QueryError
from evsim.sqlpp import tree as t
from evsim.sqlpp.aggregates import AGGREGATES, WINDOW_FUNCTIONS
from evsim.sqlpp.calls import check_count
from evsim.sqlpp.expressions import compile_expression, compile_optional
from evsim.sqlpp.frames import Partition
from evsim.sqlpp.grouping import Aggregate, compile_aggregate
from evsim.sqlpp.operators import OPERATORS
from evsim.sqlpp.ordering import Ordering
from evsim.sqlpp.run import Row, Run
from evsim.sqlpp.scope import Scope
from evsim.sqlpp.sources import Loop
from evsim.sqlpp.values import MISSING, Value, identity, is_valued, number, whole

_NEED_ORDER = {"RANK", "DENSE_RANK", "PERCENT_RANK", "CUME_DIST", "NTILE", "LAG", "LEAD"}
_PICK_A_ROW = {"LAG", "LEAD", "FIRST_VALUE", "LAST_VALUE", "NTH_VALUE"}
_TO_LAST_PEER = t.Frame("RANGE", t.Bound(-1), t.Bound(0), None)


class Windows:
    def __init__(self, named: list[t.NamedWindow], scope: Scope) -> None:
        self._inner = scope
        self._named: dict[str, t.Window] = {}
        self._functions: dict[int, _WindowFunction] = {}
        for each in named:
            if each.name in self._named:
                raise _misuse(f"The window {each.name} is defined twice.", each)
            self._named[each.name] = each.window
        self.scope = scope.but(window=self._slot)

    @property
    def used(self) -> bool:
        return bool(self._functions)

    def around(self, rows: Loop) -> Loop:
        """Call this once the projection and ORDER BY have been compiled."""

        def loop(row: Row) -> Iterator[None]:
            copies = []
            for _ in rows(row):
                row[0].spend(len(row))
                copies.append(row.copy())
                row[0].check_rows(len(copies))
            for slot, function in self._functions.items():
                function.fill(row, copies, slot)
            for row[:] in copies:
                yield None

        return loop if self.used else rows

    def _slot(self, call: t.Call) -> int:
        assert call.window
        slot = self._inner.statement.allocate()
        self._functions[slot] = _WindowFunction(call, self._complete(call.window), self._inner)
        return slot

    def _complete(self, window: t.Window) -> t.Window:
        """A window with what it takes from the ones that it names."""
        seen = set()
        while window.base:
            base = self._named.get(window.base)
            if base is None or window.base in seen:
                raise _misuse(f"No WINDOW clause defines {window.base}.", window)
            seen.add(window.base)
            if (
                window.partition
                or (window.order and base.order)
                or (base.frame and (window.frame or window.order))
            ):
                raise _misuse(f"This window replaces a clause of {window.base}.", window)
            order, frame = window.order or base.order, window.frame or base.frame
            window = t.Window(base.base, base.partition, order, frame, at=window.at)
        return window


def _misuse(description: str, node: t.Node) -> QueryError:
    return QueryError(description, 3220, node.at)


def _check(call: t.Call, window: t.Window) -> None:
    name, frame = call.name, window.frame
    if name not in AGGREGATES:
        if name not in WINDOW_FUNCTIONS:
            raise _misuse(f"{name} is not a window function.", call)
        check_count(call, *WINDOW_FUNCTIONS[name])
        if call.quantifier or call.filter:
            raise _misuse(f"{name} takes neither DISTINCT nor FILTER.", call)
    if (call.nulls and name not in _PICK_A_ROW) or (call.origin and name != "NTH_VALUE"):
        raise _misuse(f"{name} does not take {call.origin or call.nulls}.", call)
    if (name in _NEED_ORDER or frame) and not window.order:
        raise _misuse(f"This window of {name} needs ORDER BY.", call)
    if frame is None:
        return
    if name in _NEED_ORDER or name == "ROW_NUMBER":
        raise _misuse(f"{name} takes no frame.", frame)
    start, end = frame.start, frame.end
    if (
        start.sign > end.sign
        or (start.sign > 0 and not start.offset)
        or (end.sign < 0 and not end.offset)
    ):
        raise _misuse("This frame ends before it starts.", frame)
    if frame.unit == "RANGE" and (start.offset or end.offset) and len(window.order) != 1:
        raise _misuse("RANGE with an offset needs exactly one sort key.", frame)


class _WindowFunction:
    def __init__(self, call: t.Call, window: t.Window, scope: Scope) -> None:
        _check(call, window)
        nodes = scope.statement.nodes
        self._call, self._ordered = call, bool(window.order)
        self._partition = [compile_expression(key, scope) for key in window.partition]
        self._ordering = Ordering(window.order, scope)
        self._frame = window.frame or _TO_LAST_PEER
        bounds = self._frame.start, self._frame.end
        self._offsets = [compile_optional(bound.offset, scope, 0) for bound in bounds]
        self._aggregate: Aggregate | None = None
        if call.name in AGGREGATES:
            self._aggregate = compile_aggregate(call, scope)
        else:
            defaults = [t.Literal(None), t.Literal(1), t.Literal(None)][len(call.arguments) :]
            self._arguments = [compile_expression(a, scope) for a in (*call.arguments, *defaults)]
        self._cost = 10 + scope.statement.cost_since(nodes)

    def fill(self, outer: Row, rows: list[Row], slot: int) -> None:
        run = outer[0]
        run.spend(len(rows) * self._cost)
        partitions: dict[Hashable, list[tuple[list[Value], Row]]] = {}
        for row in rows:
            name = identity(run.weigh([key(row) for key in self._partition]))
            partitions.setdefault(name, []).append((self._ordering.keys(row), row))
        descends = self._ordered and self._ordering.descends(outer, 0)
        for entries in partitions.values():
            partition = Partition(self._ordering.sort(outer, entries), descends)
            for row, value in zip(partition.rows, self._values(run, partition), strict=True):
                row[slot] = value

    def _values(self, run: Run, partition: Partition) -> list[Value]:
        name, rows = self._call.name, partition.rows
        if self._aggregate:
            values = run.weigh([self._aggregate.argument(row) for row in rows])
            return _aggregated(run, self._aggregate, values, self._frames(partition))
        if name in _PICK_A_ROW:
            return self._picked(partition)
        if name == "RATIO_TO_REPORT":
            values = run.weigh([self._arguments[0](row) for row in rows])
            summed = Aggregate(t.Call("SUM", []), self._arguments[0])
            frames = self._frames(partition)
            totals = _aggregated(run, summed, values, frames)
            shares = map(
                OPERATORS["/"], [run] * len(rows), values, [total or None for total in totals]
            )
            return [None if share is MISSING else share for share in shares]
        return [self._rank(partition, position) for position in range(len(rows))]

    def _frames(self, partition: Partition) -> list[list[range]]:
        return [partition.frame(self._frame, self._offsets, p) for p in range(len(partition.rows))]

    def _rank(self, partition: Partition, position: int) -> Value:
        count, peers = len(partition.rows), partition.peers(position)
        match self._call.name:
            case "ROW_NUMBER":
                return position + 1
            case "RANK":
                return peers.start + 1
            case "DENSE_RANK":
                return partition.peer_group[position] + 1
            case "PERCENT_RANK":
                return number(peers.start / max(count - 1, 1))
            case "CUME_DIST":
                return number(peers.stop / count)
        size, larger = divmod(count, self._count(0, partition.rows[position]))
        if position < larger * (size + 1):
            return position // (size + 1) + 1
        return (position - larger) // size + 1

    def _count(self, argument: int, row: Row, lowest: int = 1) -> int:
        count = whole(self._arguments[argument](row))
        if count is None or count < lowest:
            call = self._call
            raise QueryError(f"{call.name} needs a whole number, {lowest} or more.", 5010, call.at)
        return count

    def _picked(self, partition: Partition) -> list[Value]:
        call, rows = self._call, partition.rows
        values = [self._arguments[0](row) for row in rows]
        eligible = [p for p, v in enumerate(values) if call.nulls != "IGNORE NULLS" or is_valued(v)]
        backwards = call.name in ("LAG", "LAST_VALUE") or call.origin == "FROM LAST"
        results = []
        for position, row in enumerate(rows):
            if call.name in ("LAG", "LEAD"):
                nth = self._count(1, row, 0)
                frame = [range(position) if backwards else range(position + 1, len(rows))]
            else:
                nth = self._count(1, row)
                frame = partition.frame(self._frame, self._offsets, position)
            found = position if nth == 0 else _nth(eligible, frame, nth, backwards)
            results.append(self._arguments[2](row) if found is None else values[found])
        return results


def _nth(eligible: list[int], frame: list[range], nth: int, backwards: bool) -> int | None:
    for piece in reversed(frame) if backwards else frame:
        inside = range(bisect_left(eligible, piece.start), bisect_right(eligible, piece.stop - 1))
        if nth <= len(inside):
            return eligible[inside[-nth if backwards else nth - 1]]
        nth -= len(inside)
    return None


def _aggregated(
    run: Run, aggregate: Aggregate, values: list[Value], frames: list[list[range]]
) -> list[Value]:
    """The aggregate of each frame, carried on from the last where that only gains rows."""
    name = aggregate.call.name
    runs_on = name in ("COUNT", "COUNTN", "SUM", "AVG", "MEAN", "MIN", "MAX")
    runs_on &= aggregate.call.quantifier != "DISTINCT"
    shrinks = sum(map(len, frames[0])) > sum(map(len, frames[-1]))
    results: list[Value] = []
    previous: list[range] | None = None
    carried: list[Value] = []
    count = 0
    for frame in frames[::-1] if shrinks else frames:
        if frame == previous:
            results.append(results[-1])
            continue
        pieces = frame
        old, new = (
            (previous[0], frame[0])
            if previous and len(previous) == len(frame) == 1
            else (None, None)
        )
        if runs_on and old and new and new.start <= old.start and old.stop <= new.stop:
            pieces = [range(new.start, old.start), range(old.stop, new.stop)]
        else:
            carried, count = [], 0
        added = run.weigh([value for piece in pieces for value in values[piece.start : piece.stop]])
        previous = frame
        if not runs_on:
            results.append(aggregate.of(added))
        elif name in ("COUNT", "COUNTN"):
            count += aggregate.of(added)
            results.append(count)
        elif name in ("AVG", "MEAN"):
            count += AGGREGATES["COUNTN"](added)
            carried = [AGGREGATES["SUM"](carried + added)]
            results.append(number(carried[0] / count) if count else None)
        else:
            carried = [aggregate.of(carried + added)]
            results.append(carried[0])
    return results[::-1] if shrinks else results
