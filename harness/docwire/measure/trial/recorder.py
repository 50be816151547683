"""Record what an example does with the catalogued symbols. Nothing is changed."""

import inspect
from collections.abc import Sequence
from typing import Any

from docwire.measure.trial.arguments import Arguments
from docwire.measure.trial.entry_points import Role
from docwire.measure.trial.interception import Call
from docwire.measure.trial.model import (
    RECORDED_VISITS,
    Mutation,
    Reason,
    Recording,
    RefusalKey,
    Use,
)
from docwire.measure.trial.observer import Observer, live_objects
from docwire.measure.trial.origins import Origins
from docwire.measure.trial.replacements import is_default, is_same, own_methods, replacements
from docwire.measure.trial.stored_copies import EchoFinder
from docwire.options.model import Target
from docwire.options.symbols import Entry, Library


class Recorder(Observer):
    """Fills a `Recording`."""

    def __init__(
        self, library: Library, origins: Origins, detailed: frozenset[Target] | None
    ) -> None:
        """Prepare knock-outs only of the `detailed` targets, or with None for all."""
        super().__init__(library, origins)
        self._recording = Recording(self.observation)
        self._detailed = detailed
        self._lent: list[tuple[Call, str, str]] = []
        self._written: dict[Target, None] = {}
        self._entered: set[str] = set()

    def finish(self) -> Recording:
        """Return the recording, once the example has ended."""
        recording = self._recording
        # An empty list was more than the default after all, if the library has filled it.
        for call, member, contract in self._lent:
            if call.given[member].value:
                self.contract = contract
                self._set(call, member)
        for target in self._written:
            is_entered = target.symbol in self._entered
            recording.reasons.setdefault(
                target, Reason.DEFAULT if is_entered else Reason.BEFORE_FORK
            )
        return recording

    def starting(self, call: Call, arguments: Arguments) -> None:
        """Judge the arguments now, before the call can change them."""
        path, signature = call.entry.path, call.entry.signature
        self._entered.add(path)
        if not self.contract:
            return
        defaults = list(call.defaults)
        for member, argument in call.given.items():
            if is_default(argument.value, signature.default(member)):
                defaults.append(member)
                self._lent.append((call, member, self.contract))
            else:
                self._set(call, member)
        for member in defaults:
            self._recording.reasons.setdefault(Target(path, member), Reason.DEFAULT)

    def returned(self, call: Call) -> None:
        """Note what the call returned, and where it has stored its arguments."""
        signature = call.entry.signature
        first = call.given.get(next(iter(signature.positional), ""))
        if first and call.is_direct and not (callable(first.value) and callable(call.result)):
            self._recording.plain_calls.add(call.entry.path)
        if not (members := self._detailed_members(call)):
            return
        for member in members:
            self.note_result(call, member)
        # What a plain function returns is its work, unless it keeps an argument under its name.
        is_instance = inspect.isclass(signature.symbol) and call.role is not Role.CLASS_HOOK
        by_value = is_instance or callable(call.result)
        self._note_echoes(call, members, (0, call.result), by_name=is_instance, by_value=by_value)
        if call.receiver is not None and call.receiver is not call.result:
            self._note_echoes(call, members, (1, call.receiver), by_name=False, by_value=False)

    def raised(self, call: Call, error: BaseException) -> None:
        """Note where the call raised, so that validation can be told from an effect."""
        for member in call.given:
            self.note_error(call, member, error)

    def applied(self, call: Call, decorated: Any) -> None:
        """Note where the decorated object stores the decorator or its arguments."""
        if call.applications < RECORDED_VISITS:
            members = self._detailed_members(call)
            members += [""] if self._is_detailed(call, "") else []
            self._note_echoes(call, members, (0, decorated), by_name=False, by_value=True)

    def calling(self, entry: Entry, written: Sequence[str], function: Any) -> Any:
        """Note the members that the page spells out, since the callee cannot see them all."""
        signature = entry.signature
        if self.contract:
            members = filter(None, map(signature.member_for, written))
            self._written |= dict.fromkeys(Target(entry.path, member) for member in members)
            if not inspect.isclass(signature.symbol) or own_methods(signature.symbol):
                self._use_symbol(entry, Mutation.IDLE)
        return function

    def decorating(self, entry: Entry, maker: Call | None, decorator: Any) -> Any:
        """Note that the symbol can be left off."""
        if maker is None:
            self._recording.bare_decorators.add(entry.path)
        self._use_symbol(entry, Mutation.LEAVE_OFF)
        return decorator

    def marking(self, entry: Entry, marker: object) -> object:
        """Note that the symbol can be left off."""
        self._use_symbol(entry, Mutation.LEAVE_OFF)
        return marker

    def exited(self, key: RefusalKey, *, is_refusal: bool) -> None:
        """Note where the library refuses a declaration."""
        if is_refusal:
            self._recording.baseline.refusals |= {key}

    def _set(self, call: Call, member: str) -> None:
        signature, value = call.entry.signature, call.given[member].value
        target, uses = Target(call.entry.path, member), self._recording.uses
        use = uses.get(target) or uses.setdefault(target, Use(self.contract))
        use.labels.add(signature.label(member, value))
        if self._detailed is not None and target not in self._detailed:
            return
        use.is_direct |= call.is_direct
        use.is_distinct |= not is_same(value, signature.default(member))
        use.mutations.add(Mutation.REPLACE if signature.is_required(member) else Mutation.DROP)
        others = replacements(value, signature.choices(member).values())
        use.replacements = max(use.replacements, len(others))

    def _use_symbol(self, entry: Entry, mutation: Mutation) -> None:
        if self.contract:
            use = Use(self.contract, is_direct=True, is_distinct=True)
            self._recording.uses.setdefault(Target(entry.path), use).mutations.add(mutation)

    def _detailed_members(self, call: Call) -> list[str]:
        return [member for member in call.given if self._is_detailed(call, member)]

    def _is_detailed(self, call: Call, member: str) -> bool:
        is_wanted = self._detailed is None or Target(call.entry.path, member) in self._detailed
        return is_wanted and call.visits.get(member, RECORDED_VISITS) < RECORDED_VISITS

    def _note_echoes(
        self, call: Call, members: list[str], holder: tuple[int, Any], **matching: bool
    ) -> None:
        if not members:
            return
        live = live_objects(call)
        finder = EchoFinder(*holder, live)
        for member in members:
            # When a decorator is left off, the echoes of all its arguments go with it.
            echoes = [
                echo
                for name in ([member] if member else live)
                for echo in finder.find(name, call.entry.signature.spellings(name), **matching)
                if member or echo.is_likely
            ]
            by_visit = self._recording.baseline.echoes.setdefault(
                Target(call.entry.path, member), {}
            )
            by_visit.setdefault((call.visits[member], call.applications), []).extend(echoes)
