"""The recorded history as arrays, for keyspaces and for Functions."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evsim.data.store import Store
from evsim.eventing.deployment import METADATA_KINDS
from evsim.eventing.engine import Engine
from evsim.eventing.function import Function
from evsim.recording import Gauge
from evsim.views.steps import Numbers, Steps, steps, total


class Counts(NamedTuple):
    stored: Steps
    expired: Steps  # Those of the stored that can no longer be read.

    def readable(self) -> Steps:
        return total([self.stored, Steps(self.expired.times, -self.expired.values)])


def all_functions(engine: Engine) -> list[Function]:
    return [*engine.deleted_functions, *engine.functions.values()]


def all_stores(engine: Engine) -> dict[str, list[Store]]:
    """By path. A collection that was dropped and made again has had several."""
    stores: dict[str, list[Store]] = {}
    for store in (*engine.cluster.stores(), *engine.cluster.dropped_stores):
        stores.setdefault(store.path, []).append(store)
    return stores


class Reader:
    """Converts each reading once, so keep one for as long as a figure is being redrawn."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._converted: dict[Gauge, tuple[int, Numbers]] = {}

    def field(self, gauge: Gauge, *names: str) -> Steps:
        """One of a gauge's fields up to the present, or the sum of several."""
        past, present = self._past(gauge), gauge.reading(self.engine.clock.now_ns)
        columns = [gauge.fields.index(name) + 1 for name in names]
        values = np.append(sum(past[c] for c in columns), sum(present[c] for c in columns))
        return steps(np.append(past[0], present[0]), values)

    def counts(self, stores: list[Store]) -> Counts:
        own = [self.field(store, "stored") for store in stores]
        eventing = [self.field(gauge, *METADATA_KINDS) for gauge in self.overlays(stores)]
        return Counts(total(own + eventing), total(self.field(s, "expired") for s in stores))

    def overlays(self, stores: list[Store]) -> list[Gauge]:
        """The deployments, past and present, that have kept their metadata in some stores."""
        return [
            deployment
            for function in all_functions(self.engine)
            for deployment in function.deployments
            if deployment.metadata_store in stores
        ]

    def of_function(self, function: Function, name: str) -> Steps:
        """A field over all deployments: totals carry on, and the rest end with each one."""
        parts = [self.field(deployment, name) for deployment in function.deployments]
        if name == "lateness_s":
            return _one_after_another(parts, (d.started_ns for d in function.deployments))
        return total(parts)

    def _past(self, gauge: Gauge) -> Numbers:
        """A row for the times, then one for each field."""
        width = len(gauge.fields) + 1
        dropped, past = self._converted.get(gauge, (-1, np.zeros((width, 0), np.int64)))
        if dropped != gauge.dropped_readings:
            past = past[:, :0]
        if new := gauge.readings[past.size :]:
            past = np.hstack([past, np.fromiter(new, np.int64, len(new)).reshape(-1, width).T])
        self._converted[gauge] = gauge.dropped_readings, past
        return past


def _one_after_another(parts: list[Steps], starts_ns: Iterable[int]) -> Steps:
    if not parts:
        return total([])
    times = [np.append(start, part.times) for start, part in zip(starts_ns, parts, strict=True)]
    values = [np.append(0, part.values) for part in parts]
    return steps(np.concatenate(times), np.concatenate(values))
