"""What became of each contract."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from docwire.findings import Finding
from docwire.running.output import OutputFix


class State(StrEnum):
    """pytest's words, in the order in which it counts them."""

    FAILED = "failed"
    PASSED = "passed"
    SKIPPED = "skipped"
    XFAILED = "xfailed"


class Outcome(NamedTuple):
    """How one contract ended."""

    state: State
    finding: Finding | None = None
    fixes: tuple[OutputFix, ...] = ()
    skip_reason: str = ""


@dataclass
class Run:
    """The outcome of every contract that was run, by id."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    imported: dict[str, str] = field(default_factory=dict)
    """The file of each module that a contract, rather than pytest or a conftest.py, imported."""
    reused_pages: set[str] = field(default_factory=set)
    """Those whose outcomes come from an earlier run."""
    imported_earlier: dict[str, str] = field(default_factory=dict)
    """Like `imported`, for those pages."""
    loaded_files: set[str] = field(default_factory=set)
    """Those, and the files of every other module in the workers."""
    is_broken: bool = False
    """pytest itself failed, and has said why."""

    @property
    def failures(self) -> list[Finding]:
        """Why each failed contract failed."""
        return sorted(each.finding for each in self.outcomes.values() if each.finding)

    def counts(self) -> str:
        """Return the totals as pytest words them."""
        counts = Counter(outcome.state for outcome in self.outcomes.values())
        return ", ".join(f"{counts[state]} {state}" for state in State if counts[state])
