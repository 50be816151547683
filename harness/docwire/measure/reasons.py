"""Why the examples give no verdict on an option. `catalog/advice.py` has the words for each."""

from enum import StrEnum, auto
from typing import NamedTuple


class Reason(StrEnum):
    """A code, which the catalog stores."""

    NOT_SET = auto()
    NOT_USED = auto()
    DEFAULT_VALUE = auto()
    REJECTED = auto()
    ONLY_INVALID_VALUES = auto()
    NO_REPLACEMENT = auto()
    NOT_REPEATABLE = auto()
    READ_BACK = auto()
    UNEXPLAINED_EFFECT = auto()
    NOT_COMPARABLE = auto()
    NOT_REACHED = auto()
    NOT_TRACED = auto()
    SET_ON_IMPORT = auto()
    IMPORTED_TWICE = auto()
    CHILD_PROCESS = auto()
    LOST_THREAD = auto()
    NOT_NAMED = auto()
    NOT_NAMED_OR_USED = auto()
    REFUSED_FILE = auto()
    REFUSED_SERVER = auto()
    REFUSED_SIGNAL = auto()
    REFUSED_BY_KERNEL = auto()
    NOT_CONFINABLE = auto()


class Obstacle(NamedTuple):
    """A reason, with its particulars."""

    reason: Reason
    refused: str = ""
    """What confinement refused, such as "write to ~/notes.txt"."""
