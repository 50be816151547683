"""The outcome of each contract in a run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from docwire.cache.model import ObservedInputs
from docwire.contracts.output_fixes import OutputFix
from docwire.findings import Finding


class State(StrEnum):
    """The ways in which a contract can end, named and ordered as in pytest's summary."""

    FAILED = "failed"
    PASSED = "passed"
    SKIPPED = "skipped"
    XFAILED = "xfailed"


_WORST_FIRST = (State.FAILED, State.XFAILED, State.PASSED, State.SKIPPED)


class Outcome(NamedTuple):
    """How one contract ended."""

    state: State
    finding: Finding | None = None
    fixes: tuple[OutputFix, ...] = ()
    """The changes that would make the block show its output."""
    skip_reason: str = ""
    output_varies: bool = False
    """The variants of a parametrised contract print different things, so no fix suits them all."""

    @classmethod
    def of_variants(cls, variants: Sequence["Outcome"]) -> "Outcome":
        """Combine a contract's variants. One failure fails it; a skipped variant is ignored."""
        ran = [each for each in variants if each.state is not State.SKIPPED] or variants
        worst = min(ran, key=lambda each: _WORST_FIRST.index(each.state))
        if any(each.fixes != worst.fixes for each in ran):
            return worst._replace(fixes=(), output_varies=True)
        return worst


@dataclass
class Run:
    """The outcome of every contract that was run, by id."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    imported: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each page, the file of each module that its contracts imported."""
    inputs: dict[str, ObservedInputs] = field(default_factory=dict)
    """What each page has looked at, if that was asked for."""
    reused_pages: set[str] = field(default_factory=set)
    """The pages whose outcomes come from an earlier run."""
    is_broken: bool = False
    """pytest itself failed, and has said why."""

    @property
    def failures(self) -> list[Finding]:
        """Why each failed contract failed."""
        return sorted(each.finding for each in self.outcomes.values() if each.finding)

    def add(self, other: "Run") -> None:
        """Add the run of other pages."""
        self.outcomes |= other.outcomes
        self.imported |= other.imported
        self.inputs |= other.inputs
        self.is_broken |= other.is_broken

    def counts(self) -> str:
        """Return the totals as pytest words them."""
        counts = Counter(outcome.state for outcome in self.outcomes.values())
        return ", ".join(f"{counts[state]} {state}" for state in State if counts[state])
