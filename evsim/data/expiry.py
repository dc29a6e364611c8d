"""Which documents expire when."""

from collections.abc import Iterable
from heapq import heappop, heappush
from typing import TYPE_CHECKING

from evsim import limits
from evsim.clock import SECOND, Appointment, Rank
from evsim.data.document import Document
from evsim.recording.compact import large_dict

if TYPE_CHECKING:
    from evsim.data.store import Store


def absolute_expiry(argument: int, now_s: int) -> int:
    """Read the protocol's expiry argument: relative up to 30 days, Unix time above."""
    return now_s + argument if 0 < argument <= limits.RELATIVE_EXPIRY_S else argument


class Expiries:
    """A collection's documents by expiry second, so that none is ever searched for."""

    def __init__(self, store: "Store") -> None:
        self._store = store
        self._clock = store.clock
        self.lapsed: dict[str, Document] = large_dict()  # Expired, and still stored.
        self._waiting: dict[int, dict[str, Document]] = {}
        self._seconds: list[int] = []  # A heap, which may hold seconds that have emptied.
        self._appointment: Appointment | None = None

    def add(self, document: Document) -> None:
        group = self._waiting.get(document.expiry)
        if group is not None:
            group[document.key] = document
        elif document.is_expired(self._clock.now_s):
            self.lapsed[document.key] = document
            self._store.bucket.pager.run_from(self._clock.now_ns + 1)
            self._store.note("expiry-in-past", document.key)
        else:
            self._waiting[document.expiry] = {document.key: document}
            heappush(self._seconds, document.expiry)
            if self._seconds[0] == document.expiry:
                self._arm()

    def discard(self, document: Document) -> None:
        if self.lapsed and self.lapsed.pop(document.key, None) is not None:
            return
        group = self._waiting[document.expiry]
        del group[document.key]
        if not group:
            del self._waiting[document.expiry]
            if len(self._seconds) > 2 * len(self._waiting) + 64:
                self._seconds = sorted(self._waiting)
                self._arm()
            elif self._seconds[0] == document.expiry:
                self._arm()

    def rebuild(self, documents: Iterable[Document]) -> None:
        self.lapsed.clear()
        self._waiting.clear()
        for document in documents:
            if document.is_expired(self._clock.now_s):
                self.lapsed[document.key] = document
                self._store.bucket.pager.run_from(self._clock.now_ns + 1)
            elif document.expiry:
                self._waiting.setdefault(document.expiry, {})[document.key] = document
        self._seconds = sorted(self._waiting)
        self._arm()

    def _arm(self) -> None:
        seconds = self._seconds
        while seconds and seconds[0] not in self._waiting:
            heappop(seconds)
        self._clock.cancel(self._appointment)
        if seconds:
            # A document is readable through the whole of its expiry second.
            lapse_ns = (seconds[0] + 1) * SECOND
            self._appointment = self._clock.schedule(lapse_ns, Rank.EXPIRY, self._lapse)

    def _lapse(self) -> None:
        store = self._store
        group = self._waiting.pop(self._clock.now_s - 1, {})
        self.lapsed.update(group)
        store.mark()
        store.bucket.pager.run_from(self._clock.now_ns)
        for key in filter(store.trace.lives.__contains__, group):
            store.trace.add("expired", store.path, key, actor="TTL")
        self._arm()
