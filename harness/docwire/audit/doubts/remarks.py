"""Doubts from what the author says of an option, in a docstring, a comment or the code."""

import ast
import re
from collections.abc import Iterable, Iterator

from docwire.analysis import Scope, last_name
from docwire.audit.docstrings import (
    comments_about,
    comments_on,
    description,
    docstring,
    mentions,
    opening_comments,
    passages,
)
from docwire.audit.library import Library
from docwire.audit.model import Loss

_IDLE = (
    r"(ignored|unused|deprecated|obsolete|reserved|unsupported|an? no-?op|a placeholder"
    r"|(not|never|no longer) (\w+ly |yet |being )?"
    r"(used|implemented|supported|handled|needed|in use))"
)
_SUBJECT = (
    r"(this|it|that|param(eter)?s?|arg(ument)?s?|options?|flags?|keywords?|field|NAME\W*|and|but)"
)
_NO_NOUN = (
    r"(?= *($|[^\w ])| (and|anymore|arg\w*|as|at|because|but|by|directly|due|for|here|if|in"
    r"|now|on|option|param\w*|right|since|unless|when|with|yet)\b)"
)
_DISMISSAL = re.compile(
    # The word must be said of the option, unlike in "case is ignored" and "unused names".
    rf"((^|[.;:,(\[*-] ?)\W*|\b{_SUBJECT} (is |are |will be |has been )?)"
    rf"(\w+ly |now |always )?{_IDLE}{_NO_NOUN}"
    r"|\b(no effect|(does|do) nothing|future use)|n[o']t (\w+ )?matter"
    r"|(^|\b(accepted|added|exists|here|included|just|kept|only|present|provided|retained) (\w+ )?)"
    r"(for (\S+ ){0,3}(compatib|consistency|parity)|to be compatible)"
    r"|\bignores? (this|it|(the )?`*NAME)\b",
    re.I,
)
_LINTER_NOTE = re.compile(r"noqa:.*ARG|unused[- ]arg|W0613|^ *(unused|ignored)", re.I)
_CONDITION = re.compile(
    r"\bonly (\w+ ){0,3}(if|when|with|for|in)\b|, if\b|\b(used|applies|relevant) (if|when|for)\b",
    re.I,
)
_TESTED = re.compile(r"\b(?:[Ii]f|[Ww]hen) [`*]+(\w+)")
_PROVISO = re.compile(
    r"\b(if|when|unless)\b|(ignored|no effect) (for|in|on|with) (?!.*(compat|consist|now))", re.I
)
_FOR_TOOLS = re.compile(
    r"(nothing|no effect|no-?op) at run ?time|at run ?time,? it (just|only)", re.I
)
_ONLY_OTHERS = re.compile(r"\bonly [^.]* (is|are) (supported|implemented|used)\b", re.I)
_ONE_CHOICE = re.compile(r"\b(currently|for now),? (only|must)\b|\bhard[- ]?(coded|set)\b", re.I)
_AWARE = re.compile(
    r"\b(TODO|FIXME|XXX)\b|(?<!: )ignor|unused|not used|compat|legacy|deprecat", re.I
)
_DEPRECATED = re.compile(r"^(\.\. |!!! \w* ?\"?|\*+)?deprecated\b", re.IGNORECASE | re.MULTILINE)
_VALIDATOR = re.compile(r"(^|_)(assert|check|ensure|require|validate|verify)(_|$)")


def says_unused(library: Library, loss: Loss) -> str:
    """Return the words, or the code, by which the author says that an option does nothing."""
    option, function, name = loss.option, loss.scope, loss.name
    bindings = function.bindings.get(name, ())
    if any(isinstance(getattr(each, "ctx", None), ast.Del) for each in bindings):
        return f"`del {name}`"
    if name.startswith("_"):
        return f"the name `{name}`"
    comments = comments_about(option.scope, option.name, option.node)
    said = mentions(option) + comments
    if function is not option.scope and bindings:
        comments += comments_about(function, name, bindings[0])
        said += passages(function, name) + comments
    if found := _FOR_TOOLS.search(" ".join(docstring(option.scope).split())):
        return _quoted(found[0])
    notes = (
        each for each in comments + opening_comments(function)[:1] if _LINTER_NOTE.search(each)
    )
    words = (each for each in _dismissals(said, option.name) if not _PROVISO.search(each))
    return _quoted(next(words, "") or next(notes, "")) or _warning(loss)


def comment_on_it(library: Library, loss: Loss) -> str:
    """Return a remark that names an unused option, or marks the loss as known."""
    option, line = loss.option, getattr(loss.node, "lineno", 1)
    near = comments_about(option.scope, option.name, option.node)
    near += comments_on(loss.scope, line - 1, getattr(loss.node, "end_lineno", line))
    if loss.reach:
        near += opening_comments(loss.scope)
        said = description(option)
        limits = (each for each in said if _ONE_CHOICE.search(each))
        if words := next(_dismissals(said, option.name), "") or next(limits, ""):
            return _quoted(words)
        if not said and (found := _ONLY_OTHERS.search(docstring(option.scope))):
            return _quoted(found[0])
    return _quoted(next((each for each in near if _AWARE.search(each)), ""))


def condition(library: Library, loss: Loss) -> str:
    """Return the words of a docstring which say that an option applies only in some cases."""
    said = description(loss.option)
    others = set(loss.option.scope.parameters) - {loss.option.name}
    limits = (e for e in said if _CONDITION.search(e) or others & set(_TESTED.findall(e)))
    return _quoted(next(limits, "") or next(_dismissals(said, loss.option.name), ""))


def is_deprecated(library: Library, loss: Loss) -> bool:
    """Tell whether an option's function or class is deprecated."""
    option = loss.option
    return any(
        map(_is_deprecated, {option.symbol, option.scope, option.scope.owner or option.scope})
    )


def has_one_value(library: Library, loss: Loss) -> bool:
    """Tell whether an option is annotated `None`, or as a `Literal` of one value."""
    match getattr(loss.option.node, "annotation", None):
        case ast.Subscript(name, ast.Constant()):
            return last_name(name) == "Literal"
        case ast.Constant(None):
            return True
    return False


def is_validated(library: Library, loss: Loss) -> bool:
    """Tell whether an option is checked by a validator, or for more than its range or type."""
    checks = list(_checks(loss))
    is_validator = bool(checks and _VALIDATOR.search(loss.option.scope.name))
    return is_validator or not all(map(_only_limits, checks))


def is_replaced(library: Library, loss: Loss) -> bool:
    """Tell whether an undescribed option is overwritten by a value that the function computes."""
    is_computed = isinstance(loss.node, (ast.Assign, ast.AnnAssign)) and not isinstance(
        loss.node.value, ast.Constant
    )
    return is_computed and not description(loss.option)


def _dismissals(texts: list[str], name: str) -> Iterator[str]:
    """Yield the sentences which say that an option does nothing, always or at times."""
    for text in texts:
        for sentence in text.split(". "):
            # With `NAME` for the option's name, one pattern serves for every option.
            words = (
                "NAME" if each.lower() == name.lower() else each
                for each in re.split(r"(\w+)", sentence)
            )
            if _DISMISSAL.search("".join(words)):
                yield sentence


def _checks(loss: Loss) -> Iterable[ast.stmt]:
    reach = loss.reach
    return (check for place in reach.places for check in reach.checks_in(place)) if reach else ()


def _warning(loss: Loss) -> str:
    """Name the check that warns about an option, or refuses it as not implemented."""
    for check in _checks(loss):
        names = {last_name(each) for each in ast.walk(check)}
        if "NotImplementedError" in names or any("warn" in name for name in names):
            return f"the check at line {check.lineno}"
    return ""


def _only_limits(check: ast.stmt) -> bool:
    """Tell a check of a value's range or type from one that refuses the option."""
    if not isinstance(check, (ast.If, ast.Assert)):
        return True
    limits = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn)
    parts = ast.walk(check.test)
    return any(isinstance(each, limits) or last_name(each) == "isinstance" for each in parts)


def _is_deprecated(scope: Scope) -> bool:
    warnings = [each for each in scope.body if isinstance(each, ast.Expr)]
    names = (last_name(node) for each in [*scope.decorators, *warnings] for node in ast.walk(each))
    return any("deprecat" in each.lower() for each in names) or bool(
        _DEPRECATED.search(docstring(scope))
    )


def _quoted(text: str) -> str:
    return f'"{text}"' if text else ""
