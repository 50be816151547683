"""Gather what each answer of a measuring worker depends on, if the command has asked for that."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from docwire.cache.model import Inputs, Key, Kind, ObservedInputs
from docwire.cache.watcher import InputWatcher
from docwire.measure.confinement.workspace import Workspace
from docwire.measure.trial.origins import Origins
from docwire.measure.trial.tracing import Listener, new_tracer
from docwire.measure.worker.forks import ForkLimits, Send, messages_from_fork


class WorkerInputs:
    """Collects the inputs of one answer at a time, from the worker itself and from its forks."""

    def __init__(self, *, is_watched: bool) -> None:
        """Make this before the project is copied."""
        self._began = time.time_ns()
        self._watcher = InputWatcher() if is_watched else None
        self.ran = self._watcher.ran if self._watcher else None
        # This notes the functions that run before any trial, whose work every trial inherits.
        self._tracer = new_tracer(Origins({}), Listener(), self.ran)
        self._answer = ObservedInputs(Inputs(), {})
        self._scratch: set[Key] = set()
        self._collection = ExitStack()

    def start(self, workspace: Workspace, *, counts_collection: bool, is_traced: bool) -> None:
        """Begin to watch. With `counts_collection`, which tests there are is an input too."""
        if self._watcher:
            self._watcher.ignore(workspace.temporary)
            self._watcher.ignore("/proc")  # The worker lists it to weigh its forks.
            # Resolving a path in the copy looks at each folder above it, and those do not last.
            above = Path(workspace.copy.folder).parents
            self._scratch = {Key(Kind.EXISTENCE, str(folder)) for folder in above}
            self._watcher.see_through_copy(workspace.copy.folder, self._began)
            self._watcher.counts_machinery = counts_collection
            self._watcher.start()
            if is_traced:
                self._tracer.start()
                self._collection.callback(self._tracer.stop)

    def end_collection(self) -> None:
        """Stop the tracer that has been running since the worker began."""
        self._collection.close()
        if self._watcher:
            self._watcher.counts_machinery = False

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Note the inputs of work that is done in the worker itself."""
        if not self._watcher:
            yield
            return
        self._tracer.start()
        try:
            yield
        finally:
            self._tracer.stop()
        self._watcher.volatile_events = self._watcher.has_volatile_import  # Our forks do not count.
        self._answer.add(self._watcher.take(with_functions=not self._tracer.is_lost))

    def count_own_reads(self) -> None:
        """In a fork that examines the library, count the files that docwire itself reads."""
        if self._watcher:
            self._watcher.counts_machinery = True

    def fork(
        self, work: Callable[[Send], None], limits: ForkLimits
    ) -> Generator[object, None, None]:
        """Do as `messages_from_fork` does, and keep the inputs that `work` has to `send` last."""

        def afresh(send: Send) -> None:
            if self._watcher:
                self._watcher.volatile_events = 0
            work(send)

        observed = ObservedInputs(Inputs(is_partial=True), {})  # This stands if the fork is killed.
        try:
            with closing(messages_from_fork(afresh, limits)) as messages:
                for message in messages:
                    if isinstance(message, ObservedInputs):
                        observed = message
                    else:
                        yield message
        finally:
            self._answer.add(observed)

    def send(self, send: Send, *, is_fully_traced: bool) -> None:
        """Send a fork's inputs to the worker."""
        if self._watcher:
            send(self._watcher.take(with_functions=is_fully_traced))

    def take(self) -> ObservedInputs | None:
        """Return the inputs of the answer that has just been worked out."""
        answer, self._answer = self._answer, ObservedInputs(Inputs(), {})
        answer.inputs.keys -= self._scratch
        return answer if self._watcher else None
