"""Writes that arrive over simulated time."""

from collections.abc import Iterable, Mapping
from typing import Any

from evsim.clock import Duration, Rank, interval_ns
from evsim.data import values
from evsim.data.keyspace import Keyspace, KeyspaceLike
from evsim.data.store import Store
from evsim.errors import InvalidArgumentException
from evsim.eventing.engine import Engine
from evsim.simulation.arguments import Expiry, expiry_s
from evsim.simulation.handle import Handle, locked


class Workload:
    """Takes one document from its source at a time, when that write falls due."""

    def __init__(
        self, engine: Engine, store: Store, documents: Iterable[Any], every_ns: int, expiry: Expiry
    ) -> None:
        self._clock = engine.clock
        self._store = store
        self._documents = iter(documents)
        self._every_ns = every_ns
        self._expiry = expiry
        self.written = 0
        self.finished = False
        self._appointment = self._clock.schedule(
            self._clock.now_ns + every_ns, Rank.WORKLOAD, self._write
        )

    def stop(self) -> None:
        self.finished = True
        self._clock.cancel(self._appointment)

    def _write(self) -> None:
        clock, store = self._clock, self._store
        item = None if store.dropped else next(self._documents, None)
        if item is None:
            self.finished = True
            return
        if not self.finished:
            next_ns = clock.now_ns + self._every_ns
            self._appointment = clock.schedule(next_ns, Rank.WORKLOAD, self._write)
        if type(item) is not tuple or len(item) != 2:
            raise InvalidArgumentException(f"A workload yields (key, value), not {item!r:.80}.")
        expiry = None if self._expiry is None else expiry_s(self._expiry, clock)
        store.trace.actor = "workload"
        try:
            store.upsert(item[0], values.encode(item[1]), expiry)
        finally:
            store.trace.actor = "Python"
        self.written += 1

    def __repr__(self) -> str:
        return f"<Workload on {self._store.path}: {self.written:,} written>"


class SimulationWorkloads(Handle):
    @locked
    def workload(
        self,
        collection: KeyspaceLike,
        documents: Iterable[Any],
        every: Duration,
        *,
        expiry: Expiry = None,
    ) -> Workload:
        """Upsert one `(key, value)` at each interval, the first one interval from now."""
        store = self._engine.cluster.store(Keyspace.parse(collection))
        expiry_s(expiry, self._engine.clock)
        pairs = documents.items() if isinstance(documents, Mapping) else documents
        return Workload(self._engine, store, pairs, interval_ns(every), expiry)
