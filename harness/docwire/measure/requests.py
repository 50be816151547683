"""What the command can ask of a worker. Each request's type says what its answer is."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from docwire.analysis import Flow
from docwire.cache.model import ObservedInputs
from docwire.measure.evidence import SourceAudit
from docwire.measure.observations import (
    Baseline,
    Example,
    Knockout,
    Observation,
    Recording,
    TestFile,
    TestSuite,
)
from docwire.options.model import FrameworkOption, Inventory, Target
from docwire.project.settings import CatalogSettings

Answer = TypeVar("Answer")


class WorkerPlan(NamedTuple):
    """What the workers of a pool collect and import."""

    root: Path
    catalog: CatalogSettings
    arguments: Sequence[str] = ()
    """The user's own arguments for pytest."""
    pages: Sequence[str] = ()
    tests: Sequence[str] = ()
    """If there are any, these are collected in place of pages."""
    is_watched: bool = False
    """Whether to note what each answer depends on."""
    is_first: bool = True
    """All the workers of a pool collect alike, so only the first notes the functions that run."""


@dataclass(frozen=True)
class Request(Generic[Answer]):
    """A question to a worker. Equal requests have equal answers, so they can be cached."""

    @property
    def topic(self) -> Hashable:
        """Answers on one topic build on each other, so the cache keeps or drops them together."""
        return self


class Reply(NamedTuple, Generic[Answer]):
    """A worker's answer, and what it depends on if the plan asks for that."""

    answer: Answer
    inputs: ObservedInputs | None = None


@dataclass(frozen=True)
class Start(Request[str]):
    """Import the library. The answer says what this machine cannot confine, if anything."""


@dataclass(frozen=True)
class Preload(Request[None]):
    """Import modules once, so that no fork has to."""

    modules: frozenset[str]


@dataclass(frozen=True)
class WatchFrameworks(Request[None]):
    """Have later trials see some flags, variables and keys."""

    options: tuple[FrameworkOption, ...]


@dataclass(frozen=True)
class DescribeLibrary(Request[Inventory]):
    """List the symbols and their options."""

    asked: tuple[str, ...]
    """Names that the user may have spelt another way than the catalog does."""


@dataclass(frozen=True)
class FollowOptions(Request[Mapping[Target, Flow]]):
    """Follow options through the library's source."""

    targets: tuple[Target, ...]


@dataclass(frozen=True)
class AuditLibrary(Request[SourceAudit]):
    """Audit the library's source."""


@dataclass(frozen=True)
class ListChoices(Request[Mapping[Target, Mapping[str, str]]]):
    """Give the source text of each option's literals and enum members, by their labels."""


@dataclass(frozen=True)
class FindOptionsSetOnImport(Request[frozenset[Target]]):
    """Find the options that conftest files and helpers set before any trial begins."""


@dataclass(frozen=True)
class ListTests(Request[TestSuite]):
    """Describe what pytest collected."""


@dataclass(frozen=True)
class FindTestsThatName(Request[Mapping[str, tuple[Target, ...]]]):
    """Give the ids of the tests whose source names some targets, each with those that it names."""

    targets: tuple[Target, ...]


@dataclass(frozen=True)
class MapTestsToOptions(Request[TestFile]):
    """Run the tests of one file, to see which options each sets."""

    module: str


@dataclass(frozen=True)
class ScreenTests(Request[tuple[str, ...]]):
    """Run many tests in one fork, with a knock-out and no masks. Name the first few that fail."""

    tests: tuple[str, ...]
    knockout: Knockout
    most: int
    baseline: Baseline = field(compare=False)


@dataclass(frozen=True)
class Record(Request[Recording]):
    """Run an example unchanged."""

    example: Example
    detailed: frozenset[Target] | None = None
    """The targets whose knock-outs to prepare. None means all."""
    omitted: frozenset[Target] = frozenset()
    """The targets whose injections to prepare."""

    @property
    def topic(self) -> Hashable:
        """See `Request`."""
        return self.example


class Run(NamedTuple):
    """One fork, in which an example runs with a knock-out."""

    knockout: Knockout
    repeats: int = 0
    """If the example fails, run the control and the knock-out so many more times in that fork."""
    turn: int = 0
    """Tells apart runs that are otherwise the same."""


@dataclass(frozen=True)
class KnockOut(Request[tuple[Observation, ...]]):
    """Run an example with a knock-out. The repeats end at the first that goes otherwise."""

    example: Example
    run: Run
    baseline: Baseline = field(compare=False)

    @property
    def topic(self) -> Hashable:
        """See `Request`."""
        return self.example


TrialRequest = Record | KnockOut


@dataclass(frozen=True)
class RunTogether(Request[tuple[Any, ...]]):
    """Answer the requests for several trials, which share forks, since a fork outlasts most tests.

    A trial may then meet what an earlier one left in memory, so this finds or repeats evidence, and
    only trials in forks of their own establish it. The answer may cover only the first few.
    """

    trials: tuple[TrialRequest, ...]
