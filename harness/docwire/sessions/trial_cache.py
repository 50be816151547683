"""Remember reruns, so that `--changed` repeats only those of the groups that changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from docwire.library.model import Inventory
from docwire.trials.model import Knockout, Recording, Result
from docwire.verdicts.judge import TrialRunner

_Job = TypeVar("_Job")
_Answer = TypeVar("_Answer")


@dataclass
class GroupTrials:
    """What one group has shown. A knock-out has a result for each time that it was run."""

    recording: Recording
    results: dict[Knockout, list[Result]] = field(default_factory=dict)


@dataclass
class TrialCache:
    """Everything that a bench has answered."""

    inventory: Inventory | None = None
    groups: dict[str, GroupTrials] = field(default_factory=dict)

    def around(self, bench: TrialRunner | None) -> TrialRunner:
        """Return a bench that asks `bench` only what is not remembered."""
        return _Remembering(self, bench)

    def replay(self, work: Callable[[TrialRunner], _Answer]) -> _Answer | None:
        """Do `work` from memory alone, if that is enough."""
        try:
            return work(self.around(None))
        except _NotRememberedError:
            return None


class _NotRememberedError(Exception):
    pass


class _Remembering:
    def __init__(self, memo: TrialCache, bench: TrialRunner | None) -> None:
        self._memo = memo
        self._live = bench
        self._asked: dict[tuple[str, Knockout], int] = {}

    @property
    def _bench(self) -> TrialRunner:
        if self._live is None:
            raise _NotRememberedError
        return self._live

    def inventory(self) -> Inventory:
        self._memo.inventory = self._memo.inventory or self._bench.inventory()
        return self._memo.inventory

    def record(self, group: str) -> Recording:
        if group not in self._memo.groups:
            self._memo.groups[group] = GroupTrials(self._bench.record(group))
        return self._memo.groups[group].recording

    def rerun(self, group: str, knockout: Knockout, recording: Recording) -> Result:
        results = self._memo.groups[group].results.setdefault(knockout, [])
        turn = self._asked[group, knockout] = self._asked.get((group, knockout), -1) + 1
        if turn == len(results):
            results.append(self._bench.rerun(group, knockout, recording))
        return results[turn]

    def map(
        self, work: Callable[[_Job], _Answer], jobs: Sequence[_Job], title: str
    ) -> list[_Answer]:
        return self._live.map(work, jobs, title) if self._live else [work(job) for job in jobs]
