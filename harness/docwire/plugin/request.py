"""What the command asks of the pytest processes that it starts."""

from typing import Any, NotRequired, TypedDict


class Request(TypedDict):
    """Made of builtin types, since it travels through execnet."""

    pages: list[str]
    scratch: str
    """A folder that the command removes afterwards, whatever became of the workers."""
    preload: NotRequired[list[str]]
    """Modules to import once, before any fork. Only a measuring run has this key."""
    channel: NotRequired[Any]
    """Over which a measuring worker is told what to rerun."""


REPORT_KEY = "docwire"
"""The attribute of a test report that holds our details, and the key in a worker's output."""
