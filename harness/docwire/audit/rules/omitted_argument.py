"""The rule `omitted-argument`: any call leaves out a parameter whose name is in its reach."""

from collections.abc import Iterator

from docwire.audit.library import Library
from docwire.audit.model import Loss
from docwire.audit.uses import is_accounted_for


def find(library: Library) -> Iterator[Loss]:
    """Yield every omission, whatever else the function does with the value."""
    for function in library.functions:
        for omission in library.omissions.within(function):
            if not is_accounted_for(library, omission):
                option = library.option_behind(function, omission.value)
                what = (
                    f"is left out of the call to `{omission.callee}` at {{where}}, which takes it"
                )
                yield Loss(
                    option, function, omission.value, omission.call, what, omission.fix, omission
                )
