"""The objects that the server gives a handler, and where they go in its code."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tree_sitter import Node

from evsim.diagnoses.code.outline import Outline, arguments, name_in
from evsim.eventing.code.syntax import ENTRY_POINTS, text_of


@dataclass(frozen=True, eq=False)
class Shape:
    title: str
    members: list[str]
    inner: Mapping[str, "Shape"] = field(default_factory=dict)
    advice: Mapping[str, str] = field(default_factory=dict)


_META = ["id", "cas", "flags", "vb", "seq", "datatype", "expiration", "keyspace"]
_IN_META = {"keyspace": Shape("meta.keyspace", ["bucket_name", "scope_name", "collection_name"])}
_ASK_OPTIONS = "To tell an expiry from a deletion, write OnDelete(meta, options): options.expired."
_UPDATE_META = Shape("meta", [*_META, "expiry_date"], _IN_META)
_DELETE_META = Shape(
    "OnDelete's meta", _META, _IN_META, dict.fromkeys(["expired", "expiry_date"], _ASK_OPTIONS)
)
_OPTIONS = Shape(
    "OnDelete's options",
    ["expired"],
    advice=dict.fromkeys(_META, "OnDelete gets no document: write OnDelete(meta, options)."),
)
_ACTION = Shape("OnDeploy's action", ["reason", "delay"])
_ARRAY_SPECS = [f"array{verb}" for verb in ("Append", "Prepend", "Insert", "AddUnique")]
_COUCHBASE = Shape(
    "couchbase",
    [
        *("get", "insert", "upsert", "replace", "delete", "touch", "increment", "decrement"),
        *("mutateIn", "lookupIn", "MutateInSpec", "LookupInSpec", "bindingDetails"),
        *("log", "curl", "createTimer", "cancelTimer", "n1qlQuery", "analyticsQuery"),
        *("crc64", "crc_64_go_iso"),
        *(
            f"base64{of}{verb}"
            for of in ("", "Float32Array", "Float64Array")
            for verb in ("Encode", "Decode")
        ),
    ],
    {
        "MutateInSpec": Shape(
            "couchbase.MutateInSpec", ["insert", "upsert", "replace", "remove", *_ARRAY_SPECS]
        ),
        "LookupInSpec": Shape("couchbase.LookupInSpec", ["get"]),
    },
)
_GIVEN = [
    ("OnUpdate", 1, _UPDATE_META),
    ("OnDelete", 0, _DELETE_META),
    ("OnDelete", 1, _OPTIONS),
    ("OnDeploy", 0, _ACTION),
]


def known_objects(outline: Outline) -> dict[Node, Shape]:
    """Each expression that is surely one of the server's objects."""
    waiting = [
        (use, shape)
        for function, position, shape in _GIVEN
        for use in _uses_of(outline, outline.parameter(function, position))
    ]
    if "couchbase" not in {*outline.functions, *outline.definition.bindings}:
        waiting += [(use, _COUCHBASE) for use in outline.globals.get("couchbase", ())]
    extended = {a for call in outline.calls.get("Object.assign", ()) for a in arguments(call)[:1]}
    known: dict[Node, Shape] = {}
    passed: dict[tuple[str, int], list[Shape]] = {}
    while waiting:
        node, shape = waiting.pop()
        if node in known:
            continue
        known[node] = shape
        if (member := outline.member_of(node)) and (name := name_in(member)) in shape.inner:
            waiting.append((member, shape.inner[name or ""]))
        elif holder := outline.holder(node):
            waiting += [(use, shape) for use in holder.uses]
        else:
            waiting += _into_helper(outline, node, shape, passed)
    unsure = {known[node] for node in extended & known.keys()}
    return {node: shape for node, shape in known.items() if shape not in unsure}


def _into_helper(
    outline: Outline, argument: Node, shape: Shape, passed: dict[tuple[str, int], list[Shape]]
) -> Iterator[tuple[Node, Shape]]:
    """A helper's parameter is known once every use of the helper has been seen to pass it."""
    listed = outline.parent(argument)
    call = outline.parent(listed)
    helper = text_of(call.child_by_field_name("function")) if listed.type == "arguments" else ""
    if helper in outline.functions and helper not in ENTRY_POINTS:
        position = arguments(call).index(argument)
        shapes = passed.setdefault((helper, position), [])
        shapes.append(shape)
        if len(shapes) == len(outline.globals[helper]) - 1:  # One is its declaration.
            kinds = set(shapes)
            if len(kinds) == 1 or kinds == {_UPDATE_META, _DELETE_META}:
                shape = shape if len(kinds) == 1 else _UPDATE_META
                parameter = outline.parameter(helper, position)
                yield from ((use, shape) for use in _uses_of(outline, parameter))


def _uses_of(outline: Outline, parameter: Node | None) -> list[Node]:
    variable = outline.variable(parameter) if parameter else None
    return variable.uses if variable and outline.is_steady(variable) else []
