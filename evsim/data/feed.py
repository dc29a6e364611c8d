"""The change feed (DCP), as one consumer sees it."""

from collections.abc import Sequence
from operator import attrgetter

from evsim.data.document import Document
from evsim.data.store import Store


class Feed(list[Document]):
    """The changes that a consumer has yet to take, in the order they were made."""

    __slots__ = ("_compact_at", "backfilling", "coalesced", "stores")

    def __init__(self) -> None:
        super().__init__()
        self.stores: list[Store] = []
        self.coalesced = 0  # Versions let go early; they still count as backlog.
        self.backfilling = False
        self._compact_at = 0

    def subscribe(self, stores: list[Store]) -> None:
        """Listen to exactly these collections, forgetting the changes of any others."""
        left = {store.path for store in self.stores if store not in stores}
        if left:
            self[:] = [change for change in self if change.keyspace not in left]
        for store in self.stores:
            store.feeds[:] = [feed for feed in store.feeds if feed is not self]
        for store in stores:
            store.feeds.append(self)
        self.stores = stores

    def take(self) -> list[Document]:
        """Everything waiting, superseded versions included."""
        changes = self.copy()
        self.clear()
        self.coalesced = 0
        return changes

    def compact(self) -> None:
        """Let superseded versions go, so that memory follows live data."""
        if len(self) > self._compact_at:
            latest = [change for change in self if not change.superseded]
            self.coalesced += len(self) - len(latest)
            self[:] = latest
            self._compact_at = 2 * len(latest)

    def backfill(self, after_seqnos: Sequence[int]) -> None:
        """Start again with the latest version of each key above a position in each vBucket."""
        self.take()
        if not self.stores:
            return
        # A consumer that is behind the purge has missed deletions, so it is sent back to 0.
        purged = self.stores[0].bucket.purge_seqnos
        start = [0 if at < purge else at for at, purge in zip(after_seqnos, purged, strict=True)]
        snapshot = [
            document
            for store in self.stores
            for documents in (store.documents, store.tombstones)
            for document in documents.values()
            if document.seqno > start[document.vbucket]
        ]
        self += sorted(snapshot, key=attrgetter("order"))
        self.backfilling = bool(snapshot)

    def reap_backfilled(self, changes: list[Document]) -> None:
        """Reading an expired document for a backfill sends it, and then reaps it."""
        self.backfilling = False
        stores = {store.path: store for store in self.stores}
        for change in changes:
            store = stores[change.keyspace]
            if store.expiries.lapsed.get(change.key) is change:
                store.reap(change, "backfill")
