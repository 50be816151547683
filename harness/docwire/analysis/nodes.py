"""What the index needs to know of each kind of syntax node, to walk and to keep it cheaply."""

import ast
from typing import Any

SCOPE_NODES = {ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda}

_PLAIN_FIELDS = {
    "arg", "asname", "attr", "conversion", "ctx", "id", "is_async", "is_lazy", "kind", "kwd_attrs",
    "level", "module", "op", "ops", "rest", "simple", "str", "type_comment", "type_ignores",
}  # fmt: skip
_WARM_UP = 32
"""Python leaves spare room in the dicts of the first 30 instances of a class."""


class Kinds(dict[type, tuple[tuple[str, ...], dict[str, Any]]]):
    """For each kind of node, the fields that hold its children, and a blank dict of attributes.

    The parser gives every node a table of keys of its own, and on a large package those tables
    take a third of the memory. The copies of a blank dict share one table (PEP 412).
    """

    def __missing__(self, kind: type[ast.AST]) -> tuple[tuple[str, ...], dict[str, Any]]:
        holder = type(kind.__name__, (), {})
        for _ in range(_WARM_UP):
            instance = holder()
            for name in (*kind._fields, *kind._attributes):
                setattr(instance, name, None)
        children = tuple(each for each in kind._fields if _holds_children(kind, each))
        self[kind] = children, vars(instance)
        return self[kind]


def _holds_children(kind: type[ast.AST], field: str) -> bool:
    """Tell whether a field holds nodes that are evaluated in the same scope as their parent."""
    match field:
        case "body":
            return kind not in SCOPE_NODES
        case "name":
            return kind.__name__ == "TypeAlias"
        case "names":
            return kind in (ast.Import, ast.ImportFrom)
        case "value":
            return kind not in (ast.Constant, ast.MatchSingleton)
    return field not in _PLAIN_FIELDS
