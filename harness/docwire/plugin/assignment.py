"""What the command asks of the pytest processes that it starts."""

from typing import NotRequired, TypedDict


class Assignment(TypedDict):
    """Made of builtin types, since it travels through execnet."""

    pages: list[str]
    scratch: str
    """A folder that the command removes afterwards, whatever became of the workers."""
    is_measuring: NotRequired[bool]
    """Whether the process runs trials, and so reports on no contract."""
    runs_tests: NotRequired[bool]
    """Whether to collect the project's own tests in place of pages."""


REPORT_KEY = "docwire"
"""The attribute of a test report that holds our details, and the key in a worker's output."""

WATCH_VARIABLE = "DOCWIRE_WATCH"
"""Holds the command's process id and the scratch folder, for a worker's first steps."""
