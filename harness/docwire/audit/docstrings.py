"""Find what docstrings and comments say about an option."""

import ast
import re
from functools import lru_cache
from itertools import takewhile

from docwire.analysis import Scope, last_name, strings
from docwire.audit.model import Option

_OTHER_ENTRY = re.compile(r"\W*(param )?\w+ ?[:(]|\s*$")
_ENTRY = re.compile(
    r"\W*(?:(?:param|keyword|arg) (?:\S+ )?)?(\w+(?:, \w+)*)[ *`]*(?:\(.*?\) *)?(:|--?(?= )|$)(.*)"
)


def docstring(scope: Scope) -> str:
    """Return the docstring of a function or class, or nothing."""
    return "" if isinstance(scope.node, ast.Lambda) else ast.get_docstring(scope.node) or ""


def description(option: Option) -> list[str]:
    """Return what the docs promise of an option: its entries, and the sentences that cite it."""
    found: list[str] = []
    for scope in _documenting(option):
        entries, sentences = _parts(scope)
        found += entries.get(option.name, ())
        found += [each for each in sentences if _cites(each, option.name)]
    return found + _field_docs(option)


def mentions(option: Option) -> list[str]:
    """Return every part of the docs that has an option's name, even as a plain word."""
    found = [each for scope in _documenting(option) for each in passages(scope, option.name)]
    return found + _field_docs(option)


def passages(scope: Scope, name: str) -> list[str]:
    """Return the parts of a docstring that are about a name: its entry, then its sentences."""
    entries, sentences = _parts(scope)
    named = (each for each in sentences if name in each and name in re.findall(r"\w+", each))
    return [*entries.get(name, ()), *named]


def comments_about(scope: Scope, name: str, node: ast.AST) -> list[str]:
    """Return the comments in a function or class that name a value, or stand by its line."""
    first, last = getattr(scope.node, "lineno", 1), getattr(scope.node, "end_lineno", 1)
    named = (each for each in comments_on(scope, first, last) if name in each)
    found = [each for each in named if name in re.findall(r"\w+", each)]
    line = getattr(node, "lineno", first)
    found += comments_on(scope, line, line)
    return [*found, _comment_above(scope, line)] if line != first else found


def opening_comments(scope: Scope) -> list[str]:
    """Return the comments on a function's first line, and above its first statement."""
    first = getattr(scope.node, "lineno", 1)
    above = [_comment_above(scope, each.lineno) for each in scope.body[:1]]
    return comments_on(scope, first, first) + above


def comments_on(scope: Scope, first: int, last: int) -> list[str]:
    """Return the text of the comments on some lines."""
    lines = scope.source.lines[max(first - 1, 0) : last]
    return [line.partition("#")[2].strip() for line in lines if "#" in line]


def _documenting(option: Option) -> list[Scope]:
    """Return the function and the classes whose docstrings may describe an option."""
    scopes = [option.scope, option.symbol]
    if option.scope.name in ("__init__", "__new__") and option.scope.owner:
        scopes.append(option.scope.owner)
    return list(dict.fromkeys(scopes))


def _cites(sentence: str, name: str) -> bool:
    """Tell a name that is written as code from the same word in plain English."""
    if name not in sentence or sentence.startswith((":", "@", ">>>")):
        return False
    words = re.findall(r"\w+" if "_" in name or not name.islower() else r"[`*'\"](\w+)", sentence)
    return name in words


@lru_cache(maxsize=64)
def _parts(scope: Scope) -> tuple[dict[str, list[str]], list[str]]:
    """Split a docstring into the entries for names, and the sentences of the rest."""
    entries: dict[str, list[str]] = {}
    prose, lines = [], docstring(scope).split("\n")
    for number, line in enumerate(lines):
        if entry := _ENTRY.match(line):
            names, separator, rest = entry.groups()
            more = _continuation(lines, number)
            # In NumPy's style, the rest of the first line is the type.
            words = (
                more
                if f" {separator}" in line[: entry.end(2)] and separator == ":" and more
                else rest.split() + more
            )
            for name in names.split(", ") if words else ():
                entries.setdefault(name, []).append(" ".join(words))
        # An entry is not part of the sentence above it.
        prose.append(f". {line}" if _OTHER_ENTRY.match(line) else line)
    sentences = " ".join(" ".join(prose).split()).split(". ")
    return entries, [each.strip(". ") + "." for each in sentences]


def _continuation(lines: list[str], number: int) -> list[str]:
    """Return the words of the lines that carry on an entry."""
    indent = len(lines[number]) - len(lines[number].lstrip())
    words = []
    for line in lines[number + 1 :]:
        if line.strip() and len(line) - len(line.lstrip()) <= indent:
            break
        words += line.split()
    return words


def _field_docs(option: Option) -> list[str]:
    """Return the string below a field, and the text in its `Field(...)` or `Doc(...)`."""
    body = option.scope.body
    following = body[body.index(option.node) + 1 :][:1] if option.node in body else []
    nodes: list[ast.AST] = [each for each in following if isinstance(each, ast.Expr)]
    for each in ast.walk(option.node):
        is_keyword = isinstance(each, ast.keyword) and each.arg in ("description", "doc", "help")
        if is_keyword or (isinstance(each, ast.Call) and last_name(each) in ("Doc", "deprecated")):
            nodes.append(each)
    return [" ".join(text.split()) for each in nodes for text in strings(each)]


def _comment_above(scope: Scope, line: int) -> str:
    """Return the text of the comment lines that stand directly above a line."""
    above = (scope.source.lines[each].strip() for each in range(line - 2, -1, -1))
    block = list(takewhile(lambda each: each.startswith("#"), above))
    return " ".join(each.lstrip("#: ") for each in reversed(block))
