"""Creates, updates and deletes, aimed at the documents that exist."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random

from evsim.data import values
from evsim.data.store import Store
from evsim.errors import InvalidArgumentException
from evsim.quantities import whole
from evsim.workloads.changes import Remove
from evsim.workloads.numbers import share, weights

Maker = Callable[[str, Random], object]


@dataclass(frozen=True)
class Mix:
    """See `mix`. Each workload that is given it starts afresh."""

    create: float
    update: float
    delete: float
    hot_keys: int
    hot_share: float
    value: Maker | None
    prefix: str
    count: int | None

    def changes(self, store: Store, random: Random) -> Iterator[tuple[str, object] | Remove]:
        return itertools.islice(self._endless(store, random), self.count)

    def _endless(self, store: Store, random: Random) -> Iterator[tuple[str, object] | Remove]:
        names = (f"{self.prefix}{number}" for number in itertools.count(1))
        unused = (key for key in names if key not in store.documents)
        reuses = bool(self.update or self.delete)
        present = [document.key for document in store.readable()] if reuses else []
        hot, cold = present[: self.hot_keys], _Keys(present[self.hot_keys :], store, random)
        del present
        while True:
            total = self.create + self.update + self.delete
            draw = total if len(hot) < self.hot_keys else random.random() * total
            key = None
            if draw < self.update:
                key = None if hot and random.random() < self.hot_share else cold.pick()
                key = key or (random.choice(hot) if hot else None)
            elif draw < self.update + self.delete and (key := cold.pick()):
                yield Remove(key)
                continue
            if key is None:
                key = next(unused)
                if len(hot) < self.hot_keys:
                    hot.append(key)
                elif reuses:
                    cold.add(key)
            yield key, self.value(key, random) if self.value else _next_version(store, key)


def mix(
    *,
    create: float | None = None,
    update: float = 0,
    delete: float = 0,
    hot_keys: int = 0,
    hot_share: float = 0.8,
    value: Maker | None = None,
    prefix: str = "doc::",
    count: int | None = None,
) -> Mix:
    """Creates, updates and deletes in the given proportions; with none given, creates alone.

    The first `hot_keys` documents, created first if need be, take `hot_share` of the updates and
    are never deleted. With nothing to update or delete, a document is created. `value(key, random)`
    makes each body; by default, a write adds 1 to `version`. With no `count`, the mix is endless.
    """
    if create is None:
        create = 0 if update or delete else 1
    create, update, delete = weights("create, update and delete", [create, update, delete])
    if not (value is None or callable(value)):
        raise InvalidArgumentException('value is a function, such as lambda key, random: {"n": 1}.')
    return Mix(
        create,
        update,
        delete,
        whole("hot_keys", hot_keys),
        share("hot_share", hot_share),
        value,
        prefix,
        None if count is None else whole("count", count),
    )


class _Keys:
    """Keys to choose from. Those whose documents have gone are let go as they are noticed."""

    def __init__(self, keys: list[str], store: Store, random: Random) -> None:
        self._keys = keys
        self._store = store
        self._random = random
        self._prune_at = 0

    def add(self, key: str) -> None:
        if len(self._keys) > self._prune_at:
            self._keys = [old for old in self._keys if self._store.peek(old)]
            self._prune_at = 2 * len(self._keys) + 64
        self._keys.append(key)

    def pick(self) -> str | None:
        keys = self._keys
        while keys:
            position = self._random.randrange(len(keys))
            if self._store.peek(keys[position]):
                return keys[position]
            keys[position] = keys[-1]
            keys.pop()
        return None


def _next_version(store: Store, key: str) -> object:
    document = store.peek(key)
    if document is None:
        return {"id": key, "version": 1}
    old = values.decode(document.body)
    if not isinstance(old, dict):
        return old
    version = old.get("version")
    return {**old, "version": version + 1 if isinstance(version, int) else 2}
