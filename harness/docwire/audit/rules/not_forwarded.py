"""The rule `not-forwarded`: an option is left out of a call that gives a sign of needing it."""

import ast
from collections.abc import Iterator

from docwire.audit.library import Library
from docwire.audit.model import Loss, Omission
from docwire.audit.omissions import is_namesake
from docwire.audit.rules.falsy_lost import SEED
from docwire.audit.uses import is_accounted_for, uses_on_path

_NO_OTHER_USE = "and has no other use on that path"
_TWIN = "though another call passes it"
_RECURSION = "so it applies only at the top level"
_SEED = "so that call is not reproducible"
_ODD_ONE_OUT = "which gets the settings beside it"


def find(library: Library) -> Iterator[Loss]:
    """Yield the omissions on a path with no other use, or among settings that are passed."""
    for function in library.functions:
        for omission in library.omissions.within(function):
            if sign := _sign(library, omission):
                option = library.option_behind(function, omission.value)
                if option.is_public or _is_a_clear_case(omission, sign):
                    what = f"is left out of the call to `{omission.callee}` at {{where}}, {sign}"
                    call, fix = omission.call, omission.fix
                    yield Loss(option, function, omission.value, call, what, fix, omission)


def _sign(library: Library, omission: Omission) -> str:
    """Return the sign that a call needs the value, in words, or nothing."""
    is_odd_one_out = omission.neighbours >= 2 and omission.neighbours > 2 * omission.others
    is_given = _is_given(library, omission)
    if not (omission.has_twin or is_odd_one_out or is_given) or is_accounted_for(library, omission):
        return ""
    if uses_on_path(library, omission):
        if is_odd_one_out and is_given:
            return _ODD_ONE_OUT
        if is_given and SEED.fullmatch(omission.keyword):
            return _SEED
        callee = omission.signature and omission.signature.scope
        return (
            _RECURSION if callee is omission.function and is_given and not omission.others else ""
        )
    if "." not in omission.value:
        return _NO_OTHER_USE
    return _TWIN if omission.has_twin else _ODD_ONE_OUT


def _is_a_clear_case(omission: Omission, sign: str) -> bool:
    """Most variables are no settings, so one with no public option behind it needs more."""
    if sign != _NO_OTHER_USE:
        return omission.neighbours >= 3 and not omission.others
    has_company = any(is_namesake(name, value) for name, value in omission.passed.items())
    return (omission.has_twin or has_company) and omission.others < 2


def _is_given(library: Library, omission: Omission) -> bool:
    """Tell whether a value is a parameter, is looked up by its name, or is unpacked and unread."""
    function, name = omission.function, omission.value
    holder = function.defining(name) or function
    for binding in holder.bindings.get(name, ())[:1]:
        match library.index.parents[binding]:
            case ast.arguments():
                return True
            case ast.Assign(
                _, ast.Call(_, [ast.Constant(key), *_]) | ast.Subscript(_, ast.Constant(key))
            ):
                return key == name
            case ast.Assign(_, ast.Attribute(_, attribute)):
                return attribute == name
            case ast.Tuple():
                return not holder.references(name)
    return False
