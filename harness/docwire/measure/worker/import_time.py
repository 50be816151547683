"""Find the options that a project sets while it is imported, which is before any trial begins."""

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from docwire.measure.trial.origins import Origin
from docwire.measure.trial.trial import InstrumentedLibrary
from docwire.options.model import Target
from docwire.options.symbols import Library


def options_set_on_import(instrumented: InstrumentedLibrary) -> frozenset[Target]:
    """Read the loaded conftest files, tests and helpers for calls outside any function."""
    library, origins = instrumented.library, instrumented.origins
    targets: set[Target] = set()
    for name, module in list(sys.modules.items()):
        if name != "__main__" and origins[name] is Origin.USER:
            with suppress(OSError, SyntaxError, ValueError, KeyError, TypeError):
                tree = ast.parse(Path(vars(module)["__file__"]).read_bytes())
                for call in _calls(tree):
                    targets.update(_targets(call, vars(module), library))
    return frozenset(targets)


def _calls(tree: ast.AST) -> Iterator[ast.Call]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call):
            yield node
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            pending += node.decorator_list
        elif not isinstance(node, ast.Lambda):
            pending += ast.iter_child_nodes(node)


def _targets(call: ast.Call, namespace: dict[str, Any], library: Library) -> Iterator[Target]:
    if entry := library.entry(_value(call.func, namespace)):
        signature = entry.signature
        names = [*signature.positional[: len(call.args)], *(each.arg for each in call.keywords)]
        members = (signature.member_for(name) for name in names if name)
        yield from (Target(entry.path, member) for member in members if member)


def _value(node: ast.expr, namespace: dict[str, Any]) -> Any:
    """Return what a dotted name stands for in a module, or None."""
    if isinstance(node, ast.Attribute):
        with suppress(Exception):
            return getattr(_value(node.value, namespace), node.attr)
    return namespace.get(node.id) if isinstance(node, ast.Name) else None
