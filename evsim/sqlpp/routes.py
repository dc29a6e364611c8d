"""Fixed paths into a value, as EXCLUDE and OBJECT_FIELD take them."""

import re
from typing import NamedTuple

from evsim import limits
from evsim.errors import QueryLimitError
from evsim.sqlpp import tree as t
from evsim.sqlpp.run import unsupported
from evsim.sqlpp.values import MISSING, Value, field, spelling

_STEP = re.compile(r"\s*(?:\.?(?:`((?:[^`]|``)++)`(i?)|([^\s.,`\[\]]+))|\[(-?\d{1,9}|\*)\]|(,))\s*")


class Step(NamedTuple):
    to: str | int | None  # A name, a position, or every member.
    caseless: bool = False


Route = list[Step]


def parse(text: str) -> list[Route]:
    """Paths separated by commas."""
    if len(text) > limits.QUERY_PATTERN_CHARACTERS:
        raise QueryLimitError(
            f"A path may have {limits.QUERY_PATTERN_CHARACTERS:,} characters.", 5010
        )
    routes: list[Route] = [[]]
    position = 0
    while position < len(text):
        match = _STEP.match(text, position)
        if not match:
            raise unsupported(f"The path {text!r:.60}")
        quoted, caseless, name, index, comma = match.groups()
        if comma:
            routes.append([])
        elif "*" in (name, index):
            routes[-1].append(Step(None))
        else:
            to = int(index) if index else name or quoted.replace("``", "`")
            routes[-1].append(Step(to, bool(caseless)))
        position = match.end()
    return [route for route in routes if route]


def of(node: t.Expression) -> Route | None:
    """The route that an expression spells, if it is a fixed path."""
    match node:
        case t.Identifier(name, caseless):
            return [Step(name, caseless)]
        case t.Field(base, name, caseless):
            step = Step(name, caseless)
        case t.Operation("[]", [base, t.Literal(int(index))]):
            step = Step(index)
        case t.Call("ARRAY_STAR", [base]) | t.Each(base):
            step = Step(None)
        case _:
            return None
    start = of(base)
    return start and [*start, step]


def follow(value: Value, route: Route) -> Value:
    for to, caseless in route:
        if to is None:
            raise unsupported("A * in this path")
        if isinstance(to, str):
            value = field(value, to, caseless)
        else:
            value = value[to] if type(value) is list and -len(value) <= to < len(value) else MISSING
    return value


def without(value: Value, route: Route) -> Value:
    """A copy that lacks whatever the route leads to."""
    (to, caseless), *rest = route
    places: list[Value]
    if type(value) is dict and not isinstance(to, int):
        places = list(value) if to is None else [spelling(value, to) if caseless else to]
        places = [place for place in places if place in value]
    elif type(value) is list and not isinstance(to, str):
        places = list(range(len(value)))[::-1] if to is None else [to]
        places = [place for place in places if -len(value) <= place < len(value)]
    else:
        return value
    copy = value.copy()
    for place in places:
        if rest:
            copy[place] = without(copy[place], rest)
        else:
            del copy[place]
    return copy
