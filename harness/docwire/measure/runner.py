"""Answer requests from the cache and, where it has no answer, with workers."""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeVar, cast

from docwire.cache.store import Section
from docwire.measure.observations import Example
from docwire.measure.pool import Pool
from docwire.measure.progress import Progress
from docwire.measure.requests import Answer, KnockOut, Record, Request
from docwire.options.model import Inventory

_Job = TypeVar("_Job")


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

    def map(self, work: Callable[[_Job], Answer], jobs: Sequence[_Job], title: str) -> list[Answer]:
        """Do jobs side by side, with one thread for each worker."""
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
                progress.advance()

        # Daemons, so that Ctrl-C need not wait for them.
        threads = [threading.Thread(target=take_jobs, daemon=True) for _ in range(self._pool.size)]
        with Progress(title, len(jobs)) as progress:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        if errors:
            raise errors[0]
        return [answers[index] for index in range(len(jobs))]

    def _imports_for(self, request: Request[Answer]) -> list[frozenset[str]]:
        if not isinstance(request, Record | KnockOut):
            return []
        return [self.imports, self.further_imports.get(request.example, frozenset())]
