"""What the trials have shown about each option."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from docwire.analysis import Span
from docwire.measure.trial.model import Reason
from docwire.options.model import Inventory, Target


class Verdict(StrEnum):
    """What is known of a target."""

    PROVEN = "proven"
    NO_EFFECT = "no-effect"
    UNVERIFIED = "unverified"


class Detail(StrEnum):
    """Which case of its verdict a target is. The best evidence comes first."""

    ASSERTED = "asserted"
    ACTS = "acts"
    IGNORED = "ignored"
    UNCHANGED = "unchanged"
    UNUSABLE = "unusable"
    UNSET = "unset"

    @property
    def verdict(self) -> Verdict:
        """The verdict that this is a case of."""
        if self in (Detail.IGNORED, Detail.UNCHANGED):
            return Verdict.NO_EFFECT
        return Verdict.PROVEN if self is Detail.ASSERTED else Verdict.UNVERIFIED

    def is_better_than(self, other: "Detail") -> bool:
        """Whether evidence of this kind takes the place of evidence of the other."""
        return list(Detail).index(self) < list(Detail).index(other)


class Evidence(NamedTuple):
    """A verdict, with the example behind it or the reason why there is none."""

    detail: Detail
    example: str = ""
    """The id of a contract, or the node id of a test."""
    reason: str = ""
    statement: str = ""
    """For a proof, the statement that fails without the option."""
    error: str = ""
    is_indirect: bool = False
    """Whether the example is a contract that sets the option without naming it."""
    weak_example: str = ""
    """A contract that names the option and shows no change, although other evidence is better."""
    used_at: tuple[Span, ...] = ()
    """The library's uses of the value that the example executes or, if it executes none, all."""

    @classmethod
    def unusable(cls, reason: str) -> "Evidence":
        """Return the evidence of an example that sets a target but says nothing about it."""
        return cls(Detail.UNUSABLE, reason=str(reason))

    @classmethod
    def unset(cls, target: Target) -> "Evidence":
        """Return the evidence on a target that no example sets."""
        return cls(Detail.UNSET, reason=str(Reason.NOT_SET if target.member else Reason.NOT_USED))

    def or_better(self, other: "Evidence") -> "Evidence":
        """Return the better of two pieces of evidence, and this one if they are equally good."""
        if not other.detail.is_better_than(self.detail):
            return self
        is_weak = self.detail is Detail.UNCHANGED
        return other._replace(weak_example=self.example if is_weak else self.weak_example)


@dataclass(frozen=True)
class TestReport:
    """How the project's tests served as evidence, and which of them could not."""

    passed: int = 0
    failed: tuple[str, ...] = ()
    skipped: int = 0
    uncollected: tuple[str, ...] = ()
    long: tuple[str, ...] = ()
    """The tests that call the library so often that the search followed only part of them."""
    untried: Mapping[Target, int] = field(default_factory=dict)
    """For each unproven target that very many tests set, how many of them were not tried."""


@dataclass(frozen=True)
class Measurement:
    """The symbols, with the members that they turned out to have, and the evidence on each."""

    inventory: Inventory
    evidence: Mapping[Target, Evidence]
    tests: TestReport | None = None
