"""Recognise code that only tidies a value: a conversion, or a default for a missing one."""

import ast

from docwire.analysis.scopes import dotted, last_name

CONVERSIONS = {
    "MappingProxyType", "OrderedDict", "Path", "PurePath", "bool", "bytes", "copy", "deepcopy",
    "deque", "dict", "float", "frozenset", "fspath", "int", "list", "set", "str", "tuple",
}  # fmt: skip
"""The functions whose result stands for their only argument."""

_CONTAINERS = {"dict", "list", "set", "OrderedDict", "defaultdict", "deque", "copy", "deepcopy"}
_DISPLAYS = (ast.Dict, ast.List, ast.Set, ast.DictComp, ast.ListComp, ast.SetComp)


def is_new_container(node: ast.AST | None) -> bool:
    """Tell whether an expression makes a container that no other code refers to yet."""
    return isinstance(node, _DISPLAYS) or (
        isinstance(node, ast.Call) and last_name(node) in _CONTAINERS
    )


def only_fills_default(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Tell whether a read only tests for a missing value, to choose between it and a default."""
    name, test = dotted(node), node
    match parents[test]:
        case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]) if left is node:
            if isinstance(right, ast.Constant) and right.value is not None:
                return False
            test = parents[test]
        case ast.UnaryOp(ast.Not()):
            test = parents[test]
    branch = parents[test]
    if not name or getattr(branch, "test", None) is not test:
        return False
    if isinstance(branch, ast.IfExp):
        return is_copy_of(branch.body, name) or is_copy_of(branch.orelse, name)
    if not isinstance(branch, ast.If):
        return False
    targets, keepers = set(), {name}
    for statement in branch.body + branch.orelse:
        match statement:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                targets.add(text := dotted(target) or ast.dump(target))
                if is_copy_of(value, name):
                    keepers.add(text)
            case _:
                return False
    return targets <= keepers


def is_copy_of(node: ast.AST, name: str) -> bool:
    """Tell whether an expression is a dotted name, as it is or converted."""
    match node:
        case ast.Call(ast.Attribute(value, "copy"), []):
            return dotted(value) == name
        case ast.Call(function, [value], []):
            called = last_name(function)
            return dotted(value) == name and (called in CONVERSIONS or called[:1].isupper())
    return dotted(node) == name
