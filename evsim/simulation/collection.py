"""A collection, with the operations of the Couchbase Python SDK."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from random import Random
from typing import TYPE_CHECKING, Any, NoReturn

from evsim import errors
from evsim.clock import Duration
from evsim.data import binary, subdocument, values
from evsim.data.cluster import check_max_ttl
from evsim.data.document import Document
from evsim.data.store import Store
from evsim.data.subdocument import Spec
from evsim.quantities import whole
from evsim.simulation.arguments import Expiry, expiry_s, max_ttl_s
from evsim.simulation.handle import locked
from evsim.simulation.looking import CollectionViews
from evsim.simulation.results import (
    CounterResult,
    ExistsResult,
    GetResult,
    MultiResult,
    MutationResult,
    SubdocumentResult,
)

if TYPE_CHECKING:
    from evsim.data.files import FilePath, KeyRule
    from evsim.simulation.simulation import Simulation


class Collection(CollectionViews):
    """`expiry=` is a duration or a datetime. A write that gives none clears the old one."""

    def __init__(self, simulation: "Simulation", store: Store) -> None:
        super().__init__(simulation)
        self._store = store
        self._guard = self._engine.guard
        self.path = store.path
        self.name = store.keyspace.collection

    def _live(self) -> Store:
        """As in the SDK, a handle follows its name through a drop and a re-creation."""
        if self._store.dropped:
            self._store = self._engine.cluster.store(self._store.keyspace)
        return self._store

    def _holding(self, key: str) -> Store:
        """The store, once the key is known to be text."""
        store = self._live()
        if not isinstance(key, str):
            store.check_key(key)
        return store

    def _expiry(self, expiry: Expiry) -> int | None:
        return expiry_s(expiry, self._engine.clock)

    # Looking, which never expires a document

    @locked
    def peek(self, key: str) -> Any:
        """A document's value, or None if it is absent or expired."""
        document = self._holding(key).peek(key)
        return None if document is None else values.decode(document.body)

    @locked
    def keys(self) -> list[str]:
        """The keys of the readable documents, oldest first."""
        return [document.key for document in self._live().readable()]

    @locked
    def count(self) -> int:
        """How many documents can be read."""
        return self._live().readable_count()

    @property
    @locked
    def item_count(self) -> int:
        """How many are stored, as the console shows: expired ones count until they are removed."""
        return self._live().item_count()

    @locked
    def exists(self, key: str) -> ExistsResult:
        self._live().check_key(key)
        document = self._holding(key).peek(key)
        return ExistsResult(key, document is not None, document.cas if document else 0)

    @property
    def max_ttl(self) -> timedelta | int:
        """The collection's own limit: zero to inherit its bucket's, -1 to have none."""
        seconds = self._live().max_ttl_s
        return -1 if seconds < 0 else timedelta(seconds=seconds)

    @max_ttl.setter
    def max_ttl(self, max_ttl: Duration | None) -> None:
        with self._guard.lock:
            self._live().max_ttl_s = check_max_ttl(max_ttl_s(max_ttl), -1)

    # Whole documents

    def get(self, key: str, *, with_expiry: bool = True) -> GetResult:
        """Read a document. As on a server, this removes it if it has expired."""
        with self._guard.lock:
            return _got(self._holding(key).get(key))

    @locked
    def get_and_touch(self, key: str, expiry: Expiry) -> GetResult:
        return _got(self._holding(key).touch(key, self._expiry(expiry) or 0))

    @locked
    def get_multi(self, keys: Iterable[str]) -> MultiResult:
        """`.results` has the documents found, and `.exceptions` says why the rest were not."""
        store, outcome = self._live(), MultiResult({}, {})
        several = isinstance(keys, Iterable) and not isinstance(keys, str)
        listed: list[Any] = list(keys) if several else [keys]
        for key in listed:
            self._holding(key)  # Before any is read, since a read may remove a document.
        for key in listed:
            try:
                outcome.results[key] = _got(store.get(key))
            except (errors.DocumentNotFoundException, errors.InvalidKeyException) as error:
                outcome.exceptions[key] = error.with_traceback(None)
        return outcome

    @locked
    def insert(self, key: str, value: object, *, expiry: Expiry = None) -> MutationResult:
        return _wrote(self._holding(key).insert(key, values.encode(value), self._expiry(expiry)))

    def upsert(
        self,
        key: str,
        value: object,
        *,
        expiry: Expiry = None,
        preserve_expiry: bool = False,
        cas: int = 0,
    ) -> MutationResult:
        """Create or overwrite a document. With a `cas`, this is `replace`."""
        if cas:
            return self.replace(key, value, expiry=expiry, preserve_expiry=preserve_expiry, cas=cas)
        with self._guard.lock:
            store = self._store
            if store.dropped or type(key) is not str:
                store = self._holding(key)
            seconds = None if expiry is None else expiry_s(expiry, store.clock)
            document = store.upsert(key, values.encode(value), seconds, None, preserve_expiry)
            return MutationResult(key, document.cas)

    @locked
    def upsert_multi(
        self,
        documents: Mapping[str, object] | Iterable[tuple[str, object]],
        *,
        expiry: Expiry = None,
        preserve_expiry: bool = False,
    ) -> MultiResult:
        """Upsert many documents. If any is refused, none is written."""
        store, seconds = self._live(), self._expiry(expiry)
        bodies = {key: values.encode(value) for key, value in _by_key(documents).items()}
        for key, body in bodies.items():
            store.check_key(key)
            store.check_size(key, body)
        written = {
            key: MutationResult(key, store.upsert(key, body, seconds, None, preserve_expiry).cas)
            for key, body in bodies.items()
        }
        return MultiResult(written, {})

    @locked
    def replace(
        self,
        key: str,
        value: object,
        *,
        expiry: Expiry = None,
        preserve_expiry: bool = False,
        cas: int = 0,
    ) -> MutationResult:
        body, seconds = values.encode(value), self._expiry(expiry)
        return _wrote(
            self._holding(key).replace(key, body, seconds, None, preserve_expiry, _cas(cas))
        )

    @locked
    def remove(self, key: str, *, cas: int = 0) -> MutationResult:
        return _wrote(self._holding(key).remove(key, _cas(cas)))

    @locked
    def touch(self, key: str, expiry: Expiry) -> MutationResult:
        """Set a document's expiry, or clear it with 0."""
        return _wrote(self._holding(key).touch(key, self._expiry(expiry) or 0))

    def get_and_lock(self, key: str, lock_time: Duration = 15) -> NoReturn:
        raise errors.NotModelledError(
            "evsim does not model locks. Use get, then replace with cas=."
        )

    # Parts of documents

    @locked
    def lookup_in(self, key: str, specs: Sequence[Spec]) -> SubdocumentResult:
        """Read paths, given as specs from `evsim.subdocument`. Each succeeds or fails alone."""
        document, found = subdocument.lookup_in(self._holding(key), key, _specs(specs))
        return SubdocumentResult(key, document.cas, found)

    @locked
    def mutate_in(
        self,
        key: str,
        specs: Sequence[Spec],
        *,
        store_semantics: str = "replace",
        expiry: Expiry = None,
        preserve_expiry: bool = False,
        cas: int = 0,
    ) -> SubdocumentResult:
        """Change paths, all or none. `store_semantics` "upsert" or "insert" may create the key."""
        if store_semantics not in ("replace", "upsert", "insert"):
            raise errors.InvalidArgumentException(
                'store_semantics is "replace", "upsert" or "insert".'
            )
        document, counters = subdocument.mutate_in(
            self._holding(key),
            key,
            _specs(specs),
            semantics=store_semantics,
            cas=_cas(cas),
            expiry=self._expiry(expiry),
            preserve_expiry=preserve_expiry,
        )
        return SubdocumentResult(key, document.cas, counters)

    # Counters and raw bytes

    def binary(self) -> "Collection":
        """The SDK keeps the next four methods behind this call. Here they are at hand too."""
        return self

    def increment(
        self, key: str, delta: int = 1, *, initial: int | None = 0, expiry: Expiry = None
    ) -> CounterResult:
        """An absent key is created as `initial`, with no step, or not found if that is None."""
        return self._count(key, _unsigned("delta", delta), initial, expiry)

    def decrement(
        self, key: str, delta: int = 1, *, initial: int | None = 0, expiry: Expiry = None
    ) -> CounterResult:
        """As `increment`, but downwards, stopping at 0."""
        return self._count(key, -_unsigned("delta", delta), initial, expiry)

    @locked
    def append(self, key: str, value: str | bytes, *, cas: int = 0) -> MutationResult:
        return _wrote(binary.join(self._holding(key), key, b"", _raw(value), _cas(cas)))

    @locked
    def prepend(self, key: str, value: str | bytes, *, cas: int = 0) -> MutationResult:
        return _wrote(binary.join(self._holding(key), key, _raw(value), b"", _cas(cas)))

    @locked
    def _count(self, key: str, delta: int, initial: int | None, expiry: Expiry) -> CounterResult:
        start = None if initial is None else _unsigned("initial", initial)
        document = binary.count(self._holding(key), key, delta, start, self._expiry(expiry))
        return CounterResult(key, document.cas, int(document.body))

    # Files

    @locked
    def load(
        self, /, data: Any, key: "KeyRule | None" = None, *, expiry: Expiry = None, **options: Any
    ) -> int:
        """Upsert every document of a file, DataFrame or iterable, or none. See docs/files.md."""
        from evsim.data import files

        store = self._live()
        random = Random(f"{self._engine.seed}/{self.path}/{store.bucket.writes}")
        return files.load(store, data, key, expiry=self._expiry(expiry), random=random, **options)

    @locked
    def save(self, /, path: "FilePath", **options: Any) -> int:
        """Write the readable documents as JSON lines, which `load` reads back."""
        from evsim.data import files

        return files.save(self._live(), path, **options)

    def __repr__(self) -> str:
        if self._engine.cluster.find(self._store.keyspace) is None:
            return f"<Collection {self.path}: dropped>"
        store = self._live()
        expired = len(store.expiries.lapsed)
        lingering = f", and {expired:,} expired but still stored" if expired else ""
        return f"<Collection {self.path}: {store.readable_count():,} documents{lingering}>"


def _got(document: Document) -> GetResult:
    return GetResult(document.key, values.decode(document.body), document.cas, document.expiry)


def _wrote(document: Document) -> MutationResult:
    return MutationResult(document.key, document.cas)


def _unsigned(name: str, number: int) -> int:
    return whole(name, number, 0, 2**64 - 1)


def _by_key(documents: Any) -> Mapping[str, object]:
    if isinstance(documents, Mapping):
        return documents
    # Listed first, so that an error in the user's own generator stays itself.
    listed = list(documents) if isinstance(documents, Iterable) else [documents]
    if not all(
        isinstance(p, tuple | list) and len(p) == 2 and isinstance(p[0], str) for p in listed
    ):
        raise errors.InvalidArgumentException(
            "Give a dict of values by key, or (key, value) pairs, with keys that are text. For "
            "documents that hold their keys, or a DataFrame, use load(data, key=...)."
        )
    return dict(listed)


def _specs(specs: Sequence[Spec]) -> list[Spec]:
    listed = list(specs) if isinstance(specs, Iterable) else [specs]
    if not all(isinstance(spec, Spec) and isinstance(spec.path, str) for spec in listed):
        raise errors.InvalidArgumentException(
            'Give a list of specs whose paths are text, such as [evsim.subdocument.get("name")].'
        )
    return listed


def _cas(cas: int) -> int:
    return _unsigned("cas", cas or 0)


def _raw(value: str | bytes) -> bytes:
    if not isinstance(value, str | bytes):
        raise errors.InvalidArgumentException("Only text or bytes can be joined to a body.")
    return value if isinstance(value, bytes) else value.encode(errors="replace")
