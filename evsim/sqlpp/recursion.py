"""WITH RECURSIVE."""

import math
from collections.abc import Hashable

from evsim import limits
from evsim.errors import QueryError
from evsim.sqlpp import tree as t
from evsim.sqlpp.expressions import compile_expression, compile_optional
from evsim.sqlpp.grouping import is_grouped
from evsim.sqlpp.run import Evaluate, Row
from evsim.sqlpp.scope import Scope, Variable
from evsim.sqlpp.values import NUMBERS, Value, identity


def recurs(common: t.Common) -> bool:
    if (common.cycle or common.options) and not common.recursive:
        raise QueryError("CYCLE and OPTIONS need WITH RECURSIVE.", 3300, common.at)
    if common.recursive:
        _check_clauses(common.value, common)
    return common.recursive and _references(common.value, common.name) > 0


def compile_recursion(common: t.Common, variable: Variable, scope: Scope) -> Evaluate:
    anchor_node, step_node, unique = _split(common)
    anchor = scope.statement.compile_query(anchor_node, scope)
    step = scope.statement.compile_query(step_node, scope.with_common(variable))
    options = compile_optional(common.options or t.ObjectOf([]), scope)
    over_rows, slot = scope.over_rows()
    cycle = [compile_expression(key, over_rows) for key in common.cycle or ()]

    def is_new(row: Row, value: Value, seen: set[Hashable]) -> bool:
        row[slot] = value
        marks = [("row", identity(value))] if unique else []
        marks += [("cycle", identity([key(row) for key in cycle]))] if cycle else []
        new = seen.isdisjoint(marks)
        seen.update(marks)
        return new

    def evaluate(row: Row) -> Value:
        given = _settings(options(row), common)
        levels = given.get("levels", math.inf if given else limits.QUERY_RECURSION_LEVELS)
        most = given.get("documents", math.inf if given else limits.QUERY_RECURSION_ROWS)
        results: list[Value] = []
        seen: set[Hashable] = set()
        level, found = 0, anchor(row)
        while fresh := [value for value in found if is_new(row, value, seen)]:
            results += fresh
            if level >= levels or len(results) >= most:
                if not given:
                    row[0].warn(
                        f"{common.name} stopped at its default limit. Set OPTIONS to go on."
                    )
                break
            row[variable.slot] = fresh
            level, found = level + 1, step(row)
        return results[: int(min(most, len(results)))]

    return evaluate


def _settings(options: Value, common: t.Common) -> dict[str, float]:
    if not (
        type(options) is dict
        and options.keys() <= {"levels", "documents"}
        and all(type(value) in NUMBERS for value in options.values())
    ):
        raise QueryError('OPTIONS takes {"levels": n, "documents": n}.', 3302, common.at)
    return {name: value if value >= 0 else math.inf for name, value in options.items()}


def _references(node: t.Node, name: str) -> int:
    """How many FROM terms read the name, or 1 if only some other expression does."""

    def is_name(each: t.Node) -> bool:
        return isinstance(each, t.Identifier) and each.name == name

    terms = sum(isinstance(each, t.Term) and is_name(each.source) for each in t.walk(node))
    return terms or int(isinstance(node, t.Query) and any(map(is_name, t.walk(node))))


def _refusal(common: t.Common, what: str, code: int = 3300) -> QueryError:
    return QueryError(f"The recursive query {common.name} {what}.", code, common.at)


def _check_clauses(node: t.Node, common: t.Common) -> None:
    if isinstance(node, t.Query):
        if node.order or node.paging.limit or node.paging.offset:
            raise _refusal(common, "cannot have ORDER BY, LIMIT or OFFSET")
        _check_clauses(node.body, common)
    elif isinstance(node, t.Compound):
        for operand in node.operands:
            _check_clauses(operand, common)
    elif isinstance(node, t.Block):
        if node.projection.distinct or is_grouped(node, []):
            raise _refusal(common, "cannot have DISTINCT, grouping or aggregates")
        if any(link.side != "INNER" for link in node.links):
            raise _refusal(common, "cannot have an outer join")


def _split(common: t.Common) -> tuple[t.Query, t.Query, bool]:
    match common.value:
        case t.Query(commons, t.Compound([*operators, last], [*operands, final])) if (
            "UNION" in last
        ):
            anchor = t.Query(commons, t.Compound(operators, operands), [], t.Paging())
            step = t.Query(commons, final, [], t.Paging())
        case _:
            raise _refusal(common, "must be: anchor UNION [ALL] step")
    if _references(anchor, common.name) or _references(step, common.name) > 1:
        raise _refusal(common, "may refer to itself once, and only after UNION", 3301)
    return anchor, step, last == "UNION"
