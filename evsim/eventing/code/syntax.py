"""Questions about handler code that need its syntax tree."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

THROW_MARKER = "__thrownAtLine"
ENTRY_POINTS = ("OnUpdate", "OnDelete", "OnDeploy")
BUILT_INS = frozenset(
    """
    log curl createTimer cancelTimer crc64 N1QL N1qlQuery couchbase KVError N1QLError EventingError
    CurlError globalThis undefined NaN Infinity arguments eval isFinite isNaN parseFloat parseInt
    decodeURI decodeURIComponent encodeURI encodeURIComponent escape unescape console
    """.split()  # noqa: SIM905
)
_STANDARD_CLASS = re.compile(
    r"Object|Function|Number|Boolean|String|Symbol|Date|Promise|RegExp|JSON|Math|Intl|Atomics"
    r"|DataView|BigInt|Iterator|Proxy|Reflect|WebAssembly|WeakRef|FinalizationRegistry"
    r"|(Weak)?(Map|Set)|(Aggregate|Eval|Range|Reference|Syntax|Type|URI)?Error"
    r"|(Big)?(Uint|Int|Float)\d+(Clamped)?Array|(Shared)?Array(Buffer)?"
)
_MEMBER = ("member_expression", "subscript_expression")
_CHANGES = {
    "assignment_expression": "left",
    "augmented_assignment_expression": "left",
    "update_expression": "argument",
}
_DECLARES = {
    "variable_declarator": "name",
    "function_declaration": "name",
    "generator_function_declaration": "name",
    "function_expression": "name",
    "class_declaration": "name",
    "arrow_function": "parameter",
    "catch_clause": "parameter",
    "for_in_statement": "left",
}
_WAYS_TO_GLOBALS = {"this", "globalThis", "eval", "Function", "prototype", "__proto__"}
_WAYS_TO_PROMISES = {
    *("async", "import", "Promise", "fromAsync", "AsyncDisposableStack"),
    *("eval", "Function", "constructor", "globalThis"),
}


@cache
def _language() -> Language:
    return Language(tree_sitter_javascript.language())


def walk(node: Node) -> Iterator[Node]:
    """A node and all below it, in source order."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack += reversed(node.children)


def text_of(node: Node | None) -> str:
    return node.text.decode() if node is not None and node.text else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def is_built_in(name: str) -> bool:
    return name in BUILT_INS or bool(_STANDARD_CLASS.fullmatch(name))


class Syntax:
    """The tree of JavaScript from which inline SQL++ has been taken out."""

    def __init__(self, code: str) -> None:
        self._source = code.encode()
        self.root = Parser(_language()).parse(self._source).root_node
        self.nodes = list(walk(self.root))
        leaves = (node for node in self.nodes if not node.child_count and node.type != "comment")
        self._words = {text_of(leaf) for leaf in leaves}

    def of_type(self, *types: str) -> list[Node]:
        return [node for node in self.nodes if node.type in types]

    def makes_promises(self) -> bool:
        return not self._words.isdisjoint(_WAYS_TO_PROMISES)

    def may_keep_state(self, functions: Iterable[str]) -> bool:
        """Whether one call might leave anything behind for the next. In doubt, yes."""
        if not self._words.isdisjoint({*_WAYS_TO_GLOBALS, "cache"}):
            return True
        for changed in self.changed():
            if is_built_in(text_of(changed)):
                return True
        names = set(functions)
        uses = (node for node in self.of_type("identifier") if text_of(node) in names)
        return not all(map(_is_harmless_use, uses))

    def changed(self) -> Iterator[Node]:
        """The names that are assigned to, or whose members are."""
        for node in self.of_type(*_CHANGES):
            target = node.child_by_field_name(_CHANGES[node.type])
            while target is not None and target.type in _MEMBER:
                target = target.child_by_field_name("object")
            if target is not None:
                yield target

    def with_throws_marked(self) -> str:
        """The code, with each `throw` that might carry no stack made to note its line."""
        parts, copied = [], 0
        for statement in self.of_type("throw_statement"):
            keyword = statement.children[0]
            if not re.match(r"throw\s+(new\s+)?(Type|Range)?Error\(", text_of(statement)):
                marker = f" {THROW_MARKER}({line_of(keyword)}),".encode()
                parts += [self._source[copied : keyword.end_byte], marker]
                copied = keyword.end_byte
        return b"".join([*parts, self._source[copied:]]).decode()

    def free_names(self) -> dict[str, str]:
        """Names that nothing declares, each with the kind of binding that its use suggests."""
        declaring = self.of_type("formal_parameters") + [
            part
            for node in self.of_type(*_DECLARES)
            if (part := node.child_by_field_name(_DECLARES[node.type]))
        ]
        declared = {text_of(n) for part in declaring for n in walk(part) if not n.child_count}
        kinds: dict[str, str] = {}
        ranks = ("Constant", "function", "Read", "ReadWrite", "Url")
        for node in self.of_type("identifier"):
            name = text_of(node)
            if name not in declared and not is_built_in(name):
                kinds[name] = max(kinds.get(name, ranks[0]), _suggested(node), key=ranks.index)
        return {name: kind for name, kind in kinds.items() if kind != "function"}


def _callee(argument: Node) -> str:
    arguments = argument.parent
    if arguments is None or arguments.type != "arguments" or arguments.parent is None:
        return ""
    return text_of(arguments.parent.child_by_field_name("function"))


def _is_harmless_use(name: Node) -> bool:
    """A top-level function is declared, called, or made a timer's callback."""
    return name.parent is not None and (
        name.parent.type in ("function_declaration", "call_expression", "new_expression")
        or _callee(name).endswith(("createTimer", "cancelTimer"))
    )


def _suggested(name: Node) -> str:
    parent, callee = name.parent, _callee(name)
    if parent is None or parent.type in ("call_expression", "new_expression"):
        return "function"
    position = parent.named_children.index(name)
    if callee.endswith("curl") and position == 1:
        return "Url"
    if callee.endswith("Timer") and position == 0:
        return "function"
    if re.fullmatch(r"couchbase\.(get|lookupIn|bindingDetails)", callee) and position == 0:
        return "Read"
    writes = "insert|upsert|replace|delete|touch|increment|decrement|mutateIn"
    if re.fullmatch(rf"couchbase\.({writes})", callee) and position == 0:
        return "ReadWrite"
    if parent.type == "subscript_expression" and position == 0 and (use := parent.parent):
        changes = use.type in _CHANGES or text_of(use.children[0]) == "delete"
        return "ReadWrite" if changes and use.named_children[0] == parent else "Read"
    return "Constant"
