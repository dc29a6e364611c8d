"""Finding, without a scan, the documents or elements that a condition could hold for.

A lookup only narrows the candidates. The condition is still tested on each of them.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from evsim.data.document import Document
from evsim.data.indexes import BY_KEY, PAST_ALL_KEYS, Found, Indexes, union
from evsim.data.store import Store
from evsim.data.values import decode
from evsim.errors import LimitError, QueryError, QueryLimitError
from evsim.sqlpp import patterns
from evsim.sqlpp import tree as t
from evsim.sqlpp.bodies import BATCH, Members, batches
from evsim.sqlpp.run import Evaluate, Row
from evsim.sqlpp.scope import VOLATILE, Compiled, Scope, Variable
from evsim.sqlpp.values import Value, identity, is_valued

# The index entry of whatever fails or warns when it is evaluated. It is always a candidate,
# so that the failure shows just as it does in a scan.
_TROUBLED = object()
_DOCUMENT_KEY = "the document's key"
_SURELY_FEW = 100
_MIRRORED = {"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Probe(NamedTuple):
    """`inner = outer` or `inner IN outer`, where inner is the term's side.

    If inner is the document's key, the operator may also be LIKE, `<` or one of its kin.
    """

    operator: str
    inner: Compiled
    outer: Evaluate
    name: Hashable  # Of the index.

    @property
    def names_keys(self) -> bool:
        return self.name is _DOCUMENT_KEY and self.operator in ("=", "IN")

    @property
    def bounds_keys(self) -> bool:
        return self.operator not in ("=", "IN")

    def bounds(self, row: Row) -> tuple[str, str]:
        """The lowest key that can match, and the lowest above all that can."""
        text, low, high = self.outer(row), "", PAST_ALL_KEYS
        if type(text) is not str:
            return low, high
        if self.operator == "LIKE":
            prefix = patterns.like_prefix(text)
            return prefix, prefix + high
        edge = text + "\0" if self.operator in (">", "<=") else text
        return (edge, high) if self.operator.startswith(">") else (low, edge)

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
    if node.operator not in (*_MIRRORED, "IN", "LIKE") or len(operands) != 2:
        return []
    own = {term.slot, term.extra}
    for side in (0, 1) if node.operator in _MIRRORED else (0,):
        inner, outer = operands[side], operands[1 - side]
        if not (inner and outer and inner.slots and inner.slots <= own):
            continue
        if outer.slots & {*own, VOLATILE} or not _is_fixed(node.operands[side]):
            continue
        name = scope.signature(node.operands[side], any_slot=True)
        if name == scope.signature(t.Field(t.Call("META", [t.Slot(1, "")]), "id"), any_slot=True):
            name = _DOCUMENT_KEY
        operator = _MIRRORED[node.operator] if side else node.operator
        probe = Probe(operator, inner, outer.evaluate, name)
        if not probe.bounds_keys or (name is _DOCUMENT_KEY and term.keyspace):
            return [probe]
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


def looked_up(
    row: Row, store: Store, term: Variable, lookups: list[list[Probe]], limited: bool
) -> Iterable[Document] | None:
    """In key order, the stored documents worth testing, expired ones included; or None, to scan."""
    for probes in lookups:
        if all(probe.names_keys for probe in probes):
            return _under_keys(row, store, probes).documents
    own, *others = row[0].indexes_of(store)
    found = _narrowed(row, store, own, term, lookups, limited)
    if found is None:
        return None
    made = [_narrowed(row, store, i, term, lookups, limited) or i.between() for i in others]
    return union([found, *made]).documents


def _narrowed(
    row: Row,
    store: Store,
    indexes: Indexes,
    term: Variable,
    lookups: list[list[Probe]],
    limited: bool,
) -> Found | None:
    def find(probe: Probe) -> Found | None:
        if probe.names_keys:
            return _under_keys(row, store, [probe])
        if probe.bounds_keys:
            return indexes.between(*probe.bounds(row))

        def entry(document: Document) -> Hashable:
            row[term.slot], row[term.extra] = decode(document.body), document
            return probe.entry(row)

        return indexes.find(probe.name, entry, probe.entries(row))

    best: Found | None = None
    spans = [ps[0].bounds(row) for ps in lookups if len(ps) == 1 and ps[0].bounds_keys]
    if spans:
        lows, highs = zip(*spans, strict=True)
        best = indexes.between(max(lows), min(highs), all_read=not limited)
        lookups = [ps for ps in lookups if len(ps) > 1 or not ps[0].bounds_keys]
    # An index that is not asked is not kept up, which is costly where most values are alike.
    for probes in sorted(lookups, key=lambda probes: -indexes.variety(probes[0].name)):
        if best and best.size <= len(store.documents) // 1000:
            break
        parts = [found for found in map(find, probes) if found]
        if len(parts) == len(probes) and (not best or sum(p.size for p in parts) < best.size):
            best = union(parts)
    return best


def scanned(row: Row, store: Store, limited: bool) -> Iterable[Document]:
    return union(
        [each.between(all_read=not limited) for each in row[0].indexes_of(store)]
    ).documents


def sifted(
    row: Row, store: Store, term: Variable, sieve: Compiled, names: Members, only_if_few: bool
) -> list[Document] | None:
    """In key order, the documents that pass a test; or None if it fails or warns.

    Reading in the order of storage is quicker than in key order, which jumps about in memory. That
    gain is lost if most documents pass and must be read again, so `only_if_few` then gives None.
    """
    run, slot, extra, test = row[0], term.slot, term.extra, sieve.evaluate
    run.spend(sieve.cost * store.item_count())
    kept: list[Document] = []
    seen = 0
    warnings, run.warnings = run.warnings, []
    try:
        for batch in batches(store.scan() if store.overlays else store.documents.values(), names):
            for row[extra], row[slot] in batch:
                if test(row) is True:
                    kept.append(row[extra])
            seen += BATCH
            if only_if_few and len(kept) > _SURELY_FEW + seen // 2:
                return None
        kept.sort(key=BY_KEY)
        return None if run.warnings else kept
    except (QueryError, LimitError):
        return None
    finally:
        run.warnings = warnings


def _under_keys(row: Row, store: Store, probes: list[Probe]) -> Found:
    keys = {key for probe in probes for key in probe.wanted(row) if type(key) is str}
    documents = list(filter(None, map(store.stored, sorted(keys))))
    return Found(len(documents), documents)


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
