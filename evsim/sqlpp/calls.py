"""Calls: their argument counts, and those that are operators by another name."""

from evsim.errors import QueryError
from evsim.sqlpp import tree as t

_MANY = 99

# The operator, and the fewest and most arguments.
_OPERATOR_FORMS = {
    "ADD": ("+", 2, _MANY),
    "SUB": ("-", 2, 2),
    "MULT": ("*", 2, _MANY),
    "DIV": ("/", 2, 2),
    "MOD": ("%", 2, 2),
    "POWER": ("^", 2, 2),
    "NEG": ("NEGATIVE", 1, 1),
    "SLICE": ("[:]", 2, 3),
    "EQ": ("=", 2, 2),
    "LT": ("<", 2, 2),
    "LE": ("<=", 2, 2),
    "GT": (">", 2, 2),
    "GE": (">=", 2, 2),
    "ISNULL": ("IS NULL", 1, 1),
    "ISMISSING": ("IS MISSING", 1, 1),
    "ISVALUED": ("IS VALUED", 1, 1),
    "ISKNOWN": ("IS VALUED", 1, 1),
    "ELEMENT": ("[]", 2, 2),
    "FIELD": (".[]", 2, 2),
    "BETWEEN": ("BETWEEN", 3, 3),
    **{name: (name, 2, _MANY) for name in ("AND", "OR")},
    **{name: (name, 2, 2) for name in ("LIKE", "IN", "WITHIN")},
    **{name: (name, 1, 1) for name in ("NOT", "EXISTS")},
}
_NEGATED_FORMS = {"NE": "EQ", "ISNOTNULL": "ISNULL", "ISNOTMISSING": "ISMISSING"}
_NEGATED_FORMS |= {"ISNOTVALUED": "ISVALUED", "ISNOTKNOWN": "ISVALUED"}


def check_count(node: t.Call, fewest: int, most: float) -> None:
    if not fewest <= len(node.arguments) <= most:
        wanted = f"{fewest}" if fewest == most else f"{fewest} to {most}"
        wanted = f"{fewest} or more" if most >= _MANY else wanted
        plural = "" if most == 1 == fewest else "s"
        raise QueryError(
            f"{node.name} takes {wanted} argument{plural}, not {len(node.arguments)}.",
            3000,
            node.at,
        )


def operator_form(node: t.Call) -> t.Operation | None:
    name = node.name.replace("_", "") if node.name.startswith("IS_") else node.name
    form = _OPERATOR_FORMS.get(_NEGATED_FORMS.get(name, name))
    if form is None:
        return None
    symbol, fewest, most = form
    check_count(node, fewest, most)
    count = 2 if most == _MANY else most
    operation = t.Operation(symbol, node.arguments[:count], at=node.at)
    for argument in node.arguments[count:]:
        operation = t.Operation(symbol, [operation, argument], at=node.at)
    return t.Operation("NOT", [operation]) if name in _NEGATED_FORMS else operation
