"""What the rewritten code of a contract calls. See `instrument`."""

import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any

from docwire.measure.trial.entry_points import EntryPoints
from docwire.measure.trial.interception import Call, Interceptor
from docwire.measure.trial.observer import Observer
from docwire.options.symbols import Entry, Library


class PageHooks:
    """Lets an observer see, and replace, the symbols that a contract's own code names."""

    def __init__(
        self,
        library: Library,
        points: EntryPoints,
        interceptor: Interceptor,
        observer: Observer,
        at: Callable[[str], None],
    ) -> None:
        self.at = at
        """Takes the text of the top-level statement that is about to run."""
        self._library = library
        self._shims = points.shims
        self._made = interceptor.made
        self._observer = observer

    def callee(self, function: Any, count: int, keywords: tuple[str, ...]) -> Any:
        """Return what to call in place of a function, given the call's written arguments."""
        entry = self._library.entry(function)
        if entry is None:
            return function
        signature = entry.signature
        skipped = signature.is_method and type(function) is not MethodType
        members = [*signature.positional[: max(count - skipped, 0)], *keywords]
        return self._observer.calling(entry, members, self._visible(entry, function))

    def decorator(self, decorator: Any) -> Any:
        """Return what to apply in place of the expression after an `@`."""
        if entry := self._library.entry(decorator):
            return self._observer.decorating(entry, None, self._visible(entry, decorator))
        for call in self._makers(decorator):
            decorator = self._observer.decorating(call.entry, call, decorator)
        return decorator

    def marker(self, marker: Any) -> Any:
        """Return what stands in `Annotated[…]` in place of a marker."""
        entries = [call.entry for call in self._makers(marker)]
        for entry in entries or filter(None, [self._library.entry(marker)]):
            marker = self._observer.marking(entry, marker)
        return marker

    def _makers(self, made: Any) -> list[Call]:
        """Return the calls that made an object. An instance counts for its own class alone."""
        return [
            call
            for call in self._made.get(id(made), ())
            if not inspect.isclass(symbol := call.entry.signature.symbol)
            or symbol is type(made)
            or self._library.entry(type(made)) is None
        ]

    def _visible(self, entry: Entry, function: Any) -> Any:
        """Return a callable that the tracer can see."""
        if (shim := self._shims.get(entry.path)) is None:
            return function
        return MethodType(shim, function.__self__) if type(function) is MethodType else shim
