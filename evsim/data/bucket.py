"""A bucket: its vBuckets, and the scopes and collections that share them."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from evsim.data.keyspace import DEFAULT, Keyspace
from evsim.data.pager import Pager
from evsim.data.store import Store

if TYPE_CHECKING:
    from evsim.data.cluster import Cluster


class Bucket:
    def __init__(self, cluster: "Cluster", name: str, max_ttl_s: int, vbuckets: int) -> None:
        self.cluster = cluster
        self.name = name
        self.max_ttl_s = max_ttl_s
        self.vbuckets = vbuckets
        self.writes = 0
        self.last_cas = [0] * vbuckets
        self.start_history()
        self.pager = Pager(self, cluster.pager_interval_ns)
        self.scopes = {DEFAULT: {DEFAULT: Store(self, Keyspace(name), 0)}}

    def start_history(self) -> None:
        self.seqnos = [0] * self.vbuckets
        self.purge_seqnos = [0] * self.vbuckets
        self.deleted_revisions = [0] * self.vbuckets

    def stores(self) -> Iterator[Store]:
        for scope in self.scopes.values():
            yield from scope.values()

    def system_event(self) -> None:
        """Making or dropping a scope or collection uses a seqno in every vBucket."""
        self.seqnos = [seqno + 1 for seqno in self.seqnos]
