"""What the command asks of the pytest processes that it starts."""

from enum import StrEnum
from typing import Any, NotRequired, TypedDict


class Request(TypedDict):
    """Made of builtin types, since it travels through execnet."""

    pages: list[str]
    scratch: str
    """A folder that the command removes afterwards, whatever became of the workers."""
    runs_tests: NotRequired[bool]
    """Whether to collect the project's own tests in place of pages."""
    channel: NotRequired[Any]
    """Over which a measuring worker is told which trials to run."""


class Watch(StrEnum):
    """What a worker runs while its inputs are noted."""

    CONTRACTS = "contracts"
    TRIALS = "trials"
    TESTS = "tests"


REPORT_KEY = "docwire"
"""The attribute of a test report that holds our details, and the key in a worker's output."""

INPUTS_KEY = "docwire-inputs"
"""The key in a worker's output for what its results depend on."""

WATCH_VARIABLE = "DOCWIRE_WATCH"
"""Holds the command's process id, a `Watch` and the scratch folder, for a worker's first steps."""
