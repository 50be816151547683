"""Trace a trial only during its set-up, call and teardown, where that loses nothing.

On Python 3.11 a tracer slows all code, and much of a small test's time is pytest's own.
"""

from collections.abc import Generator

import pytest

from docwire.measure.trial.origins import Origin
from docwire.measure.trial.tracing import Tracer
from docwire.measure.trial.trial import InstrumentedLibrary

_AROUND_THE_PHASES = ("pytest_runtest_", "pytest_exception_interact", "pytest_warning_recorded")


class PhaseTracing:
    """A pytest plugin that pauses a tracer between the phases of an item."""

    def __init__(
        self, plugins: pytest.PytestPluginManager, instrumented: InstrumentedLibrary
    ) -> None:
        self._tracer: Tracer | None = None
        hooks = (
            each for name, each in vars(plugins.hook).items() if name.startswith(_AROUND_THE_PHASES)
        )
        modules = {each.function.__module__ for hook in hooks for each in hook.get_hookimpls()}
        origins = {instrumented.origins[module] for module in modules}
        # The project's own hooks may set an option. The cache must see what any plugin calls.
        is_watched = instrumented.ran is not None
        unsafe = set(Origin) - {Origin.MACHINERY} if is_watched else {Origin.USER, Origin.LIBRARY}
        self._may_pause = origins.isdisjoint(unsafe)

    def begin(self, tracer: Tracer) -> None:
        """Take over a tracer that has just been started for an item."""
        if self._may_pause:
            self._tracer = tracer
            tracer.pause()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        """Trace this phase."""
        if self._tracer is None:
            return (yield)
        self._tracer.resume()
        try:
            return (yield)
        finally:
            self._tracer.pause()

    pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup
