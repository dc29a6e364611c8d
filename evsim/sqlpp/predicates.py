"""The tests that filters are made of, with short ways for the usual types."""

import operator

from evsim.sqlpp.operators import OPERATORS, ORDERINGS
from evsim.sqlpp.run import Evaluate, Row
from evsim.sqlpp.values import MISSING, Value, equals, identity, is_valued, truth

_SHORT = 1000  # A string this long is compared without counting the work.
_WORTH_HASHING = 8


def logic(decisive: bool, operands: list[Evaluate]) -> Evaluate:
    stronger = None if decisive else MISSING  # Of the two unknowns.

    def evaluate(row: Row) -> Value:
        verdict: Value = not decisive
        for operand in operands:
            value = operand(row)
            if value is None or value is MISSING:
                verdict = verdict if verdict is stronger else value
            elif (value if type(value) is bool else truth(value)) is decisive:
                return decisive
        return verdict

    return evaluate


def comparison(symbol: str, left: Evaluate, right: Evaluate) -> Evaluate:
    general, holds = OPERATORS[symbol], ORDERINGS.get(symbol, operator.eq)

    def evaluate(row: Row) -> Value:
        a, b = left(row), right(row)
        kind = type(a)
        if kind is str:
            if type(b) is str and len(a) < _SHORT:
                return holds(a, b)
        elif (kind is int or kind is float) and type(b) in (int, float) and a == a and b == b:
            return holds(a, b)
        return general(row[0], a, b)

    return evaluate


def comparison_with(
    constant: Value, symbol: str, left: Evaluate, member: tuple[int, str] | None
) -> Evaluate:
    """The commonest test in a scan. `member` is a slot and a name, if `left` only reads that."""
    general = comparison(symbol, left, lambda row: constant)
    short = type(constant) is int or (type(constant) is str and len(constant) < _SHORT)
    if not (member and short):
        return general
    (slot, name), alike, holds = member, type(constant), ORDERINGS.get(symbol, operator.eq)

    def evaluate(row: Row) -> Value:
        base = row[slot]
        value: Value = base.get(name, MISSING) if type(base) is dict else MISSING
        if type(value) is alike:
            return holds(value, constant)
        return value if value is MISSING else general(row)

    return evaluate


def negation(operand: Evaluate) -> Evaluate:
    general = OPERATORS["NOT"]

    def evaluate(row: Row) -> Value:
        value = operand(row)
        return not value if type(value) is bool else general(row[0], value)

    return evaluate


def membership(left: Evaluate, right: Evaluate) -> Evaluate:
    among = OPERATORS["IN"]

    def evaluate(row: Row) -> Value:
        run, value, array = row[0], left(row), right(row)
        if type(array) is not list or len(array) < _WORTH_HASHING or not is_valued(value):
            return among(run, value, array)
        known = run.memo.get(evaluate)
        if known is None or known[0] is not array:
            # `=` is untrue of NaN, and of whatever holds an unknown.
            findable = {identity(each) for each in run.weigh(array) if equals(each, each) is True}
            known = array, findable, [u for u in (None, MISSING) if u in array]
            run.memo[evaluate] = known
        return identity(run.weigh(value)) in known[1] or among(run, value, known[2])

    return evaluate
