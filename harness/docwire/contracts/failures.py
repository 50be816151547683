"""Turn a contract's exception into a finding at the page's own line."""

import linecache
import os
import traceback
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import pluggy
import pytest

import docwire
from docwire.contracts.limits import Stopped
from docwire.contracts.sources import Sources
from docwire.findings import Finding, FindingError, Location, printable

ASSERT_VALUES = "__docwire_values__"
"""The attribute of an AssertionError that shows the failed assert with its values."""

_MAX_FRAMES = 30
_MACHINERY = (
    f"{Path(docwire.__file__).parent}{os.sep}",
    f"{Path(pluggy.__file__).parent}{os.sep}",
    f"{Path(pytest.__file__).parent.with_name('_pytest')}{os.sep}",
    "<frozen importlib",
)


def explain(error: BaseException, sources: Sources, root: Path, fence: Location) -> Finding:
    """Describe an exception, with the frames of the page and the library but none of ours."""
    if isinstance(error, FindingError):
        return error.finding
    explainer = _Explainer(sources, root)
    places = (explainer.innermost_place(each) for each in _chain(error))
    where = next(filter(None, places), fence)
    message, *rest = _message(error).splitlines()
    detail = [*(f"  {line}" for line in rest if line.strip()), *explainer.story(error, set())]
    if where.path != fence.path:
        detail.append(f"  in the contract at {fence}")
    return Finding(where, message, detail="\n".join(detail))


def _message(error: BaseException) -> str:
    if isinstance(error, Stopped):
        return str(error)
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    summary = traceback.TracebackException(type(error), error, None, compact=True)
    text = "".join(summary.format_exception_only()).rstrip()
    if values := vars(error).get(ASSERT_VALUES):
        head, newline, notes = text.partition("\n")
        text = f"{text}\n{values}" if error.args else f"{head}: {values}{newline}{notes}"
    return printable(text)  # A lone surrogate could not be sent from a worker.


def _earlier(error: BaseException) -> BaseException | None:
    return error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = _earlier(error)


def _positions(error: BaseException) -> list[tuple[str, int]]:
    positions = [
        (frame.f_code.co_filename, number)
        for frame, number in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        positions.append((error.filename, error.lineno))
    return positions


class _Explainer:
    def __init__(self, sources: Sources, root: Path) -> None:
        self._sources = sources
        self._root = f"{root}{os.sep}"

    def innermost_place(self, error: BaseException) -> Location | None:
        lines = (self._sources.line(*position) for position in reversed(_positions(error)))
        return next((line.where for line in lines if line), None)

    def story(self, error: BaseException, told: set[int]) -> Iterator[str]:
        told.add(id(error))
        yield from self._frames(error)
        related = [("after", _earlier(error))]
        if isinstance(error, BaseExceptionGroup):
            related += [("holding", member) for member in error.exceptions]
        for relation, other in related:
            if other is not None and id(other) not in told and len(told) < _MAX_FRAMES:
                yield f"  {relation} " + _message(other).replace("\n", "\n  ")
                yield from self.story(other, told)

    def _frames(self, error: BaseException) -> list[str]:
        positions = [position for position, _ in groupby(_positions(error))]
        own = [n for n, position in enumerate(positions) if self._sources.line(*position)]
        frames = []
        for filename, number in positions[own[0] if own else 0 :]:
            if line := self._sources.line(filename, number):
                frames.append(f"    {line.where}: {line.text.strip()}")
            elif not filename.startswith(_MACHINERY) and (own or filename.startswith(self._root)):
                text = linecache.getline(filename, number).strip()
                frames.append(f"    {filename.removeprefix(self._root)}:{number}: {text}")
        if len(frames) > _MAX_FRAMES:
            frames[_MAX_FRAMES // 2 : -_MAX_FRAMES // 2] = ["    …"]
        return frames
