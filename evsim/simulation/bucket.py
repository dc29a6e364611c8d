"""Buckets and scopes, as ways to reach collections."""

from datetime import timedelta
from typing import TYPE_CHECKING

from evsim.clock import Duration
from evsim.data.cluster import check_max_ttl
from evsim.data.keyspace import DEFAULT, Keyspace
from evsim.simulation.arguments import checked_name, max_ttl_s
from evsim.simulation.collection import Collection
from evsim.simulation.handle import Part, guarded, locked

if TYPE_CHECKING:
    from evsim.simulation.simulation import Simulation


class Scope(Part):
    def __init__(self, simulation: "Simulation", bucket_name: str, name: str) -> None:
        super().__init__(simulation)
        self._engine.cluster.scope(bucket_name, name)
        self.bucket_name = bucket_name
        self.name = name

    def collection(self, name: str) -> Collection:
        return self.simulation.collection(Keyspace(self.bucket_name, self.name, checked_name(name)))

    def __repr__(self) -> str:
        return f"<Scope {self.bucket_name}.{self.name}>"


class Bucket(Part):
    """Where a keyspace is wanted, a bucket stands for its default collection."""

    def __init__(self, simulation: "Simulation", name: str) -> None:
        super().__init__(simulation)
        self.vbuckets = self._engine.cluster.bucket(name).vbuckets
        self.name = name
        self.path = Keyspace(name).path

    def scope(self, name: str) -> Scope:
        return Scope(self.simulation, self.name, checked_name(name))

    def collection(self, name: str) -> Collection:
        """A collection of the default scope."""
        return self.scope(DEFAULT).collection(name)

    def default_collection(self) -> Collection:
        return self.collection(DEFAULT)

    @property
    @locked
    def item_count(self) -> int:
        return sum(store.item_count() for store in self._engine.cluster.bucket(self.name).stores())

    @property
    def max_ttl(self) -> timedelta:
        return timedelta(seconds=self._engine.cluster.bucket(self.name).max_ttl_s)

    @max_ttl.setter
    def max_ttl(self, max_ttl: Duration | None) -> None:
        with self._engine.guard.lock:
            self._engine.cluster.bucket(self.name).max_ttl_s = check_max_ttl(max_ttl_s(max_ttl), 0)

    @guarded
    def flush(self) -> None:
        """Remove every document, with no events and no tombstones."""
        self._engine.cluster.flush(self.name)

    def __repr__(self) -> str:
        exists = self.name in self._engine.cluster.buckets
        return f"<Bucket {self.name}: {f'{self.item_count:,} items' if exists else 'dropped'}>"
