"""Indexes made on demand. They only save time: a scan finds the same documents in the same order.

An index is built the second time it is asked for, so a one-off query leaves writes as fast as
they were. Writes only note their key; the index catches up when it is next read, and lets go of
itself when it has fallen so far behind that building it again would be no slower.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Hashable, Iterable, Sequence

from evsim import limits
from evsim.data.document import Document
from evsim.data.store import Store

KeyOf = Callable[[Document], Hashable]
_SLACK = 1024


class _HashIndex:
    """Document keys, in order, by some value of the document."""

    def __init__(self, store: Store, key_of: KeyOf) -> None:
        self._store = store
        self._clearings = store.clearings
        self._changed: set[str] = set()
        self._values = {key: key_of(store.documents[key]) for key in sorted(store.documents)}
        self.keys: dict[Hashable, list[str]] = {}
        for key, value in self._values.items():
            self.keys.setdefault(value, []).append(key)
        self._following = True
        store.feeds.append(self)

    @property
    def usable(self) -> bool:
        return self._following and self._clearings == self._store.clearings

    def append(self, change: Document, /) -> None:
        self._changed.add(change.key)
        if len(self._changed) > len(self._values) // 2 + _SLACK:
            self.release()

    def compact(self) -> None:
        if not self.usable:
            self.release()

    def release(self) -> None:
        self._following = False
        self._changed, self._values, self.keys = set(), {}, {}
        # A new list, because the store may be part of the way through the old one.
        self._store.feeds = [feed for feed in self._store.feeds if feed is not self]

    def catch_up(self, key_of: KeyOf) -> None:
        """Apply the noted changes. Doing one twice is harmless, so `key_of` may raise."""
        documents, values = self._store.documents, self._values
        for key in sorted(self._changed):
            if key in values:
                old = values.pop(key)
                keys = self.keys[old]
                del keys[bisect_left(keys, key)]
                if not keys:
                    del self.keys[old]
            if key in documents:
                value = values[key] = key_of(documents[key])
                insort(self.keys.setdefault(value, []), key)
        self._changed.clear()


class Indexes:
    """The indexes of one collection. The keys that they give are good until its next write."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[Hashable, _HashIndex | None] = {}  # Least recently used first.

    def ordered_keys(self) -> Sequence[str]:
        keys = self.find(None, lambda document: None, [None])
        return sorted(self._store.documents) if keys is None else keys

    def find(
        self, name: Hashable, key_of: KeyOf, values: Iterable[Hashable]
    ) -> Sequence[str] | None:
        """In order, the keys for which `key_of` gives one of `values`; or None, to scan.

        `name` stands for `key_of`: one name must always mean the same function.
        """
        asked_before = name in self._known
        index = self._known.get(name)
        if index and index.usable:
            index.catch_up(key_of)
        elif index:
            index.release()
            index = None
        elif asked_before:
            index = _HashIndex(self._store, key_of)
        self._known.pop(name, None)
        self._known[name] = index
        if len(self._known) > limits.INDEXES_PER_COLLECTION and (
            oldest := self._known.pop(next(iter(self._known)))
        ):
            oldest.release()
        if index is None:
            return None
        found = [index.keys[value] for value in set(values) if value in index.keys]
        return found[0] if len(found) == 1 else sorted(key for keys in found for key in keys)
