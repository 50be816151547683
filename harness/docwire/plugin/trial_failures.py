"""Say how an example failed in a trial: the error's name, and the statement that raised it."""

import traceback
from pathlib import Path

import pytest

from docwire.findings import FindingError
from docwire.plugin.items import ContractItem
from docwire.running.limits import Stopped, TimedOut
from docwire.running.output import OutputMismatchError
from docwire.trials.model import CRASH, HANG, OUTPUT
from docwire.trials.origins import Origin, Origins
from docwire.trials.statements import Statements, statement_in


def error_name(error: BaseException | None) -> str:
    """Return the name of an exception's class, or `output`, `hang` or `crash`."""
    if isinstance(error, OutputMismatchError):
        return OUTPUT
    if isinstance(error, TimedOut):
        return HANG
    if isinstance(error, FindingError | Stopped) and error.__cause__:
        return error_name(error.__cause__)
    if isinstance(error, Stopped):
        return CRASH
    # pytest's own name for an example that did not raise what it had to.
    return "Failed" if isinstance(error, FindingError | None) else type(error).__name__


def failing_statement(
    item: pytest.Item, error: BaseException | None, statements: Statements, origins: Origins
) -> str:
    """Return the innermost statement of a contract or test that an exception passed through."""
    if error is None:
        return ""
    if isinstance(item, ContractItem):
        return statements.at(item.explain(error).where)
    frames = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if origins[frame.f_globals.get("__name__")] is Origin.USER
    ]
    own = [each for each in frames if Path(each[0].f_code.co_filename) == item.path] or frames
    return statement_in(*own[-1]) if own else ""
