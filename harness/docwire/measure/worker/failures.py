"""Say how an example failed in a trial: the error's name, and the statement that raised it."""

import traceback
from pathlib import Path
from types import FrameType

import pytest

from docwire.contracts.limits import Stopped, TimedOut
from docwire.contracts.output import OutputMismatchError
from docwire.findings import FindingError, Location
from docwire.measure.observations import CRASH, FAILED, HANG, OUTPUT
from docwire.measure.trial.origins import Origin, Origins
from docwire.measure.trial.statements import Statements, statement_in
from docwire.pages.model import Contract
from docwire.plugin.items import ContractItem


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
    return FAILED if isinstance(error, FindingError | None) else type(error).__name__


def failing_statement(
    item: pytest.Item, error: BaseException | None, statements: Statements, origins: Origins
) -> str:
    """Return the statement of a contract or test that an exception is best blamed on."""
    if error is None:
        return ""
    frames = _own_frames(error, origins)
    if isinstance(item, ContractItem) and not item.contract.runner.is_python:
        return _command_at(item.contract, item.explain(error).where)
    if isinstance(item, ContractItem):
        places = (item.run.place(frame.f_code.co_filename, line) for frame, line in frames[::-1])
        where = None if isinstance(error, FindingError) else next(filter(None, places), None)
        return statements.at(where or item.explain(error).where)
    own = [each for each in frames if Path(each[0].f_code.co_filename) == item.path] or frames
    if not own:
        return ""
    frame, line = own[-1]
    return statement_in(frame.f_code.co_filename, frame.f_code.co_firstlineno, line)


def _command_at(contract: Contract, where: Location) -> str:
    """Return a script's line or, for a comment that shows output, the command above it."""
    above = (line.text.strip() for line in contract.code if line.where <= where)
    return next((text for text in reversed([*above]) if text and text[0] != "#"), "")


def _own_frames(error: BaseException, origins: Origins) -> list[tuple[FrameType, int]]:
    """Return the user's frames in a traceback, from the outermost in.

    A callback that raises on purpose says nothing about the option, so unless an assert has
    failed, the frames end where the example calls the library.
    """
    frames: list[tuple[FrameType, int]] = []
    for frame, line in traceback.walk_tb(error.__traceback__):
        origin = origins[frame.f_globals.get("__name__")]
        if origin is Origin.USER:
            frames.append((frame, line))
        elif origin is Origin.LIBRARY and frames and not isinstance(error, AssertionError):
            break
    return frames
