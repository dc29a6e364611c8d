"""Indexes made on demand. They only save time: a scan finds the same documents in the same order.

An index is built the second time it is asked for, so a one-off query leaves writes as fast as
they were. Writes only note their key; the index catches up when it is next read, and lets go of
itself when it has fallen so far behind that building it again would be no slower.
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Iterator
from heapq import merge, nsmallest
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

from evsim import limits
from evsim.data.document import Document
from evsim.data.store import Listener, Overlay, Store

EntryOf = Callable[[Document], Hashable]  # It never gives None.
BY_KEY = attrgetter("key")
PAST_ALL_KEYS = "\U0010ffff" * limits.DEFAULT_COLLECTION_KEY_BYTES
_SLACK = 1024
_WORTH_SORTING = 500  # Changes to one list, each of which would shift all that follows it.
_FIRST_PAGE = 256


class Found(NamedTuple):
    size: int  # At most.
    documents: Iterable[Document]  # In key order. They can be read once, before the next write.


def union(parts: list[Found]) -> Found:
    parts = [part for part in parts if part.size]
    if len(parts) == 1:
        return parts[0]
    merged = merge(*[part.documents for part in parts], key=BY_KEY)
    alike = map(itemgetter(1), groupby(merged, BY_KEY))
    return Found(sum(part.size for part in parts), map(next, alike))


class Snapshot:
    """What overlays hold at one moment, in the shape of a store that never changes."""

    def __init__(self, overlays: list[Overlay]) -> None:
        self.documents = {each.key: each for overlay in overlays for each in overlay.documents()}
        self.feeds: list[Listener] = []
        self.clearings = 0


class _Index:
    """Documents in key order, grouped by some value of theirs, or else all under None."""

    def __init__(self, store: Store | Snapshot, entry_of: EntryOf | None) -> None:
        self._store = store
        self._clearings = store.clearings
        self._changed: set[str] = set()
        self._size = len(store.documents)
        self._entries: dict[str, Hashable] = {}
        self.groups: dict[Hashable, list[Document]] = {}
        if entry_of:
            for key, document in store.documents.items():
                entry = self._entries[key] = entry_of(document)
                self.groups.setdefault(entry, []).append(document)
        else:
            self.groups[None] = list(store.documents.values())
        for group in self.groups.values():
            group.sort(key=BY_KEY)
        self._following = True
        store.feeds.append(self)

    @property
    def usable(self) -> bool:
        return self._following and self._clearings == self._store.clearings

    def append(self, change: Document, /) -> None:
        self._changed.add(change.key)
        if len(self._changed) > self._size // 2 + _SLACK:
            self.release()

    def compact(self) -> None:
        if not self.usable:
            self.release()

    def release(self) -> None:
        self._following = False
        self._changed, self._entries, self.groups = set(), {}, {}
        # A new list, because the store may be part of the way through the old one.
        self._store.feeds = [feed for feed in self._store.feeds if feed is not self]

    def catch_up(self, entry_of: EntryOf | None) -> None:
        if not self._changed:
            return
        self._following = False  # In case `entry_of` raises.
        documents, entries = self._store.documents, self._entries
        edits: dict[Hashable, dict[str, list[Document]]] = {}
        for key in self._changed:
            edits.setdefault(entries.pop(key, None), {})[key] = []
            if document := documents.get(key):
                if entry_of:
                    entries[key] = entry_of(document)
                edits.setdefault(entries.get(key), {})[key] = [document]
        for entry, changes in edits.items():
            if not _edit(self.groups.setdefault(entry, []), changes):
                del self.groups[entry]
        self._changed.clear()
        self._size, self._following = len(documents), True


def _edit(group: list[Document], changes: dict[str, list[Document]]) -> list[Document]:
    """Put under each key its one new document, or none."""
    if len(changes) > _WORTH_SORTING:
        kept = [document for document in group if document.key not in changes]
        group[:] = sorted(chain(kept, *changes.values()), key=BY_KEY)
        return group
    for key, new in changes.items():
        at = bisect_left(group, key, key=BY_KEY)
        group[at : at + (at < len(group) and group[at].key == key)] = new
    return group


class Indexes:
    """The indexes of one collection. A `name` must always stand for the same `entry_of`."""

    def __init__(self, store: Store | Snapshot) -> None:
        self._store = store
        self._known: dict[Hashable, _Index | None] = {}  # Least recently used first.

    def between(self, low: str = "", high: str = PAST_ALL_KEYS, *, all_read: bool = True) -> Found:
        """The documents from the key `low` up to, but not including, `high`."""
        if index := self._index(None, None):
            group = index.groups.get(None, [])
            start, end = (bisect_left(group, key, key=BY_KEY) for key in (low, high))
            return Found(max(end - start, 0), map(group.__getitem__, range(start, end)))
        stored = self._store.documents
        whole = (low, high) == ("", PAST_ALL_KEYS)
        group = (
            list(stored.values()) if whole else [d for k, d in stored.items() if low <= k < high]
        )
        pages = _pages(group, 0 if all_read else _FIRST_PAGE)
        return Found(len(group), chain.from_iterable(pages))

    def find(self, name: Hashable, entry_of: EntryOf, entries: Iterable[Hashable]) -> Found | None:
        """The documents for which `entry_of` gives one of `entries`; or None, to scan."""
        index = self._index(name, entry_of)
        if index is None:
            return None
        groups = filter(None, map(index.groups.get, set(entries)))
        return union([Found(len(group), group) for group in groups])

    def variety(self, name: Hashable) -> int:
        """How many values an index has, if it is built. The more, the fewer share each."""
        index = self._known.get(name)
        return len(index.groups) if index else 0

    def compact(self) -> None:
        """Let go of documents that a flush has removed."""
        for index in filter(None, self._known.values()):
            index.compact()

    def _index(self, name: Hashable, entry_of: EntryOf | None) -> _Index | None:
        asked_before = name in self._known
        index = self._known.get(name)
        if index and index.usable:
            index.catch_up(entry_of)
        elif index:
            index.release()
            index = None
        elif asked_before:
            index = _Index(self._store, entry_of)
        self._known.pop(name, None)
        self._known[name] = index
        if len(self._known) > limits.INDEXES_PER_COLLECTION and (
            oldest := self._known.pop(next(iter(self._known)))
        ):
            oldest.release()
        return index


def _pages(documents: list[Document], first: int) -> Iterator[list[Document]]:
    """In key order. Finding the first few takes a small part of the time that sorting does."""
    yield nsmallest(first, documents, key=BY_KEY)
    documents.sort(key=BY_KEY)
    yield documents[first:]
