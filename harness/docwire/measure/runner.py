"""What the judge needs from whatever runs the trials."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from docwire.analysis import Flow
from docwire.measure.trial.model import (
    Baseline,
    Example,
    Knockout,
    Observation,
    Recording,
    TestSuite,
    TestSummary,
)
from docwire.options.model import Inventory, Target

_Job = TypeVar("_Job")
_Answer = TypeVar("_Answer")


class TrialRunner(Protocol):
    """Runs trials of a project's contracts, or of its tests."""

    def inventory(self, asked: Sequence[str]) -> Inventory:
        """Describe the library, and find the catalog's own path for each name in `asked`."""

    def flows(self, targets: Sequence[Target]) -> dict[Target, Flow]:
        """Follow options through the library's source."""

    def set_on_import(self) -> frozenset[Target]:
        """Return the options that are set before any trial begins."""

    def record(self, example: Example, detailed: frozenset[Target] | None) -> Recording:
        """Run an example unchanged, and prepare knock-outs of `detailed` (None means all)."""

    def rerun(
        self, example: Example, knockout: Knockout, baseline: Baseline, confirms: bool
    ) -> Observation:
        """Run an example with a knock-out. With `confirms`, confirm a failure in the same fork."""

    def suite(self) -> TestSuite:
        """Describe the tests that pytest collected."""

    def survey(self, module: str) -> list[TestSummary]:
        """Run the tests of one file, to see which options each sets."""

    def screen(self, tests: Sequence[TestSummary], knockout: Knockout, most: int) -> list[str]:
        """Run many tests with a knock-out and no masks. Return the first `most` that fail."""

    def map(
        self, work: Callable[[_Job], _Answer], jobs: Sequence[_Job], title: str
    ) -> list[_Answer]:
        """Do jobs side by side."""
