"""Trace a trial only during its fixtures, call and teardown, where that loses nothing.

On Python 3.11 a tracer slows all code, and much of a small test's time is pytest's own.
"""

from collections.abc import Generator, Iterable
from itertools import filterfalse

import pytest

from docwire.measure.trial.origins import Origin
from docwire.measure.trial.tracing import Tracer
from docwire.measure.trial.trial import InstrumentedLibrary
from docwire.plugin import private

_Wrapper = Generator[None, object, object]

_AROUND_THE_PHASES = ("pytest_runtest_", "pytest_exception_interact", "pytest_warning_recorded")


class PhaseTracing:
    """A pytest plugin that pauses a tracer between the phases of an item."""

    def __init__(
        self,
        plugins: pytest.PytestPluginManager,
        instrumented: InstrumentedLibrary,
        items: Iterable[pytest.Item],
    ) -> None:
        self._paused: Tracer | None = None
        self._with_other_setup = set(filterfalse(_sets_up_only_fixtures, items))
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
            self._paused = tracer
            tracer.pause()

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> _Wrapper:
        """Trace this phase, unless fixtures are all of the project's code that it runs."""
        return (yield from self._traced()) if item in self._with_other_setup else (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self) -> _Wrapper:
        """Trace a fixture."""
        return (yield from self._traced())

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self) -> _Wrapper:
        """Trace this phase."""
        return (yield from self._traced())

    pytest_runtest_teardown = pytest_runtest_call

    def _traced(self) -> _Wrapper:
        if (tracer := self._paused) is None:
            return (yield)
        self._paused = None
        tracer.resume()
        try:
            return (yield)
        finally:
            tracer.pause()
            self._paused = tracer


def _sets_up_only_fixtures(item: pytest.Item) -> bool:
    marks = (*item.iter_markers("skipif"), *item.iter_markers("xfail"))
    conditions = (x for mark in marks for x in (*mark.args, mark.kwargs.get("condition")))
    is_plain = type(item) is pytest.Function and not any(isinstance(x, str) for x in conditions)
    return is_plain and not private.has_package_setup(item)
