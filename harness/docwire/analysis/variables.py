"""Find the reads that may see the value which a variable was given."""

import ast
from functools import cache, cached_property

from docwire.analysis.index import Index
from docwire.analysis.scopes import Scope, last_name

_STACK_READERS = {"_getframe", "currentframe", "stack"}
_FRAME_READERS = {"_getframe", "currentframe", "eval", "exec", "locals"}


def reads_after(index: Index, scope: Scope, name: str, given: ast.AST | None) -> list[ast.Name]:
    """Return the reads that may see what a statement assigned, or else what the caller passed."""
    start = (0, 0)
    if given and not any(map(_is_loop, index.ancestors(given))):
        start = _end(given) if isinstance(given, ast.stmt) else start
    overwrite = overwriting(index, scope, name, given)
    end = _end(overwrite) if overwrite else (1 << 30, 0)
    own = scope.reads.get(name, [])
    found = [each for each in own if start <= (each.lineno, each.col_offset) < end]
    if scope.children:
        closures = scope.references(name)[len(own) :]
        found += [each for each in closures if (each.lineno, each.col_offset) < end]
    return found


def overwriting(index: Index, scope: Scope, name: str, given: ast.AST | None) -> ast.stmt | None:
    """Return the first later statement that always gives a variable another value."""
    start = _end(given) if given else (0, 0)
    found = []
    for target in scope.bindings.get(name, ()):
        statement = index.parents[target]
        if (
            isinstance(statement, (ast.Assign, ast.AnnAssign))
            and statement.value
            and index.parents[statement] is scope.node
            and _end(statement) > start
        ):
            found.append(statement)
    return min(found, key=_end, default=None)


class Frames:
    """Finds the calls through which a function's variables may be read without their names."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self.reads = cache(self._reads)

    def _reads(self, scope: Scope) -> list[ast.Call]:
        return [
            call
            for call in scope.calls
            if (name := last_name(call.func)) in self._readers or (name == "vars" and not call.args)
        ]

    @cached_property
    def _readers(self) -> set[str]:
        """The built-in readers, and the package's functions that look into a caller's frame."""
        reads = self._index.complete().attribute_reads.get("f_locals", ())
        return _FRAME_READERS | {
            each.name
            for each in map(self._index.scope_of, reads)
            if each.name != "__init__" and any(last_name(c) in _STACK_READERS for c in each.calls)
        }


def _is_loop(node: ast.AST) -> bool:
    return isinstance(node, (ast.For, ast.AsyncFor, ast.While))


def _end(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)
