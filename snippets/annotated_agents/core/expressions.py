"""Conditions that are written as text. They can read, and can neither change nor import."""

import ast
import re
import threading
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import simpleeval

from annotated_agents.core.annotation import suggestion

_FUNCTIONS: dict[str, Any] = {
    **{each.__name__: each for each in (abs, all, any, len, max, min, round, sorted, sum)},
    **{each.__name__: each for each in (bool, dict, float, int, list, set, str, tuple)},
    "matches": lambda pattern, text: re.search(pattern, text) is not None,
}
_METHODS = {
    *("startswith", "endswith", "lower", "upper", "strip", "split", "count"),
    *("isdigit", "isalpha", "isalnum", "get", "keys", "values", "items"),
}
_PLAIN_TYPES = (str, list, tuple, dict, defaultdict)


class ExpressionError(ValueError):
    """The text is not an expression that may be evaluated."""


class Expression:
    """A Python expression over a known set of names, parsed once."""

    def __init__(self, text: str, known: Collection[str]) -> None:
        self.text = text.strip()
        try:
            self.tree = ast.parse(self.text, mode="eval").body
        except SyntaxError as error:
            hint = "; write `and`, `or` and `not`" if re.search(r"&&|\|\||!\s*[\w(]", text) else ""
            raise ExpressionError(f"is not an expression: {error.msg}{hint}") from None
        self._evaluator = simpleeval.EvalWithCompoundTypes(
            functions=dict(_FUNCTIONS), allowed_attrs=_ReadableAttributes()
        )
        self._evaluator.nodes[ast.Subscript] = self._subscript
        self._lock = threading.Lock()
        nodes = list(ast.walk(self.tree))
        for node in nodes:
            self._refuse_unsafe(node)
        called = {node.func for node in nodes if isinstance(node, ast.Call)}
        names = [node for node in nodes if isinstance(node, ast.Name) and node not in called]
        bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        self.names = {node.id for node in names} - bound
        for name in sorted(self.names - set(known)):
            raise ExpressionError(f"uses the unknown name `{name}`{suggestion(name, known)}")

    def evaluate(self, names: Mapping[str, Any]) -> Any:
        """Return the value."""
        with self._lock:  # The evaluator keeps the names, and a comprehension's, on itself.
            self._evaluator.names = names
            return self._evaluator.eval(self.text, previously_parsed=self.tree)

    def _subscript(self, node: ast.Subscript) -> Any:
        container, key = (
            self._evaluator.eval(self.text, part) for part in (node.value, node.slice)
        )
        # Reading an absent key would add it to a defaultdict.
        return (container.copy() if isinstance(container, defaultdict) else container)[key]

    def _refuse_unsafe(self, node: ast.AST) -> None:
        if isinstance(node, ast.expr) and type(node) not in self._evaluator.nodes:
            raise ExpressionError(f"may not contain `{ast.unparse(node)}`")
        if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
            raise ExpressionError(f"may not read `{node.attr}`")
        if isinstance(node, ast.Call):
            is_function = getattr(node.func, "id", "") in _FUNCTIONS
            if node.keywords or not (is_function or getattr(node.func, "attr", "") in _METHODS):
                raise ExpressionError(f"may not call `{ast.unparse(node)}`")


class _ReadableAttributes(dict[Any, Any]):
    """simpleeval's `allowed_attrs`, for every type: data, and harmless built-in methods."""

    def get(self, kind: type, default: object = None) -> "_AttributesOf":
        return _AttributesOf(kind)


class _AttributesOf:
    def __init__(self, kind: type) -> None:
        self._kind = kind

    def __contains__(self, name: str) -> bool:
        if not callable(getattr(self._kind, name, None)):
            return True
        return name in _METHODS and self._kind in _PLAIN_TYPES
