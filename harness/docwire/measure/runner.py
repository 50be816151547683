"""Answer requests from the cache and, where it has no answer, with workers."""

import threading
from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar, cast

from docwire.cache.store import Section
from docwire.measure.observations import Example, Recording
from docwire.measure.pool import Pool
from docwire.measure.progress import Progress
from docwire.measure.requests import (
    Answer,
    KnockOut,
    Record,
    Request,
    RunTogether,
    ScreenTests,
    TrialRequest,
)
from docwire.options.model import Inventory

_Job = TypeVar("_Job")

Steps = Generator[TrialRequest, Any, Answer]
"""Work that yields the request for each trial that it needs, and is sent the answer."""

_MOST_TOGETHER = 40
_SLOWER_THAN_A_FORK = 0.1
"""Sharing a fork costs a control, so a knock-out that takes more seconds gets its own."""


class Runner:
    """Runs the trials of a project's contracts, or those of its tests."""

    def __init__(self, pool: Pool, cache: Section) -> None:
        self.imports: frozenset[str] = frozenset()
        """The modules that a worker imports before it runs an example, so that no fork has to."""
        self.further_imports: Mapping[Example, frozenset[str]] = {}
        """Those that it imports only for some examples."""
        self._pool = pool
        self._cache = cache
        self._locks: dict[Hashable, threading.Lock] = {}
        self._imports_lock = threading.Lock()

    def watch(self, inventory: Inventory) -> None:
        """Have trials see a library's flags, variables and keys."""
        self._pool.framework_options = inventory.framework_options

    def ask(self, request: Request[Answer]) -> Answer:
        """Return the answer to a request. It is worked out only once."""
        with self._locks.setdefault(request, threading.Lock()):
            answers = self._cache.answers(request.topic)
            if request not in answers:
                reply = self._pool.ask(request, self._imports_for(request))
                self._cache.add(request.topic, request, *reply)
            return cast("Answer", answers[request])

    def alone(self, steps: Steps[Answer]) -> Answer:
        """Do some work with a fork for each trial."""
        try:
            request: Request[Any] = next(steps)
            while True:
                request = steps.send(self.ask(request))
        except StopIteration as end:
            return cast("Answer", end.value)

    def together(self, work: Sequence[Steps[Answer]], title: str) -> list[Answer]:
        """Do many pieces of work in rounds, in which their next trials share forks.

        Which trials share one depends on the work and its speed, not on the number of workers.
        """
        results: dict[int, Answer] = {}
        waiting: dict[int, Any] = dict.fromkeys(range(len(work)))
        known: dict[Any, Any] = {None: None}
        with Progress(title, len(work)) as progress:
            while waiting:
                for index in list(waiting):
                    try:
                        while waiting[index] in known:
                            waiting[index] = work[index].send(known[waiting[index]])
                    except StopIteration as end:
                        results[index] = end.value
                        del waiting[index]
                        progress.advance()
                known = {x: each for x, each in known.items() if isinstance(x, Record)}
                known |= self._ask_together(list(dict.fromkeys(waiting.values())))
        return [results[index] for index in range(len(work))]

    def map(self, work: Callable[[_Job], Answer], jobs: Sequence[_Job], title: str) -> list[Answer]:
        """Do jobs side by side, with one thread for each worker."""
        with Progress(title, len(jobs)) as progress:
            return self._in_threads(work, jobs, progress.advance)

    def _ask_together(self, trials: list[TrialRequest]) -> dict[TrialRequest, object]:
        quick = sorted(filter(_is_quick, trials), key=lambda each: each.example)
        starts = range(0, len(quick), _MOST_TOGETHER)
        batches = [tuple(quick[x : x + _MOST_TOGETHER]) for x in starts]
        batches += [(each,) for each in trials if not _is_quick(each)]
        answers = self._in_threads(self._ask_batch, batches)
        return dict(zip(chain(*batches), chain(*answers), strict=True))

    def _ask_batch(self, trials: tuple[TrialRequest, ...]) -> list[object]:
        answers: list[object] = []
        while left := trials[len(answers) :]:
            answers += self.ask(RunTogether(left))
            with self._imports_lock:
                recordings = (each for each in answers if isinstance(each, Recording))
                self.imports = self.imports.union(*(each.imported for each in recordings))
        return answers

    def _in_threads(
        self,
        work: Callable[[_Job], Answer],
        jobs: Sequence[_Job],
        on_done: Callable[[], None] = lambda: None,
    ) -> list[Answer]:
        pending = list(enumerate(jobs))[::-1]
        answers: dict[int, Answer] = {}
        errors: list[BaseException] = []

        def take_jobs() -> None:
            while not errors:
                try:
                    index, job = pending.pop()
                except IndexError:
                    return
                try:
                    answers[index] = work(job)
                except BaseException as error:
                    errors.append(error)
                on_done()

        # Daemons, so that Ctrl-C need not wait for them.
        threads = [threading.Thread(target=take_jobs, daemon=True) for _ in range(self._pool.size)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if errors:
            raise errors[0]
        return [answers[index] for index in range(len(jobs))]

    def _imports_for(self, request: Request[Answer]) -> list[frozenset[str]]:
        if isinstance(request, TrialRequest):
            return [self.imports, self.further_imports.get(request.example, frozenset())]
        return [self.imports] if isinstance(request, RunTogether | ScreenTests) else []


def _is_quick(trial: TrialRequest) -> bool:
    return not isinstance(trial, KnockOut) or trial.baseline.seconds <= _SLOWER_THAN_A_FORK
