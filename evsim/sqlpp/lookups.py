"""Finding, without a scan, the documents or elements that a condition could hold for.

A lookup only narrows the candidates. The condition is still tested on each of them.
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable, Sequence
from heapq import merge
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from evsim.data.document import Document
from evsim.data.indexes import Indexes
from evsim.data.store import Store
from evsim.data.values import decode
from evsim.errors import LimitError, QueryError, QueryLimitError
from evsim.sqlpp import patterns
from evsim.sqlpp import tree as t
from evsim.sqlpp.run import Evaluate, Row, Run
from evsim.sqlpp.scope import VOLATILE, Compiled, Scope, Variable
from evsim.sqlpp.values import Value, identity, is_valued

# The index entry of whatever fails or warns when it is evaluated. It is always a candidate,
# so that the failure shows just as it does in a scan.
_TROUBLED = object()
_DOCUMENT_KEY = "the document's key"
_SURELY_FEW = 100


class Probe(NamedTuple):
    """`inner = outer`, `inner IN outer` or `inner LIKE outer`, where inner is the term's side."""

    operator: str
    inner: Compiled
    outer: Evaluate
    name: Hashable  # Of the index.

    def wanted(self, row: Row) -> list[Value]:
        value = row[0].weigh(self.outer(row))
        if self.operator != "IN":
            return [value] if is_valued(value) else []
        return list(filter(is_valued, value)) if type(value) is list else []

    def entries(self, row: Row) -> list[Hashable]:
        return [_TROUBLED, *map(identity, self.wanted(row))]

    def entry(self, row: Row) -> Hashable:
        run = row[0]
        run.spend(self.inner.cost)
        warnings, run.warnings = run.warnings, []
        try:
            entry = identity(self.inner.evaluate(row))
            return _TROUBLED if run.warnings else entry
        except QueryLimitError:
            raise
        except QueryError:
            return _TROUBLED
        finally:
            run.warnings = warnings


def probes_for(node: t.Expression, scope: Scope, term: Variable) -> list[Probe]:
    """Probes of which one must find the term's row for the condition to hold. None may exist."""
    while isinstance(node, t.Parenthesised):
        node = node.inner
    if not isinstance(node, t.Operation):
        return []
    if node.operator == "OR":
        branches = [probes_for(operand, scope, term) for operand in node.operands]
        return [probe for branch in branches for probe in branch] if all(branches) else []
    operands = [scope.statement.operands.get(id(operand)) for operand in node.operands]
    if node.operator not in ("=", "IN", "LIKE") or len(operands) != 2:
        return []
    own = {term.slot, term.extra}
    for side in (0, 1) if node.operator == "=" else (0,):
        inner, outer = operands[side], operands[1 - side]
        if not (inner and outer and inner.slots and inner.slots <= own):
            continue
        if outer.slots & {*own, VOLATILE} or not _is_fixed(node.operands[side]):
            continue
        name = scope.signature(node.operands[side], any_slot=True)
        if name == scope.signature(t.Field(t.Call("META", [t.Slot(1, "")]), "id"), any_slot=True):
            name = _DOCUMENT_KEY
        if node.operator != "LIKE" or (name is _DOCUMENT_KEY and term.keyspace):
            return [Probe(node.operator, inner, outer.evaluate, name)]
    return []


def _is_fixed(node: t.Expression) -> bool:
    """Whether it gives the same for a document in every statement."""
    nodes = list(t.walk(node))
    calls = [each.name for each in nodes if isinstance(each, t.Call)]
    return not (
        any(isinstance(each, t.Parameter | t.Query) for each in nodes)
        or any(name.startswith(("NOW_", "CLOCK_")) for name in calls)
        or ("META" in calls and any(isinstance(each, t.Comprehension) for each in nodes))
    )


def candidates(
    row: Row, store: Store, term: Variable, lookups: list[list[Probe]], sieve: Compiled | None
) -> Iterable[Document]:
    """Stored documents in key order, expired ones included."""
    run: Run = row[0]
    indexes = run.catalogue.indexes.get(store)
    if indexes is None:
        indexes = run.catalogue.indexes[store] = Indexes(store)
    best: Sequence[str] | None = None
    for probes in lookups:
        found = [_keys(row, store, indexes, term, probe) for probe in probes]
        known = [keys for keys in found if keys is not None]
        if len(known) == len(found):
            keys = known[0] if len(known) == 1 else sorted(set().union(*known))
            best = keys if best is None or len(keys) < len(best) else best
    if best is None and sieve:
        best = _sifted(row, store, term, sieve)
    documents = map(store.documents.__getitem__, indexes.ordered_keys() if best is None else best)
    if not store.overlays:
        return documents
    by_key = attrgetter("key")
    made = sorted((each for overlay in store.overlays for each in overlay.documents()), key=by_key)
    run.spend(len(made))
    return merge(documents, made, key=by_key)


def _sifted(row: Row, store: Store, term: Variable, sieve: Compiled) -> list[str] | None:
    """The keys that pass a selective test, or None if it is not one, or if it fails or warns.

    Reading in key order jumps about in memory, and is several times slower than this.
    """
    run, slot, extra = row[0], term.slot, term.extra
    test = sieve.evaluate
    run.spend(sieve.cost * len(store.documents))
    keys: list[str] = []
    warnings, run.warnings = run.warnings, []
    try:
        for seen, document in enumerate(store.documents.values()):
            row[slot], row[extra] = decode(document.body), document
            if test(row) is True:
                keys.append(document.key)
                if len(keys) > _SURELY_FEW + seen // 2:
                    return None
        return None if run.warnings else sorted(keys)
    except (QueryError, LimitError):
        return None
    finally:
        run.warnings = warnings


def _keys(
    row: Row, store: Store, indexes: Indexes, term: Variable, probe: Probe
) -> Sequence[str] | None:
    if probe.name is not _DOCUMENT_KEY:

        def entry(document: Document) -> Hashable:
            row[term.slot], row[term.extra] = decode(document.body), document
            return probe.entry(row)

        return indexes.find(probe.name, entry, probe.entries(row))
    texts = [value for value in probe.wanted(row) if type(value) is str]
    if probe.operator != "LIKE" or not texts:
        return sorted({key for key in texts if key in store.documents})
    prefix, keys = patterns.like_prefix(texts[0]), indexes.ordered_keys()
    onward = map(keys.__getitem__, range(bisect_left(keys, prefix), len(keys)))
    return list(takewhile(lambda key: key.startswith(prefix), onward)) if prefix else None


def element_finder(
    term: Variable, lookups: list[list[Probe]]
) -> Callable[[Row, list[Value]], Iterable[int]]:
    """Gives the positions worth testing in an array, which is hashed once it has come twice."""
    probe = next((probes[0] for probes in lookups if len(probes) == 1), None)

    def positions(row: Row, array: list[Value]) -> Iterable[int]:
        if probe is None:
            return range(len(array))
        entries = probe.entries(row)
        previous, table = row[0].memo.get(positions, (None, None))
        if previous is not array:
            row[0].memo[positions] = array, None
            return range(len(array))
        if table is None:
            table = {}
            for position, element in enumerate(array):
                row[term.slot], row[term.extra] = element, position
                table.setdefault(probe.entry(row), []).append(position)
            row[0].memo[positions] = array, table
        return sorted(position for entry in set(entries) for position in table.get(entry, ()))

    return positions
