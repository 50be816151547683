"""The rule `misspelt`: an option that is passed on, or documented, under a wrong name."""

import ast
import difflib
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from docwire.analysis import (
    VALUE,
    Code,
    Parameter,
    Program,
    Scope,
    Signature,
    last_name,
    places_for,
    signature_of,
    wrappers_of,
)
from docwire.audit.docstrings import docstring
from docwire.audit.library import Library
from docwire.audit.model import Loss, Option

_NEAR = 0.8
_WORD = re.compile(r"\w+")
_NOT_PARAMETERS = {"attribute", "cvar", "ivar", "var"}


def find(library: Library) -> Iterator[Loss]:
    """Yield the misspelt keywords and docstring entries."""
    for option in library.options:
        yield from _passed(library.program, option)
        yield from _documented_wrongly(library.program, option)


def _passed(program: Program, option: Option) -> Iterator[Loss]:
    """Yield the calls that pass an option under a keyword which the callee does not know."""
    code, function = program.code, option.scope
    for read in function.references(option.name) if function.is_function else ():
        keyword = code.index.parents[read]
        if not isinstance(keyword, ast.keyword) or not keyword.arg:
            continue
        if not isinstance(call := code.index.parents[keyword], ast.Call):
            continue
        callees = code.receivers.callees(call, code.index.scope_of(call))
        signatures = [signature_of(code, each) for each in callees]
        if not callees or any(not each or keyword.arg in each.defaults for each in signatures):
            continue
        signature, name = signatures[0], last_name(call)
        assert signature
        given = {each.arg for each in call.keywords} | set(signature.positional[: len(call.args)])
        meant = _nearest(keyword.arg, _accepted(program, signature) - given)
        fix = f"did you mean `{meant}`?" if meant else "pass it under a name that is accepted"
        if not any(each and each.has_kwargs for each in signatures):
            if _is_called_directly(code, callees[0].scope, signature):
                what = f"is passed at {{where}} as `{keyword.arg}`, which `{name}` does not take"
                yield Loss(option, function, option.name, keyword, what, fix)
        elif meant and _is_swallowed(program, call, keyword.arg):
            what = (
                f"is passed at {{where}} as `{keyword.arg}`, which `**kwargs` of `{name}` swallows"
            )
            yield Loss(option, function, option.name, keyword, what, fix)


def _documented_wrongly(program: Program, option: Option) -> Iterator[Loss]:
    """Yield an entry of the docstring that describes an option under a name close to its own."""
    function = option.scope
    if not function.is_function:
        return
    for scope in dict.fromkeys([function, option.symbol]):
        body = scope.node.body
        literal = getattr(body[0], "value", None) if isinstance(body, list) else None
        if not isinstance(literal, ast.Constant) or not isinstance(literal.value, str):
            continue
        if _has_word(literal.value, option.name):
            return
        words = {each for each in _entry_names(literal.value) if each not in function.bindings}
        if not _nearest(option.name, words):
            continue
        written = _nearest(option.name, words & _documented(docstring(scope)))
        is_keyword = function.arguments.kwarg and written in program.code.index.strings
        is_attribute = re.search(rf"[@:][ci]?var {written}\b", literal.value)
        is_nearest = written and _nearest(written, function.parameters) == option.name
        if is_nearest and not is_keyword and not is_attribute:
            what = (
                f"is documented as `{written}`, which does not exist (the docstring at {{where}})"
            )
            yield Loss(option, scope, written, literal, what, f"write `{option.name}` there")


def _is_called_directly(code: Code, callee: Scope, signature: Signature) -> bool:
    """Tell whether no decorator or metaclass can change the arguments on their way."""
    if callee.is_class and code.classes.metaclass(callee) not in ("builtins.type", "abc.ABCMeta"):
        return False
    return wrappers_of(code, signature.scope) == wrappers_of(code, callee) == []


def _has_word(text: str, word: str) -> bool:
    """Search with one pattern, since compiling one for each option would be slow."""
    if word not in text:
        return False
    return any(f" {word}{end}" in text for end in ": ") or word in _WORD.findall(text)


@lru_cache(maxsize=2)
def _entry_names(text: str) -> set[str]:
    return set(re.findall(r"\b(\w+)[ *`]*[:(]", text))


def _documented(text: str) -> set[str]:
    import docstring_parser  # It takes longer to import than most audits need it for.

    try:
        entries = docstring_parser.parse(text).params
    except docstring_parser.ParseError:
        return set()
    return {each.arg_name for each in entries if each.args[0] not in _NOT_PARAMETERS}


def _nearest(word: str, choices: Iterable[str]) -> str:
    # Words that differ in more than a few letters cannot be near, and difflib is slow.
    close = sorted(each for each in choices if len(set(each) ^ set(word)) <= 4)
    return next(iter(close and difflib.get_close_matches(word, close, 1, _NEAR)), "")


def _accepted(program: Program, signature: Signature) -> set[str]:
    """Return the parameters of a function, and the keys that it looks up in `**kwargs`."""
    function, parents = signature.scope, program.code.index.parents
    found = set(signature.defaults)
    kwargs = function.arguments.kwarg if function.is_function else None
    for read in function.references(kwargs.arg) if kwargs else ():
        parent = parents[read]
        match parents[parent] if isinstance(parent, (ast.Attribute, ast.keyword)) else parent:
            case ast.Subscript(_, ast.Constant(str(key))) | ast.Compare(ast.Constant(str(key))):
                found.add(key)
            case ast.Call(_, [ast.Constant(str(key)), *_]) if isinstance(parent, ast.Attribute):
                found.add(key)
            case ast.Call() as call:
                for callee in program.code.receivers.callees(call, function):
                    inner = signature_of(program.code, callee)
                    found |= set(inner.defaults if inner else ())
    return found


def _is_swallowed(program: Program, call: ast.Call, keyword: str) -> bool:
    """Tell whether nothing that receives a call's `**kwargs` can ask for one of its keys."""
    code = program.code
    if keyword in code.index.strings or keyword in code.index.attribute_reads:
        return False
    for callee in code.receivers.callees(call, code.index.scope_of(call)):
        places = places_for(code, callee, keyword, VALUE)
        if places is None:
            return False
        for place in places:
            summary = program.summaries.of(place)
            if getattr(place, "shape", None) == VALUE or summary.uses:
                return False
            if any(_unpacks(each) for each in summary.escapes):
                return False
            places += [
                link.place
                for link in summary.links
                if isinstance(link.place, Parameter) and link.place not in places
            ]
    return True


def _unpacks(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and any(each.arg is None for each in node.keywords)
