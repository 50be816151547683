"""Make `logging` behave in a contract as it does in a script, although pytest is listening."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

import pytest


class LoggingChanges:
    """Notes the handlers and levels that a group sets, so that they end with the group.

    What a library sets up for itself stays, because the library will not do it a second time.
    """

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._undo: list[Callable[[], object]] = []

    @contextmanager
    def noting(self) -> Iterator[None]:
        """Note the changes that the body makes."""
        add_handler, set_level = logging.Logger.addHandler, logging.Logger.setLevel

        def adding(logger: logging.Logger, hdlr: logging.Handler) -> None:
            if self._is_ours(logger, sys._getframe(1)):
                self._undo.append(partial(logger.removeHandler, hdlr))
            add_handler(logger, hdlr)

        def setting(logger: logging.Logger, level: int | str) -> None:
            if self._is_ours(logger, sys._getframe(1)):
                self._undo.append(partial(set_level, logger, logger.level))
            set_level(logger, level)

        logging.Logger.addHandler, logging.Logger.setLevel = adding, setting  # type: ignore[method-assign, assignment]
        try:
            yield
        finally:
            logging.Logger.addHandler, logging.Logger.setLevel = add_handler, set_level  # type: ignore[method-assign]

    def undo(self) -> None:
        """Take the changes back, the latest first."""
        while self._undo:
            self._undo.pop()()

    def _is_ours(self, logger: logging.Logger, frame: FrameType | None) -> bool:
        """Whether the contract made a change itself, or had a library configure the root logger."""
        while frame and frame.f_globals is not self._namespace:
            module = str(frame.f_globals.get("__name__")).partition(".")[0]
            is_import = frame.f_code.co_name == "<module>"
            if (
                is_import
                or module == "_pytest"
                or (module != "logging" and logger.parent is not _ASIDE)
            ):
                return False
            frame = frame.f_back
        return frame is not None


class _LastResort(logging.Handler):
    """Prints a record that no handler takes, as Python would without pytest's handlers."""

    def emit(self, record: logging.LogRecord) -> None:
        logger: logging.Logger | None = logging.getLogger(record.name)
        while logger and logger is not _ASIDE:
            if logger.handlers:
                return
            logger = logger.parent
        if logging.lastResort and record.levelno >= logging.lastResort.level:
            logging.lastResort.handle(record)


_ASIDE = logging.Logger("docwire")
_LAST_RESORT = _LastResort()


@contextmanager
def pytest_handlers_aside() -> Iterator[None]:
    """Move pytest's handlers from the root logger to a parent of it, where they still get records.

    `logging.basicConfig` does nothing while the root logger has a handler. And the live log
    switches the standard streams for each record, so its records wait until the body is over.
    """
    root = logging.getLogger()
    moved = [each for each in root.handlers if type(each).__module__ == "_pytest.logging"]
    live = [
        each for each in moved if isinstance(getattr(each, "stream", None), pytest.TerminalReporter)
    ]
    waiting: list[logging.LogRecord] = []
    for handler in live:
        handler.addFilter(waiting.append)  # type: ignore[arg-type]
    root.handlers = [each for each in root.handlers if each not in moved]
    _ASIDE.handlers = [*moved, _LAST_RESORT] if moved else []
    root.parent = _ASIDE
    try:
        yield
    finally:
        root.parent, _ASIDE.handlers = None, []
        root.handlers = [*root.handlers, *moved]
        for handler in live:
            handler.removeFilter(waiting.append)  # type: ignore[arg-type]
            for record in waiting:
                handler.handle(record)
