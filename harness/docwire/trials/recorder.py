"""Record what a group does with the catalogued symbols. Nothing is changed."""

import inspect

from docwire.library.model import Target
from docwire.library.symbols import Entry, Library
from docwire.trials.echoes import find_echoes, walk
from docwire.trials.model import CallKey, Mutation, Reason, Recording, Use
from docwire.trials.probe import MADE, Call, Probe
from docwire.trials.replacements import is_default, is_fillable, own_methods, stand_ins
from docwire.trials.view import View

ECHO_VISITS = 20
"""A call in a loop has its echoes recorded this often; later visits reuse the last."""


class Recorder(Probe):
    """Fills a `Recording`."""

    def __init__(self, library: Library) -> None:
        super().__init__(library, View(lambda: None))
        self.recording = Recording()
        self._changed: dict[Call, dict[str, int]] = {}
        self._lent: list[tuple[Call, str]] = []

    def starting(self, call: Call) -> None:
        """Judge the arguments now, before the call can fill an empty list."""
        signature = call.entry.signature
        self._changed[call] = changed = {}
        for member, value in call.given.items():
            if is_default(value, signature.default(member)):
                self._excuse(call, member, Reason.DEFAULT)
                self._lent += [(call, member)] * is_fillable(value)
            else:
                changed[member] = len(stand_ins(value, signature.annotation(member)))

    def returned(self, call: Call) -> None:
        """Note the members that the call set, and where its result echoes them."""
        path, signature = call.entry.path, call.entry.signature
        wraps = bool(call.args) and callable(call.args[0]) and callable(call.result)
        if call.origin is not None and wraps:
            self.recording.wrappers.add(call.key)
        if call.has_at_sign:
            self._use(call.contract, Target(path), Mutation.LEAVE_OFF)
        if call.origin is None:
            if call.has_at_sign:
                self.recording.bare_decorators.add(path)
            elif not inspect.isclass(signature.symbol) or own_methods(signature.symbol):
                self._use(call.contract, Target(path), Mutation.IDLE)
            first = next(iter(signature.positional), "")
            if first in call.given and not (callable(call.given[first]) and callable(call.result)):
                self.recording.plain_calls.add(path)
        for member, replacements in self._changed.pop(call).items():
            way = Mutation.REPLACE if signature.is_required(member) else Mutation.DROP
            self._use(call.contract, Target(path, member), way, replacements)
        if call.key[1] < ECHO_VISITS and (call.origin is None or wraps or call.has_at_sign):
            self._note_echoes(call, decorates=wraps or call.has_at_sign)

    def raised(self, call: Call) -> None:
        """Such a call gives no evidence, and no rerun changes it."""
        self.recording.raised.add(call.key)
        if call.origin is not None and call.has_at_sign:
            self.recording.spared.add(call.origin.key)
        for member in call.given:
            self._excuse(call, member, Reason.RAISED)

    def marking(self, entry: Entry, marker: object) -> object:
        """Note that the symbol can be left off."""
        self._use(self.contract, Target(entry.path), Mutation.LEAVE_OFF)
        return marker

    def passed(self, key: CallKey, *, is_refusal: bool) -> None:
        """Note where the library refuses a declaration."""
        if is_refusal:
            self.recording.refused.add(key)

    def finish(self, error: BaseException | None) -> None:
        """An empty list was more than the default after all, if it has been filled."""
        super().finish(error)
        for call, member in self._lent:
            if call.given[member] and call.key not in self.recording.raised:
                self._use(call.contract, Target(call.entry.path, member), Mutation.DROP)

    def _use(self, contract: str, target: Target, way: Mutation, replacements: int = 0) -> None:
        if contract:
            use = self.recording.uses.setdefault(target, Use(contract))
            use.ways.add(way)
            use.replacements = max(use.replacements, replacements)

    def _excuse(self, call: Call, member: str, reason: Reason) -> None:
        if call.contract:
            self.recording.excuses.setdefault(Target(call.entry.path, member), reason)

    def _note_echoes(self, call: Call, *, decorates: bool) -> None:
        signature = call.entry.signature
        is_instance = call.origin is None and inspect.isclass(signature.symbol)
        # What a plain function returns is its work, unless it keeps an argument under its name.
        by_value = is_instance or decorates or callable(call.result)
        places, live = walk(call.result), call.live
        self.recording.echoes[call.key] = {
            Target(call.entry.path, "" if member == MADE else member): echoes
            for member, value in live.items()
            if (
                echoes := find_echoes(
                    places,
                    signature.spellings(member),
                    value,
                    live,
                    by_name=is_instance,
                    by_value=by_value,
                )
            )
        }
