"""All the buckets of one simulation, and the changes to their layout."""

import difflib
from collections.abc import Callable, Iterator

from evsim import errors, limits
from evsim.clock import SECOND, Clock
from evsim.data.bucket import Bucket
from evsim.data.keyspace import DEFAULT, Keyspace, check_bucket_name, check_inner_name
from evsim.data.store import Store
from evsim.recording import History, Tally, Trace


class Cluster:
    def __init__(
        self,
        clock: Clock,
        *,
        vbuckets: int = 1024,
        pager_interval_ns: int | None = 600 * SECOND,
        purge_interval_ns: int = 3 * 86_400 * SECOND,
        trace: bool = True,
    ) -> None:
        self.clock = clock
        self.vbuckets = check_vbuckets(vbuckets)
        self.pager_interval_ns = pager_interval_ns
        self.purge_interval_ns = purge_interval_ns
        self.history = History(clock)
        self.trace = Trace(clock, enabled=trace)
        self.tally = Tally()
        self.buckets: dict[str, Bucket] = {}
        self.dropped_stores: list[Store] = []  # Empty, and kept for their history.
        self.on_layout_change: list[Callable[[], None]] = []
        self.on_flush: list[Callable[[Bucket], None]] = []

    def stores(self) -> Iterator[Store]:
        for bucket in self.buckets.values():
            yield from bucket.stores()

    def bucket(self, name: str) -> Bucket:
        if name not in self.buckets:
            raise errors.BucketNotFoundException(
                f"Bucket {name} does not exist.{_nearest(name, list(self.buckets))}"
            )
        return self.buckets[name]

    def scope(self, bucket: str, scope: str) -> dict[str, Store]:
        scopes = self.bucket(bucket).scopes
        if scope not in scopes:
            raise errors.ScopeNotFoundException(
                f"Scope {bucket}.{scope} does not exist.{_nearest(scope, list(scopes))}"
            )
        return scopes[scope]

    def store(self, keyspace: Keyspace) -> Store:
        bucket, scope, name = keyspace
        stores = self.scope(bucket, scope)
        if name not in stores:
            raise errors.CollectionNotFoundException(
                f"Collection {keyspace} does not exist.{_nearest(name, list(stores))}"
            )
        return stores[name]

    def find(self, keyspace: Keyspace) -> Store | None:
        bucket = self.buckets.get(keyspace.bucket)
        return bucket.scopes.get(keyspace.scope, {}).get(keyspace.collection) if bucket else None

    def create_bucket(self, name: str, max_ttl_s: int = 0, vbuckets: int | None = None) -> Bucket:
        self._check_new_bucket(name)
        count = self.vbuckets if vbuckets is None else check_vbuckets(vbuckets)
        bucket = self.buckets[name] = Bucket(self, name, check_max_ttl(max_ttl_s, 0), count)
        self.layout_changed()
        return bucket

    def create_scope(self, bucket_name: str, name: str) -> None:
        bucket = self.bucket(bucket_name)
        if name in bucket.scopes:
            raise errors.ScopeAlreadyExistsException(f"Scope {bucket_name}.{name} already exists.")
        check_inner_name("scope", name)
        self._check_scope_room()
        bucket.scopes[name] = {}
        bucket.system_event()

    def create_collection(self, keyspace: Keyspace, max_ttl_s: int = 0) -> Store:
        """Make a collection, and its bucket and scope as needed. A refusal makes nothing."""
        self.check_creatable(keyspace)
        check_max_ttl(max_ttl_s, -1)
        bucket = self.buckets.get(keyspace.bucket) or self.create_bucket(keyspace.bucket)
        if keyspace.collection == DEFAULT:
            store = self.store(keyspace)
            store.max_ttl_s = max_ttl_s
            return store
        if keyspace.scope not in bucket.scopes:
            self.create_scope(keyspace.bucket, keyspace.scope)
        store = Store(bucket, keyspace, max_ttl_s)
        bucket.scopes[keyspace.scope][keyspace.collection] = store
        bucket.system_event()
        self.layout_changed()
        return store

    def ensure_collection(self, keyspace: Keyspace) -> Store:
        return self.find(keyspace) or self.create_collection(keyspace)

    def check_creatable(self, keyspace: Keyspace) -> None:
        keyspace.check_names()
        if self.find(keyspace):
            raise errors.CollectionAlreadyExistsException(
                f"Collection {keyspace} already exists. Use sim.collection({keyspace.path!r})."
            )
        bucket = self.buckets.get(keyspace.bucket)
        if bucket is None:
            self._check_new_bucket(keyspace.bucket)
        elif keyspace.collection == DEFAULT:
            raise errors.InvalidArgumentException(
                f"{keyspace} was dropped, and a default collection cannot be made again."
            )
        if bucket is None or keyspace.scope not in bucket.scopes:
            self._check_scope_room()
        if sum(1 for _ in self.stores()) >= limits.COLLECTIONS:
            raise errors.LimitError(f"A cluster holds {limits.COLLECTIONS} collections at most.")

    def drop_collection(self, keyspace: Keyspace) -> None:
        self._drop(self.store(keyspace))
        self.layout_changed()

    def drop_scope(self, bucket_name: str, name: str) -> None:
        stores = self.scope(bucket_name, name)
        if name == DEFAULT:
            raise errors.InvalidArgumentException("The default scope cannot be dropped.")
        for store in list(stores.values()):
            self._drop(store)
        del self.buckets[bucket_name].scopes[name]
        self.buckets[bucket_name].system_event()
        self.layout_changed()

    def drop_bucket(self, name: str) -> None:
        bucket = self.bucket(name)
        for store in list(bucket.stores()):
            self._drop(store)
        bucket.pager.stop()
        del self.buckets[name]
        self.layout_changed()

    def flush(self, name: str) -> None:
        bucket = self.bucket(name)
        for store in bucket.stores():
            store.clear("flushed")
        bucket.start_history()
        for listener in self.on_flush:
            listener(bucket)

    def set_pager_interval(self, interval_ns: int | None) -> None:
        self.pager_interval_ns = interval_ns
        for bucket in self.buckets.values():
            bucket.pager.set_interval(interval_ns)

    def layout_changed(self) -> None:
        for listener in self.on_layout_change:
            listener()

    def _drop(self, store: Store) -> None:
        store.clear("dropped")
        store.dropped = True
        del store.bucket.scopes[store.keyspace.scope][store.keyspace.collection]
        store.bucket.system_event()
        self.dropped_stores.append(store)

    def _check_new_bucket(self, name: str) -> None:
        check_bucket_name(name)
        for other in self.buckets:
            if other.lower() == name.lower():
                raise errors.BucketAlreadyExistsException(
                    f"Bucket {other} already exists, and names may not differ by case alone."
                    if other != name
                    else f"Bucket {name} already exists. Use sim.bucket({name!r})."
                )
        if len(self.buckets) >= limits.BUCKETS:
            raise errors.LimitError(
                f"A cluster holds {limits.BUCKETS} buckets at most. Use collections instead."
            )

    def _check_scope_room(self) -> None:
        if sum(len(bucket.scopes) for bucket in self.buckets.values()) >= limits.SCOPES:
            raise errors.LimitError(f"A cluster holds {limits.SCOPES} scopes at most.")


def check_vbuckets(count: int) -> int:
    if not isinstance(count, int) or count not in [2**power for power in range(11)]:
        raise errors.InvalidArgumentException(
            f"vbuckets must be a power of two up to 1024, not {count!r}. Servers use 128 or 1024."
        )
    return count


def check_max_ttl(seconds: int, lowest: int) -> int:
    if not lowest <= seconds <= limits.MAX_TTL_S:
        raise errors.InvalidArgumentException(
            f"max_ttl must be from 0 (none) to {limits.MAX_TTL_S:,} seconds. "
            "A collection also takes -1, to ignore its bucket's."
        )
    return seconds


def _nearest(name: str, names: list[str]) -> str:
    close = difflib.get_close_matches(str(name), names, n=1)
    return f" Did you mean {close[0]}?" if close else " Make it with sim.create_collection(path)."
