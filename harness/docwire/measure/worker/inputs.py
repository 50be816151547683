"""Gather what each answer of a measuring worker depends on, if the command has asked for that."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any

from docwire.cache.model import Inputs, Sighting
from docwire.measure.worker.forks import Send, messages_from_fork
from docwire.plugin import watching

_INPUTS = "inputs"


class WorkerInputs:
    """Collects the inputs of one answer at a time, from the worker itself and from its forks."""

    def __init__(self) -> None:
        self._watcher, self._tracer = watching.watcher, watching.import_tracer
        self.ran = self._watcher.ran if self._watcher else None
        self._answer = Sighting(Inputs(), {})

    def end_collection(self) -> None:
        """Stop the tracer that has been running since the worker began."""
        if self._watcher and self._tracer:
            self._tracer.stop()
            self._watcher.counts_machinery = False

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Note the inputs of work that is done in the worker itself."""
        if not (self._watcher and self._tracer):
            yield
            return
        self._tracer.start()
        try:
            yield
        finally:
            self._tracer.stop()
        self._watcher.volatile_events = self._watcher.has_volatile_import  # Our forks do not count.
        self._add(self._watcher.take(with_functions=not self._tracer.is_lost))

    def count_own_reads(self) -> None:
        """In a fork that examines the library, count the files that docwire itself reads."""
        if self._watcher:
            self._watcher.counts_machinery = True

    def fork(
        self, work: Callable[[Send], None], patience: float
    ) -> Generator[tuple[str, Any], None, None]:
        """Do as `messages_from_fork` does, and keep the inputs that `work` has to `send` last."""

        def afresh(send: Send) -> None:
            if self._watcher:
                self._watcher.volatile_events = 0
            work(send)

        sighting = Sighting(Inputs(functions=None), {})  # This stands if the fork is killed.
        try:
            with closing(messages_from_fork(afresh, patience)) as messages:
                for kind, payload in messages:
                    if kind == _INPUTS:
                        sighting = payload
                    else:
                        yield kind, payload
        finally:
            self._add(sighting)

    def send(self, send: Send, *, is_fully_traced: bool) -> None:
        """Send a fork's inputs to the worker."""
        if self._watcher:
            send(_INPUTS, self._watcher.take(with_functions=is_fully_traced))

    def take(self) -> Sighting | None:
        """Return the inputs of the answer that has just been worked out."""
        answer, self._answer = self._answer, Sighting(Inputs(), {})
        return answer if self._watcher else None

    def _add(self, sighting: Sighting) -> None:
        self._answer.inputs.add(sighting.inputs)
        for key, seen in sighting.fingerprints.items():
            self._answer.fingerprints.setdefault(key, seen)
