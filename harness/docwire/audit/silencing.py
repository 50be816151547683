"""Silence findings with `# docwire: ignore` comments and with dotted names."""

import io
import re
import tokenize

from docwire.analysis import Code, Scope, Source, find
from docwire.audit.model import Loss, Option
from docwire.options.policy import covers

_COMMENT = re.compile(r"#\s*docwire:\s*ignore\b", re.IGNORECASE)


def comments(source: Source) -> list[int]:
    """Return the lines of a file that have an ignore comment."""
    if b"docwire" not in source.data.lower() or not _COMMENT.search(text := source.data.decode()):
        return []
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return [t.start[0] for t in tokens if t.type == tokenize.COMMENT and _COMMENT.search(t.string)]


def lines_of(code: Code, loss: Loss) -> set[tuple[str, int]]:
    """Return the lines on which a comment silences a loss."""
    option = loss.option
    found = set()
    for node in (option.node, loss.node):
        path, first = code.index.scope_of(node).source.path, getattr(node, "lineno", 1)
        found |= {(path, first), (path, getattr(node, "end_lineno", first))}
    return found | {(option.scope.source.path, getattr(option.scope.node, "lineno", 1))}


def means(code: Code, name: str, option: Option) -> bool:
    """Tell whether a dotted name means an option, or its symbol, class or module."""
    covered = {option.symbol, option.symbol.owner, option.scope, option.scope.owner} - {None}
    symbol, _, member = name.rpartition(".")
    return (
        covers(name, f"{option.path}.{option.name}", option.symbol.source.name)
        or _definition(code, name) in covered
        or (member == option.name and _definition(code, symbol) is option.symbol)
    )


def _definition(code: Code, name: str) -> Scope | None:
    parts = name.split(".")
    for cut in range(len(parts) - 1, 0, -1):
        if found := find(code, ".".join(parts[:cut]), ".".join(parts[cut:])):
            return found
    return None
