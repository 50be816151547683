"""The state of following a value through the body of one function."""

import ast
from collections.abc import Callable

from docwire.analysis.checks import check_around
from docwire.analysis.code import Code
from docwire.analysis.graph import OBJECT, VALUE, Layer, Link, Place, Shape, Summary
from docwire.analysis.scopes import Scope, last_name
from docwire.analysis.variables import reads_after

_MAX_LAYERS = 3


class Trace:
    """The expressions still to be looked at, and the summary so far."""

    def __init__(
        self, code: Code, scope: Scope, summarise: Callable[[Place], Summary | None]
    ) -> None:
        self.code, self.scope, self.summarise = code, scope, summarise
        self.summary = Summary()
        self.pending: list[tuple[ast.AST, Shape]] = []
        self._seen: set[tuple[ast.AST, Shape]] = set()

    def reach(self, node: ast.AST, shape: Shape) -> None:
        """Note that an expression evaluates to the value, inside the layers of a shape."""
        if Layer.UNKNOWN in shape:
            shape = (Layer.UNKNOWN,)
        if len(shape) > _MAX_LAYERS:
            self.escape(node)
        elif (node, shape) not in self._seen:
            self._seen.add((node, shape))
            self.pending.append((node, shape))

    def read(self, node: ast.AST, shape: Shape) -> None:
        """Follow a read of a variable or an attribute, unless it is only validated."""
        index = self.code.index
        check = check_around(index, node, self.scope)
        is_opaque = shape == OBJECT and last_name(index.parents[node]) not in ("fields", "getattr")
        if not check or is_opaque or index.parents[check] is not self.scope.node:
            self.reach(node, shape)
        elif shape == VALUE or not _names_another_key(index.parents[node], index.parents, shape):
            self.summary.checks.append(check)

    def variable(self, scope: Scope, name: str, shape: Shape, given: ast.AST | None = None) -> None:
        """Follow a local variable, from the statement that gives it the value."""
        self.summary.escapes += self.code.frames.reads(scope)
        for node in reads_after(self.code.index, scope, name, given):
            self.read(node, shape)

    def use(self, node: ast.AST, shape: Shape) -> None:
        """Note a branch or a computation. On anything but the value itself, it is only a doubt."""
        if shape == VALUE:
            self.summary.uses.append(node)
        elif shape[0] is not Layer.OBJECT:
            self.escape(node)

    def escape(self, node: ast.AST) -> None:
        """Note that the value goes where it cannot be followed."""
        self.summary.escapes.append(node)

    def display(self) -> None:
        """Note that a `__repr__` shows the value."""
        self.summary.givers.append(self.scope)
        self.summary.getters.append(self.scope)

    def link(self, place: Place, is_direct: bool = False) -> None:
        """Note that the value goes on to another place."""
        self.summary.links.append(Link(place, is_direct))


def _names_another_key(parent: ast.AST, parents: dict[ast.AST, ast.AST], shape: Shape) -> bool:
    """Tell whether a read of a mapping, or of an object, looks at something else in it."""
    match parents[parent] if isinstance(parent, ast.Attribute) else parent:
        case (
            ast.Subscript(_, ast.Constant(key))
            | ast.Call(ast.Attribute(_, "get"), [ast.Constant(key), *_])
            | ast.Compare(ast.Constant(key), [ast.In() | ast.NotIn()])
        ):
            return isinstance(shape[0], str) and key != shape[0]
    return False
