"""Put the parts of a trial together: the tracer, the interceptor, the masks and the observer."""

from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from docwire.measure.observations import Lines
from docwire.measure.trial.entry_points import EntryPoints
from docwire.measure.trial.framework_hooks import FrameworkHooks
from docwire.measure.trial.interception import Interceptor
from docwire.measure.trial.lookups import merged_lines
from docwire.measure.trial.masks import Masks
from docwire.measure.trial.observer import Observer
from docwire.measure.trial.origins import Origin, Origins
from docwire.measure.trial.page_hooks import PageHooks
from docwire.measure.trial.tracing import Functions, Listener, new_tracer
from docwire.options.symbols import Library


class InstrumentedLibrary:
    """The library, prepared once for all the trials that a worker forks."""

    def __init__(self, library: Library, ran: Functions | None) -> None:
        """Take the library, and perhaps a place to note the functions that trials run."""
        self.ran = ran
        self.library = library
        self.origins = Origins(library.sources)
        self.frameworks = FrameworkHooks(library.sources, self.origins)
        self.points = EntryPoints(library, self.origins)
        self.points.follow_subclasses()
        for _, signature in library.entries:
            for member in signature.members:
                signature.choices(member)  # Evaluating an annotation is too slow for every fork.


class Trial:
    """Traces one run of an example for an observer. Use it as a context manager."""

    def __init__(
        self, instrumented: InstrumentedLibrary, observer: Observer, masks: Masks | None = None
    ) -> None:
        self.observer = observer
        self._instrumented = instrumented
        self._interceptor = Interceptor(instrumented.points, instrumented.origins, observer)
        self._listener: Listener = self._interceptor
        if masks is not None:
            self._listener = _MaskingListener(self._interceptor, masks)
        self.tracer = new_tracer(instrumented.origins, self._listener, instrumented.ran)

    def __enter__(self) -> None:
        self._instrumented.frameworks.begin(self.observer.lookups)
        self.tracer.start()

    def __exit__(self, *_: object) -> None:
        self.tracer.stop()
        self._instrumented.frameworks.end()

    @property
    def lines(self) -> Lines:
        """The library's lines that have been executed, also in child processes."""
        return merged_lines(self.tracer.lines, self.observer.lookups.seen.lines)

    def page_hooks(self, at: Callable[[str], None]) -> PageHooks:
        """Return what rewritten contracts call. `at` is told of each top-level statement."""
        instrumented = self._instrumented
        return PageHooks(
            instrumented.library, instrumented.points, self._interceptor, self.observer, at
        )

    @property
    def is_long(self) -> bool:
        """Whether a run that only maps tests to options went past `MOST_MAPPED_CALLS`."""
        return self._interceptor.is_long

    def skip_lines(self) -> None:
        """Save time in a run of which only the outcome matters."""
        self._listener.wants_lines = False

    def map_only(self) -> None:
        """Save memory and time in a run that only chooses tests, and is no evidence itself.

        Decorators are not followed, and neither is most of a very long run.
        """
        self._interceptor.is_mapping = True


class _MaskingListener(Listener):
    """Passes a tracer's events to the masks as well as to the interceptor."""

    wants_installed = True

    def __init__(self, interceptor: Interceptor, masks: Masks) -> None:
        self._interceptor = interceptor
        self._masks = masks

    def is_in_library(self) -> bool:
        return self._masks.is_working

    def entered(self, frame: FrameType, code: CodeType, origin: Origin, is_new: bool) -> bool:
        wants_exit = self._interceptor.entered(frame, code, origin, is_new)
        # An `__init__` that was generated for the user's subclass still does the library's work.
        if wants_exit and self._interceptor.is_followed(frame):
            origin = Origin.LIBRARY
        return self._masks.entered(frame, code, origin) or wants_exit

    def suspended(self, frame: FrameType, value: Any) -> None:
        self._interceptor.suspended(frame, value)
        self._masks.left(frame)

    def ended(self, frame: FrameType, result: Any, error: BaseException | None) -> None:
        self._interceptor.ended(frame, result, error)
        self._masks.left(frame)
