"""The order of the stages around an action."""

from enum import IntEnum, auto


class Stage(IntEnum):
    """From the outermost to the innermost. A call goes down the list, and its result comes up."""

    LIABILITY = auto()
    AUTHORITY = auto()
    EXTRACTION = auto()
    ARGUMENTS = auto()
    RETRIEVAL = auto()
    OUTPUT_FORMAT = auto()
