"""Recognise a docstring, comment or warning which admits that an option does nothing."""

import ast
import re
from itertools import takewhile

from docwire.analysis.index import Index
from docwire.analysis.scopes import Scope, last_name, strings
from docwire.audit.model import Option

_ADMISSION = re.compile(
    r"ignor(ed|es)|deprecat|unused"
    r"|not (currently |yet |actually )?(used|implemented|supported|available)"
    r"|no effect|(does|do) nothing|\bno-?op|compatib|no longer|obsolete|reserved|placeholder"
    r"|legacy|unsupported|for consistency|noqa(: *ARG| *$)|future use|n[o']t (\w+ )?matter",
    re.IGNORECASE,
)
_FOR_TOOLS = re.compile(
    r"(nothing|no effect|no-?op) at run ?time|at run ?time,? it (just|only)", re.I
)
_ONLY_OTHERS = re.compile(r"\bonly [^.]* (is|are) (supported|implemented|used)\b", re.I)
_CONDITION = re.compile(
    r"\bonly (\w+ ){0,3}(if|when|with|for|in)\b|\b(ignored|no effect) (if|when|unless|for)", re.I
)
_DEPRECATED = re.compile(r"^(\.\. |!!! \w* ?\"?|\*+)?deprecated\b", re.IGNORECASE | re.MULTILINE)


def is_admitted(index: Index, option: Option, lost_at: ast.AST) -> bool:
    """Tell whether the author says that an option is ignored, or that its symbol is deprecated."""
    scopes = {option.symbol, option.scope, option.scope.owner or option.scope}
    if any(_is_deprecated(each) or _is_for_tools(each) for each in scopes):
        return True
    remarks = [each for scope in scopes for each in passages(docstring(scope), option.name)]
    if not remarks and _ONLY_OTHERS.search(docstring(option.scope)):
        return True
    remarks += strings(option.node) + _field_docstring(option) + _nearby_comments(option)
    line = getattr(lost_at, "lineno", 1)
    remarks += _comments(index.scope_of(lost_at), line - 1, line)
    return any(_ADMISSION.search(each) for each in remarks)


def is_conditional(option: Option) -> bool:
    """Tell whether a docstring says that an option applies only in some cases."""
    return any(_CONDITION.search(each.partition(option.name)[2]) for each in description(option))


def description(option: Option) -> list[str]:
    """Return what the docstrings of an option's function and class say about it."""
    scopes = {option.symbol, option.scope}
    return [each for scope in scopes for each in passages(docstring(scope), option.name)]


def docstring(scope: Scope) -> str:
    """Return the docstring of a function or class, or nothing."""
    return "" if isinstance(scope.node, ast.Lambda) else ast.get_docstring(scope.node) or ""


def passages(text: str, name: str) -> list[str]:
    """Return the parts of a docstring that are about a name: its entry, and its sentences."""
    word = rf"\b{re.escape(name)}\b"
    if not re.search(word, text):
        return []
    found, prose, lines = [], [], text.split("\n")
    for number, line in enumerate(lines):
        if re.match(rf"\W*(param (\S+ )?)?(\w+, )*{word}(, \w+)*[ *`]*(:|\(|--|$)", line):
            found.append(" ".join(line.split() + _continuation(lines, number)))
        else:
            # Another entry is not part of the sentence above it.
            prose.append(f". {line}" if re.match(r"\W*(param )?\w+ ?[:(]|\s*$", line) else line)
    sentences = " ".join(" ".join(prose).split()).split(". ")
    return found + [each for each in sentences if re.search(word, each)]


def _continuation(lines: list[str], number: int) -> list[str]:
    """Return the words of the lines that carry on an entry."""
    indent = len(lines[number]) - len(lines[number].lstrip())
    words = []
    for line in lines[number + 1 :]:
        if line.strip() and len(line) - len(line.lstrip()) <= indent:
            break
        words += line.split()
    return words


def _is_deprecated(scope: Scope) -> bool:
    warnings = [each for each in scope.body if isinstance(each, ast.Expr)]
    names = (last_name(node) for each in [*scope.decorators, *warnings] for node in ast.walk(each))
    return any("deprecat" in each.lower() for each in names) or bool(
        _DEPRECATED.search(docstring(scope))
    )


def _is_for_tools(scope: Scope) -> bool:
    """Tell whether a symbol says that it is a marker for type checkers or code generators."""
    return bool(_FOR_TOOLS.search(" ".join(docstring(scope).split())))


def _field_docstring(option: Option) -> list[str]:
    body = option.scope.body
    following = body[body.index(option.node) + 1 :][:1] if option.node in body else []
    return [text for each in following if isinstance(each, ast.Expr) for text in strings(each)]


def _nearby_comments(option: Option) -> list[str]:
    """Return the comments that name an option, stand by it, or open its function."""
    scope, node = option.scope, option.node
    first, last = getattr(scope.node, "lineno", 1), getattr(scope.node, "end_lineno", 1)
    found = [each for each in _comments(scope, first, last) if option.name in each]
    found += _comments(scope, first, first) + _comments(scope, node.lineno, node.end_lineno or 0)
    found.append(_comment_above(scope, node.lineno))
    if scope.is_function and scope.body:
        found.append(_comment_above(scope, scope.body[0].lineno))
    return found


def _comment_above(scope: Scope, line: int) -> str:
    """Return the text of the comment lines that stand directly above a line."""
    above = (each.strip() for each in reversed(scope.source.lines[: line - 1]))
    block = list(takewhile(lambda each: each.startswith("#"), above))
    return " ".join(each.lstrip("#: ") for each in reversed(block))


def _comments(scope: Scope, first: int, last: int) -> list[str]:
    lines = scope.source.lines[max(first - 1, 0) : last]
    return [line.partition("#")[2] for line in lines if "#" in line]
