"""Inline SQL++, found as the server finds it and rewritten to calls."""

import json
import re
from typing import NamedTuple

from evsim.data.keyspace import Keyspace
from evsim.errors import QueryError
from evsim.eventing.code.masking import blank_comments

_KEYWORD = re.compile(
    r"(?:advise|alter|build|create|drop|execute|explain|from|grant|infer|insert|merge|prepare"
    r"|rename|revoke|select|update|upsert|delete\s+from|with\s+\w+\s+as)\s",
    re.IGNORECASE,
)


class Rejected(NamedTuple):
    """Text that looked like a statement and is not one. If V8 stumbles on it, this is why."""

    lines: range
    offset: int
    description: str


class Transpiled(NamedTuple):
    code: str
    targets: list[Keyspace]
    rejected: list[Rejected]


def transpile(code: str, masked: str) -> Transpiled:
    """Every line keeps its number."""
    parts: list[str] = []
    targets: list[Keyspace] = []
    rejected: list[Rejected] = []
    copied = end = 0
    line = 1
    while (keyword := _KEYWORD.search(masked, end)) and (
        stop := masked.find(";", keyword.end()) + 1
    ):
        from evsim import sqlpp  # Only code that may hold a statement pays for the parser.

        start = end + len(masked[end : keyword.start()].rstrip("("))
        line += code.count("\n", end, start)
        statement = blank_comments(code[start:stop])
        breaks = statement.count("\n")
        try:
            found = sqlpp.inspect(statement)
        except QueryError as error:
            if not re.match(r"[\w$.]", masked[start - 1 : start]):
                lines, offset = range(line, line + breaks + 1), start + (error.position or 0)
                rejected.append(Rejected(lines, offset, error.description))
        else:
            captured = ", ".join(f"'${name}':{name}" for name in found.parameters)
            call = f"couchbase.n1qlQuery({json.dumps(statement)}, {{{captured}}});"
            parts += code[copied:start], call, "\n" * breaks
            copied = stop
            if found.target is not None:
                targets.append(Keyspace(*found.target))
        end, line = stop, line + breaks
    return Transpiled("".join(parts) + code[copied:], targets, rejected)
