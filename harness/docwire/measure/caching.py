"""Remember what workers have answered, so that only trials whose inputs changed are run again."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from docwire.analysis import Flow
from docwire.cache.ledger import Changes, Ledger
from docwire.cache.model import Inputs
from docwire.measure.pool import TrialPool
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


@dataclass
class Entry:
    """The answers about one subject, such as an example, and all that they depend on."""

    inputs: Inputs = field(default_factory=Inputs)
    answers: dict[Hashable, Any] = field(default_factory=dict)


@dataclass
class TrialCache:
    """Everything that one kind of pool has answered."""

    start_up: Inputs = field(default_factory=Inputs)
    """What every answer depends on."""
    entries: dict[Hashable, Entry] = field(default_factory=dict)

    def discard(self, changes: Changes) -> None:
        """Forget the answers that may no longer hold."""
        if self.start_up.is_volatile or changes.touch(self.start_up):
            self.start_up, self.entries = Inputs(), {}
        self.entries = {
            subject: entry
            for subject, entry in self.entries.items()
            # An example that starts a subprocess is recorded again, and may then keep its trials.
            if not changes.touch(entry.inputs)
            and (isinstance(subject, Example) or not entry.inputs.is_volatile)
        }


class NotCachedError(Exception):
    """An answer is needed that only a worker can give."""


class CachingRunner:
    """Implements `TrialRunner`. It asks a pool, if it has one, for what the cache does not hold."""

    def __init__(
        self,
        cache: TrialCache,
        ledger: Ledger,
        pool: TrialPool | None,
        imports: Mapping[Example, Sequence[str]],
    ) -> None:
        """`imports` names the modules to preload before some of the examples are run."""
        self.subjects: set[Hashable] = set()
        """What has been asked about."""
        self._cache = cache
        self._ledger = ledger
        self._live = pool
        self._imports = imports
        self._imports_of_tests: list[str] = []
        self._turns: Counter[tuple[Example, Knockout]] = Counter()

    def inventory(self, asked: Sequence[str]) -> Inventory:
        """See `TrialRunner`."""
        return cast("Inventory", self._ask("inventory", tuple(asked)))

    def flows(self, targets: Sequence[Target]) -> dict[Target, Flow]:
        """See `TrialRunner`."""
        return cast("dict[Target, Flow]", self._ask("flows", tuple(targets)))

    def set_on_import(self) -> frozenset[Target]:
        """See `TrialRunner`."""
        return cast("frozenset[Target]", self._ask("set_on_import"))

    def suite(self) -> TestSuite:
        """See `TrialRunner`."""
        return cast("TestSuite", self._ask("suite"))

    def survey(self, module: str) -> list[TestSummary]:
        """See `TrialRunner`."""
        summaries, imported = self._ask("survey", module)
        self._imports_of_tests += imported
        return cast("list[TestSummary]", summaries)

    def screen(self, tests: Sequence[TestSummary], knockout: Knockout, most: int) -> list[str]:
        """See `TrialRunner`."""
        subject = ("screen", tuple(test.id for test in tests), knockout)
        return cast("list[str]", self._answer(subject, (), "screen", tests, knockout, most))

    def record(self, example: Example, detailed: frozenset[Target] | None) -> Recording:
        """See `TrialRunner`."""
        earlier = self._cache.entries.get(example)
        is_doubted = bool(earlier and earlier.inputs.is_volatile and example not in self.subjects)
        if earlier and is_doubted:
            self._pool()
            del self._cache.entries[example]
        recording: Recording = self._answer(example, detailed, "record", example, detailed)
        if earlier and is_doubted and _behaves_alike(earlier.answers.get(detailed), recording):
            entry = self._cache.entries[example]
            entry.answers = earlier.answers | entry.answers
            entry.inputs.add(earlier.inputs)
        return recording

    def rerun(
        self, example: Example, knockout: Knockout, baseline: Baseline, confirms: bool
    ) -> Observation:
        """See `TrialRunner`. A knock-out that is asked for again is run again."""
        self._turns[example, knockout] += 1
        key = (knockout, confirms, self._turns[example, knockout])
        answer = self._answer(example, key, "rerun", example, knockout, baseline, confirms)
        return cast("Observation", answer)

    def map(
        self, work: Callable[[_Job], _Answer], jobs: Sequence[_Job], title: str
    ) -> list[_Answer]:
        """See `TrialRunner`."""
        return self._live.map(work, jobs, title) if self._live else [work(job) for job in jobs]

    def _pool(self) -> TrialPool:
        if self._live is None:
            raise NotCachedError
        return self._live

    def _ask(self, method: str, *arguments: Hashable) -> Any:
        return self._answer((method, *arguments), (), method, *arguments)

    def _answer(self, subject: Hashable, key: Hashable, method: str, *arguments: Any) -> Any:
        self.subjects.add(subject)
        entry = self._cache.entries.setdefault(subject, Entry())
        if key not in entry.answers:
            if isinstance(subject, Example):
                self._pool().preload([*self._imports.get(subject, ()), *self._imports_of_tests])
            entry.answers[key], sighting = self._pool().call(method, *arguments)
            if sighting:
                entry.inputs.add(self._ledger.enter(sighting))
        return entry.answers[key]


def _behaves_alike(earlier: Recording | None, now: Recording) -> bool:
    return earlier is not None and (earlier.uses, earlier.observation) == (
        now.uses,
        now.observation,
    )
