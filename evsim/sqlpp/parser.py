"""From tokens to a tree, by the LALR tables that lark made from grammar.lark."""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from evsim import limits
from evsim.errors import QueryError, QueryLimitError
from evsim.sqlpp import builder
from evsim.sqlpp.lexer import RESERVED, Token, tokenise
from evsim.sqlpp.tree import Node, Unsupported

# Statements known by their opening words alone. None of these can open a JavaScript statement.
_REFUSED = re.compile(
    r"""(?:CREATE(?:\ OR\ REPLACE)?|DROP|ALTER)\ (?:FUNCTION|SEQUENCE|USER|GROUP|BUCKET|DATABASE)\b
    | (?:CREATE|DROP|ALTER)\ VECTOR\ INDEX\b | ALTER\ (?:INDEX|COLLECTION)\b
    | (?:EXECUTE|EXPLAIN)\ FUNCTION\b | (?:UPDATE\ STATISTICS|(?:FLUSH|TRUNCATE)\ COLLECTION)\b
    | GRANT(?=\ \w.*\ TO\ ) | REVOKE(?=\ \w.*\ FROM\ )
    | (?:INFER|ANALYZE)(?=\ (?!IN\b|INSTANCEOF)\w)
    | (?:BEGIN|START|COMMIT|ROLLBACK|SET)\ (?:WORK|TRAN|TRANSACTION)\b
    | (?:BEGIN|COMMIT|ROLLBACK)(?=[ ;]*$) | SAVEPOINT(?=\ \w)""",
    re.VERBOSE,
)


class Rule(NamedTuple):
    origin: str
    length: int
    build: Callable[..., Any] | None  # None hands a rule's only child on.
    kept: list[int | None]  # The children that `build` takes. None is an absent `[part]`.
    spliced: list[int]  # The children that are lists of children.


class State(NamedTuple):
    default: int | None
    # A move of 0 or more is the state to shift to; `~move` is the rule to reduce by.
    moves: dict[str, int]


@cache
def _tables() -> tuple[list[Rule], list[State], int]:
    tables = json.loads(Path(__file__).with_name("tables.json").read_bytes())
    rules = [
        Rule(origin, length, None, kept, spliced)
        if (name, length) == ("first", 1) and not spliced
        else Rule(origin, length, getattr(builder, name), kept, spliced)
        for origin, length, name, kept, spliced in tables["rules"]
    ]
    shared = tables["shared"]
    states = [State(default, shared[index] | own) for default, index, own in tables["states"]]
    return rules, states, tables["end"]


def parse(text: str) -> Node:
    tokens = tokenise(text)
    try:
        tree = _reduce(tokens)
    except QueryError:
        words = (t.kind if t.kind != "NAME" else re.sub(r"\W", "_", t.value) for t in tokens[:-1])
        if refused := _REFUSED.match(" ".join(words).upper()):
            return Unsupported(refused[0], at=tokens[0].at)
        raise
    level = [tree]
    for _ in range(limits.QUERY_DEPTH):
        level = [child for node in level for child in node.children()]
        if not level:
            return tree
    raise QueryLimitError(
        f"A statement may nest {limits.QUERY_DEPTH} levels deep. Name some parts with LET or WITH.",
        position=level[0].at if level[0].at >= 0 else None,
    )


def _reduce(tokens: list[Token]) -> Node:
    rules, states, end = _tables()
    stack = [0]
    values: list[Any] = []
    starts: list[int] = []
    for index, token in enumerate(tokens):
        kind, reached = token.kind, states[stack[-1]]
        while True:
            if kind == "$END" and stack[-1] == end:
                return values[0]  # type: ignore[no-any-return]
            default, moves = states[stack[-1]]
            move = moves.get(kind, default)
            if move is None:
                raise _syntax_error(tokens, index, reached, moves)
            if move >= 0:
                break
            origin, length, build, kept, spliced = rules[~move]
            if build is None:
                stack[-1] = states[stack[-2]].moves[origin]
                continue
            base = len(values) - length
            at = starts[base] if length else token.at
            value = _build(build, values[base:], kept, spliced, at)
            values[base:] = [value]
            starts[base:] = [at]
            stack[base + 1 :] = [states[stack[base]].moves[origin]]
        stack.append(move)
        values.append(token)
        starts.append(token.at)
    raise AssertionError("$END is never shifted")


def _build(
    build: Callable[..., Any], parts: list[Any], kept: list[int | None], spliced: list[int], at: int
) -> Any:
    children: list[Any] = []
    for index in kept:
        if index is None:
            children.append(None)
        elif index not in spliced:
            children.append(parts[index])
        elif children:
            children += parts[index]
        else:
            children = parts[index]  # Not copied, or a long list would take quadratic time.
    if build is builder.splice:
        return children
    try:
        value = build(*children)
    except QueryError as error:
        error.position = at if error.position is None else error.position
        raise
    if isinstance(value, Node) and value.at < 0:
        value.at = at
    return value


def _syntax_error(
    tokens: list[Token], index: int, reached: State, moves: dict[str, int]
) -> QueryError:
    token = tokens[index]
    before = [earlier.kind for earlier in tokens[max(index - 3, 0) : index]]
    hint = ""
    expected = sorted(kind for kind in moves if kind == kind.upper())
    if token.kind in RESERVED and ("NAME" in moves or "NAME" in reached.moves):
        hint = f" It is a reserved word: as a name, write `{token.value}`."
    elif before[-1:] == ["NAME"] and token.kind == "-":
        hint = " A name that holds a hyphen needs back-ticks."
    elif token.kind == "," and before[1:2] == ["("] and before[0].endswith("IN"):
        hint = " IN takes an array: IN [1, 2]."
    elif before[-1:] == [";"]:
        hint = " Run one statement at a time."
    elif 0 < len(expected) <= 4:
        hint = f" Expected {' or '.join('a name' if k == 'NAME' else k for k in expected)}."
    place = "the end of the statement" if token.kind == "$END" else f"{token.value!r:.60}"
    return QueryError(f"Syntax error at {place}.{hint}", 3000, token.at)
