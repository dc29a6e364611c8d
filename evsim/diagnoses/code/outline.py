"""A handler's functions and variables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from tree_sitter import Node

from evsim.eventing.code.program import Program
from evsim.eventing.code.syntax import line_of, text_of

MEMBERS = ("member_expression", "subscript_expression")
FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "function_expression"),
    *("generator_function", "arrow_function", "method_definition"),
)
_DECLARES = {
    "variable_declarator": "name",
    "function_declaration": "name",
    "generator_function_declaration": "name",
    "class_declaration": "name",
    "catch_clause": "parameter",
    "for_in_statement": "left",
}
_CHANGES = {
    "assignment_expression": "left",
    "augmented_assignment_expression": "left",
    "update_expression": "argument",
}


@dataclass(eq=False)
class Variable:
    declarations: list[Node] = field(default_factory=list)
    uses: list[Node] = field(default_factory=list)


class Outline:
    """Scopes are whole functions. A name that one declares twice is not `is_steady`."""

    def __init__(self, program: Program) -> None:
        self.definition = program.definition
        self.syntax = syntax = program.syntax
        self.functions = {
            text_of(node.child_by_field_name("name")): node
            for node in syntax.root.children
            if node.type in FUNCTIONS
        }
        # Node.parent searches down from the root each time.
        self._parents = {child: node for node in syntax.nodes for child in node.children}
        self._scopes: dict[Node, Node] = {}
        for node, parent in self._parents.items():
            scope = parent if parent.type in FUNCTIONS else self._scopes.get(parent)
            if scope is not None:
                self._scopes[node] = scope
        self._variables: dict[Node, Variable] = {}
        self.globals: dict[str, list[Node]] = {}  # The uses of each name that is not local.
        self._resolve()
        self.calls: dict[str, list[Node]] = {}  # By the text of a plain or dotted callee.
        for call in syntax.of_type("call_expression"):
            callee = call.child_by_field_name("function")
            name = callee.child_by_field_name("object") or callee if callee else None
            if name is not None and name.type == "identifier" and not self.variable(name):
                self.calls.setdefault(text_of(callee), []).append(call)

    def parent(self, node: Node) -> Node:
        return self._parents.get(node, self.syntax.root)

    def ancestors(self, node: Node) -> Iterator[Node]:
        while node in self._parents:
            yield (node := self._parents[node])

    def variable(self, name: Node) -> Variable | None:
        return self._variables.get(name)

    def is_steady(self, variable: Variable) -> bool:
        return len(variable.declarations) == 1 and not any(map(self.is_assigned, variable.uses))

    def is_assigned(self, node: Node) -> bool:
        parent = self.parent(node)
        return parent.type in _CHANGES and parent.child_by_field_name(_CHANGES[parent.type]) == node

    def holder(self, value: Node) -> Variable | None:
        """The variable that is declared with this value, and keeps it."""
        parent = self.parent(value)
        if parent.type == "variable_declarator" and parent.child_by_field_name("value") == value:
            variable = self.variable(parent.children[0])
            if variable is not None and self.is_steady(variable):
                return variable
        return None

    def value(self, node: Node) -> Node:
        """What a variable was declared with, if it keeps it. Otherwise the node itself."""
        variable = self.variable(node)
        if variable is None or not self.is_steady(variable):
            return node
        return self.parent(variable.declarations[0]).child_by_field_name("value") or node

    def member_of(self, node: Node) -> Node | None:
        """The `node.x` or `node[x]` that a node starts."""
        parent = self.parent(node)
        return parent if parent.type in MEMBERS and parent.children[0] == node else None

    def parameter(self, function: str, position: int) -> Node | None:
        node = self.functions.get(function)
        listed = parts(node.child_by_field_name("parameters")) if node else []
        return listed[position] if position < len(listed) else None

    def built_in_calls(self, name: str) -> list[Node]:
        return [*self.calls.get(name, ()), *self.calls.get(f"couchbase.{name}", ())]

    def owner(self, node: Node) -> str:
        """The top-level function that a node lies in."""
        while node in self._scopes:
            node = self._scopes[node]
        return text_of(node.child_by_field_name("name"))

    def scope(self, node: Node) -> Node | None:
        """The innermost function that a node lies in."""
        return self._scopes.get(node)

    def reached_from(self, function: str) -> set[str]:
        """A top-level function, and those that it calls, at any remove."""
        callees = defaultdict(set)
        for name in self.functions:
            for call in self.calls.get(name, ()):
                callees[self.owner(call)].add(name)
        reached, waiting = {function}, [function]
        while waiting:
            new = callees[waiting.pop()] - reached
            reached |= new
            waiting += new
        return reached

    def _resolve(self) -> None:
        locals_: dict[tuple[Node, str], Variable] = defaultdict(Variable)
        for node in self.syntax.nodes:
            declared = []
            if node.type in FUNCTIONS:
                declared += [(node, node.child_by_field_name(f"parameter{s}")) for s in ("", "s")]
            if node.type in _DECLARES and node in self._scopes:
                declared += [(self._scopes[node], node.child_by_field_name(_DECLARES[node.type]))]
            for function, pattern in declared:
                for name in _names_in(pattern):
                    self._variables[name] = locals_[function, text_of(name)]
                    self._variables[name].declarations.append(name)
        for name in self.syntax.of_type("identifier", "shorthand_property_identifier"):
            if name in self._variables:
                continue
            text, scope = text_of(name), self.scope(name)
            while scope is not None and (scope, text) not in locals_:
                scope = self.scope(scope)
            if scope is None:
                self.globals.setdefault(text, []).append(name)
            else:
                self._variables[name] = locals_[scope, text]
                self._variables[name].uses.append(name)


_OUTLINES: WeakKeyDictionary[Program, Outline] = WeakKeyDictionary()


def outline_of(program: Program) -> Outline:
    if program not in _OUTLINES:
        _OUTLINES[program] = Outline(program)
    return _OUTLINES[program]


def parts(node: Node | None) -> list[Node]:
    return [part for part in node.named_children if part.type != "comment"] if node else []


def arguments(call: Node) -> list[Node]:
    return parts(call.child_by_field_name("arguments"))


def name_in(node: Node) -> str | None:
    """The name of a member, or of an entry in an object or its pattern. None if it is computed."""
    if node.type == "object_assignment_pattern":
        node = node.children[0]
    for role in ("property", "index", "key"):
        node = node.child_by_field_name(role) or node
    if node.type == "string":
        return text_of(node)[1:-1]
    return text_of(node) if "property_identifier" in node.type else None


def only_line(nodes: Iterable[Node]) -> int | None:
    """The line that all of them are on."""
    lines = set(map(line_of, nodes))
    return lines.pop() if len(lines) == 1 else None


def _names_in(pattern: Node | None) -> Iterator[Node]:
    waiting = [pattern] if pattern else []
    while waiting:
        node = waiting.pop()
        if node.type in ("identifier", "shorthand_property_identifier_pattern"):
            yield node
        elif node.type.endswith("assignment_pattern"):
            waiting.append(node.children[0])
        elif node.type not in MEMBERS:
            waiting += node.named_children
