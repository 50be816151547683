"""Compare the output that a block shows with what it printed."""

import re
from collections import Counter
from collections.abc import Sequence

from docwire.contracts.listening import Output, Printed
from docwire.contracts.output_fixes import OutputFix, UnheardOutputError, output_fixes
from docwire.contracts.shown import Shown
from docwire.findings import FindingError, diff
from docwire.pages.lines import Line

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{8,16}>")
_ANY_ADDRESS = "0x0123456789ab>"
"""What pytest-examples writes in place of an object's memory address."""


class OutputMismatchError(FindingError):
    """The output that a block shows is not what it printed."""

    fixes: tuple[OutputFix, ...] = ()


def compare(
    code: Sequence[Line], shown: Sequence[Shown], output: Output, *, is_python: bool
) -> None:
    """Raise unless the block shows exactly its printed lines, apart from trailing spaces."""
    if output.is_cut:
        cause = "the block prints more than 1 MB, which is too much to compare"
        raise OutputMismatchError(code[shown[0].indexes.start].where, cause, "print less")
    printed = _as_shown(output.lines)
    if any(_ANY_ADDRESS in text for each in shown for text in each.texts):
        printed = [line._replace(text=_ADDRESS.sub(_ANY_ADDRESS, line.text)) for line in printed]
    actual = [line.text for line in printed]
    on_stdout = _without_errors(shown, actual, output.errors)
    if not _first_wrong(shown, actual) or not (wrong := _first_wrong(on_stdout or shown, actual)):
        return
    if not on_stdout and not actual:
        return
    # What was not recorded may still be true, so only its author may remove it.
    fixes: tuple[OutputFix, ...] = ()
    fix = "nothing was printed for this line: make the block print it, or remove it by hand"
    try:
        if actual and (on_stdout or is_python):
            fixes = tuple(output_fixes(code, on_stdout, printed, is_python=is_python))
            fix = "if the output is right, run `docwire update`"
    except UnheardOutputError as unheard:
        wrong = unheard.shown
    subject = (
        "the string below this print differs" if wrong.is_string else "the `#>` comments differ"
    )
    error = OutputMismatchError(
        code[wrong.indexes.start].where,
        f"{subject} from the printed output",
        fix,
        diff((text for each in on_stdout for text in each.texts), actual, "shown", "printed"),
    )
    error.fixes = fixes
    raise error


def additions(code: Sequence[Line], output: Output) -> tuple[OutputFix, ...]:
    """Return the fixes that add `#>` comments to a Python block that shows no output."""
    printed = _as_shown(output.lines)
    return tuple(output_fixes(code, (), printed, is_python=True)) if printed else ()


def _as_shown(lines: Sequence[Printed]) -> list[Printed]:
    """Python source cannot hold a null character, and editors strip trailing spaces."""
    return [Printed(text.rstrip().replace("\0", "\\x00"), stack) for text, stack in lines]


def _without_errors(shown: Sequence[Shown], actual: list[str], errors: list[str]) -> list[Shown]:
    """Leave out what went to standard error. A reader sees that too, so a block may show it."""
    surplus = Counter(text for each in shown for text in each.texts) - Counter(actual)
    available = surplus & Counter(text.rstrip() for text in errors)
    rest = []
    for each in shown:
        if each.texts and (needed := Counter(each.texts)) <= available:
            available -= needed
        else:
            rest.append(each)
    return rest


def _first_wrong(shown: Sequence[Shown], actual: list[str]) -> Shown | None:
    position = 0
    for each in shown:
        length = each.length_in(actual[position : position + len(each.texts)])
        if length is None:
            return each
        position += length
    return shown[-1] if position < len(actual) else None
