"""`OnDelete` tried to read the document whose removal it is handling."""

from collections.abc import Iterator

from tree_sitter import Node

from evsim.diagnoses.code.accesses import READS, Access, accesses, meta_fields
from evsim.diagnoses.code.outline import Outline, name_in, only_line, outline_of
from evsim.diagnoses.finding import Finding
from evsim.diagnoses.rule import Rule, counted, last_function
from evsim.eventing.code.syntax import text_of
from evsim.eventing.engine import Engine

_MEND = (
    "The body is gone before OnDelete runs. Copy what you need in OnUpdate, or from a timer set "
    "for before the expiry."
)
_TESTS = ("!", "typeof", "==", "===", "!=", "!==")


class ReadAfterDelete(Rule):
    code = "read-after-delete"
    severity = "error"

    def in_run(self, engine: Engine) -> Iterator[Finding]:
        for seen in engine.cluster.tally.of("read-after-delete"):
            outline = outline_of(last_function(engine, seen).program)
            reads = _own_key_reads(outline)
            wanting = [read.node for read in reads if not _is_existence_check(outline, read)]
            if reads and not wanting:
                continue  # Asking whether the key was made again is right.
            message = (
                f"OnDelete read its own key from {seen.subject} {counted(seen.count, 'time')}, "
                "and got nothing."
            )
            yield self.seen(seen, only_line(wanting), message, _MEND)


def _own_key_reads(outline: Outline) -> list[Access]:
    reached = outline.reached_from("OnDelete")
    return [
        access
        for access in accesses(outline, outline.definition.source)
        if access.operation in (*READS, "?")
        and outline.owner(access.node) in reached
        and _may_be_own_key(outline, access)
    ]


def _may_be_own_key(outline: Outline, access: Access) -> bool:
    key = access.target
    if entry := meta_fields(outline, access).get("id"):
        key = entry.child_by_field_name("value")
    made_up = ("string", "binary_expression", "template_string")
    return key is None or outline.value(key).type not in made_up


def _is_existence_check(outline: Outline, read: Access) -> bool:
    if read.operation == "?":
        return False
    holder = outline.holder(read.node)
    uses = holder.uses if holder else [read.node]
    if read.operation == "[]":
        return bool(uses) and all(_is_tested(outline, use) for use in uses)
    members = [outline.member_of(use) for use in uses]
    return bool(members) and all(m and name_in(m) in ("success", "error") for m in members)


def _is_tested(outline: Outline, value: Node) -> bool:
    """Whether nothing but its truth is used."""
    for parent in outline.ancestors(value):
        operator = text_of(parent.child_by_field_name("operator"))
        if operator in _TESTS or parent.child_by_field_name("condition") == value:
            return True
        if parent.type != "parenthesized_expression" and operator not in ("&&", "||"):
            break
        value = parent
    return False
