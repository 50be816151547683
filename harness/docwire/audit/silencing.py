"""Silence findings with `# docwire: ignore` comments and with dotted names."""

import io
import re
import tokenize
from collections.abc import Iterable

from docwire.analysis.code import Code
from docwire.analysis.entries import find
from docwire.analysis.scopes import Scope, Source
from docwire.audit.model import Fault

_COMMENT = re.compile(r"#\s*docwire:\s*ignore\b", re.IGNORECASE)


def comments(source: Source) -> list[int]:
    """Return the lines of a file that have an ignore comment."""
    if "docwire" not in source.text.lower() or not _COMMENT.search(source.text):
        return []
    tokens = tokenize.generate_tokens(io.StringIO(source.text).readline)
    return [t.start[0] for t in tokens if t.type == tokenize.COMMENT and _COMMENT.search(t.string)]


def lines_of(code: Code, fault: Fault) -> set[tuple[str, int]]:
    """Return the lines on which a comment silences a fault."""
    option = fault.option
    found = set()
    for node in (option.node, fault.lost_at):
        path, first = code.index.scope_of(node).source.path, getattr(node, "lineno", 1)
        found |= {(path, first), (path, getattr(node, "end_lineno", first))}
    return found | {(option.scope.source.path, getattr(option.scope.node, "lineno", 1))}


def exemptions_for(code: Code, fault: Fault, names: Iterable[str]) -> set[str]:
    """Return the dotted names that mean a fault's option, or its symbol, class or module."""
    option = fault.option
    covered = {option.symbol, option.symbol.owner, option.scope, option.scope.owner} - {None}
    found = set()
    for name in names:
        symbol, _, member = name.rpartition(".")
        if (
            f"{option.path}.{option.name}.".startswith(f"{name}.")
            or f"{option.symbol.source.name}.".startswith(f"{name}.")
            or _definition(code, name) in covered
            or (member == option.name and _definition(code, symbol) is option.symbol)
        ):
            found.add(name)
    return found


def _definition(code: Code, name: str) -> Scope | None:
    parts = name.split(".")
    for cut in range(len(parts) - 1, 0, -1):
        if found := find(code, ".".join(parts[:cut]), ".".join(parts[cut:])):
            return found
    return None
