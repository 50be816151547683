"""Connect the frameworks' patches, which last as long as a worker, to the trial that is running."""

import subprocess
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from docwire.measure.observations import Knockout, Observation, Result
from docwire.measure.trial.children import Channel, Plan
from docwire.measure.trial.lookups import Lookups
from docwire.measure.trial.observer import Observer
from docwire.measure.trial.origins import Origin, Origins
from docwire.options import frameworks
from docwire.options.frameworks.model import Action, Lookup
from docwire.options.frameworks.patching import wrap
from docwire.options.model import FrameworkOption, Target
from docwire.options.symbols import Library


class FrameworkHooks:
    """Passes the lookups of flags, variables and keys to a trial, also from its child processes."""

    def __init__(self, sources: Mapping[str, Path], origins: Origins) -> None:
        self.options: dict[Target, FrameworkOption] = {}
        self._sources, self._origins = sources, origins
        self._lookups: Lookups | None = None
        self._channel: Channel | None = None

    def install(self, options: Sequence[FrameworkOption]) -> None:
        """Patch the frameworks. A worker does this once, before it forks."""
        self.options = {each.target: each for each in options}
        frameworks.intercept(options, self._choose)
        wrap(subprocess.Popen, "__init__", self._start_process)

    def begin(self, lookups: Lookups) -> None:
        """Send the lookups to a trial."""
        self._lookups = lookups

    def end(self) -> None:
        """Stop that, and tell the trial what its child processes have seen."""
        if self._lookups and self._channel:
            self._lookups.note(self._channel.close())
        self._lookups = self._channel = None

    def _choose(self, lookup: Lookup) -> Any:
        return self._lookups.choose(lookup) if self._lookups else Action.KEEP

    def _start_process(self, original: Any, *args: Any, **keywords: Any) -> Any:
        if (lookups := self._lookups) and lookups.contract() and not self._is_in_library():
            plan = Plan(
                [*self.options.values()], self._sources, lookups.contract(), lookups.knockout
            )
            self._channel = self._channel or Channel(plan)
            keywords = self._channel.popen_keywords(keywords)
        return original(*args, **keywords)

    def _is_in_library(self) -> bool:
        """Whether the library starts the process, which must then get the environment it chose."""
        frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
        origins = (self._origins[each.f_globals.get("__name__")] for each in frames)
        return (
            next((x for x in origins if x in (Origin.USER, Origin.LIBRARY)), None) is Origin.LIBRARY
        )


class LookupKnockout(Observer):
    """Applies the knock-out of a flag, a variable or a key."""

    def __init__(
        self, library: Library, origins: Origins, knockout: Knockout, on_knock: Callable[[], None]
    ) -> None:
        super().__init__(library, origins)
        self.symbol, self._target = knockout.target.symbol, knockout.target.whole
        self.lookups.knockout = knockout
        self.lookups.on_change = lambda: on_knock() if self.lookups.seen.has_knocked else None

    def observation(self, steady: Callable[[str], str]) -> Observation:
        """See `Observer`. No one call takes such an option, so no result can be compared."""
        observation = super().observation(steady)
        return observation._replace(
            results={self._target: (Result("", is_complete=False),)},
            has_knocked=self.lookups.seen.has_knocked,
        )
