"""The rule `not-forwarded`: an option is left out of a call that gives a sign of needing it."""

import ast
from collections.abc import Iterator

from docwire.audit.library import Library
from docwire.audit.model import Loss, Omission
from docwire.audit.omissions import is_namesake
from docwire.audit.uses import is_accounted_for, uses_on_path


def find(library: Library) -> Iterator[Loss]:
    """Yield the omissions on a path with no other use, or among settings that are passed."""
    for function in library.functions:
        for omission in library.omissions.within(function):
            is_odd_one_out = omission.neighbours >= 2 and omission.neighbours > 2 * omission.others
            is_given = _is_given(library, omission)
            if not (omission.has_twin or is_odd_one_out or is_given):
                continue
            if is_accounted_for(library, omission):
                continue
            is_variable, uses = "." not in omission.value, uses_on_path(library, omission)
            is_lost = is_variable and not uses
            if uses and not (is_odd_one_out and is_given):
                continue
            option = library.option_behind(function, omission.value)
            # Most variables are no settings, so one with no option behind it needs a clear case.
            has_company = omission.has_twin or any(
                map(is_namesake, omission.passed, omission.passed.values())
            )
            is_clear = (is_lost and has_company and omission.others < 2) or (
                is_odd_one_out and not omission.others
            )
            if not option.is_public and not is_clear:
                continue
            what = f"is left out of the call to `{omission.callee}` at {{where}}"
            if is_lost:
                what += ", and has no other use on that path"
            elif omission.has_twin:
                what += ", though another call passes it"
            else:
                what += ", which gets the settings beside it"
            yield Loss(
                option, function, omission.value, omission.call, what, omission.fix, omission
            )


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
