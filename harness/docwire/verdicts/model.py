"""What the trials have shown about each option."""

from enum import StrEnum
from typing import NamedTuple


class Verdict(StrEnum):
    """What is known of a target."""

    PROVEN = "proven"
    NO_EFFECT = "no-effect"
    UNVERIFIED = "unverified"


class Evidence(NamedTuple):
    """A verdict, with the id of the contract behind it or the reason why there is none."""

    verdict: Verdict
    contract: str = ""
    reason: str = ""
