"""Knock one target out of an example's calls."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from docwire.measure.observations import (
    RECORDED_VISITS,
    Baseline,
    Knockout,
    Mutation,
    Observation,
    RejectionKey,
)
from docwire.measure.trial.arguments import Argument, Arguments
from docwire.measure.trial.interception import Call
from docwire.measure.trial.masks import LeftOff, Masks
from docwire.measure.trial.observer import Observer, live_objects
from docwire.measure.trial.origins import Origins
from docwire.measure.trial.replacements import NewInstance, doing_nothing, own_methods, replacements
from docwire.options.annotations import is_typed_dict
from docwire.options.symbols import Entry, Library


class KnockoutObserver(Observer):
    """Applies a knock-out, and masks the places that would only read the option back."""

    def __init__(
        self,
        library: Library,
        origins: Origins,
        knockout: Knockout,
        baseline: Baseline,
        on_knock: Callable[[], None],
    ) -> None:
        super().__init__(library, origins)
        self._has_knocked = self._lacks_replacement = self._was_rejected = False
        self._knockout = knockout
        self._target = target = knockout.target
        self.symbol = target.symbol
        self._baseline = baseline
        self._on_knock = on_knock
        self._knocked: set[Call] = set()
        signature = library.entry_at(target.symbol).signature
        names = signature.spellings(target.member) if target.member else set()
        self.masks = Masks(knockout.masking, names, origins)
        self.masks.has_unmasked_copy = is_typed_dict(signature.symbol)

    def observation(self, steady: Callable[[str], str]) -> Observation:
        """See `Observer`."""
        observation = super().observation(steady)
        return observation._replace(
            has_knocked=self._has_knocked,
            lacks_replacement=self._lacks_replacement,
            was_rejected=self._was_rejected,
            has_masks=self.masks.has_been_used,
            has_unmasked_copy=self.masks.has_unmasked_copy,
        )

    def starting(self, call: Call, arguments: Arguments) -> None:
        """Take the member out of the call, or replace it."""
        knockout, signature, member = self._knockout, call.entry.signature, self._target.member
        if not self._is_target(call.entry) or member not in call.given:
            return
        argument = call.given[member]
        others = replacements(argument.value, signature.choices(member).values())
        if (
            call.visits[member] in knockout.spared
            or self._target.value not in ("", signature.label(member, argument.value))
            or (knockout.mutation is Mutation.REPLACE and knockout.replacement >= len(others))
        ):
            return
        self._knocked.add(call)
        self._note_knock()
        if knockout.is_control:
            return
        if knockout.mutation is Mutation.REPLACE:
            self._replace(arguments, argument, others[knockout.replacement])
        else:
            arguments.remove(argument, member, signature)

    def returned(self, call: Call) -> None:
        """Let the example go on seeing what the call was given."""
        if not self._is_target(call.entry):
            return
        if self._knockout.mutation is Mutation.IDLE:
            self._idle_instance(call)
        elif self._target.member in call.given:
            self.note_result(call, self._target.member)
        if call in self._knocked:
            self._mask(call, call.holders)

    def yielded(self, call: Call, value: Any) -> None:
        """Note what the call has yielded."""
        if self._is_target(call.entry) and self._target.member in call.given:
            self.note_value(call, self._target.member, value)

    def raised(self, call: Call, error: BaseException) -> None:
        """Note where the call raised, so that validation can be told from an effect."""
        if call in self._knocked:
            self.note_error(call, self._target.member, error)

    def applied(self, call: Call, decorated: Any) -> None:
        """Let the example go on seeing what the decorator was given."""
        if call in self._knocked:
            self._mask(call, [decorated])

    def calling(self, entry: Entry, written: Sequence[str], function: Any) -> Any:
        """Make a function do nothing."""
        if self._knockout.mutation is not Mutation.IDLE or not self._is_target(entry):
            return function
        self._note_knock()
        if self._knockout.is_control or inspect.isclass(entry.signature.symbol):
            return function

        def idle(*args: Any, **kwargs: Any) -> Any:
            is_decorating = len(args) == 1 and callable(args[0])
            return args[0] if is_decorating else doing_nothing(function)()

        return idle

    def decorating(self, entry: Entry, maker: Call | None, decorator: Any) -> Any:
        """Leave the decorator off."""
        if not self._leaves_off(entry):
            return decorator

        def left_off(decorated: Any) -> Any:
            if maker is not None:
                maker.applications += 1
                self._mask(maker, [decorated])
            return decorated

        return left_off

    def marking(self, entry: Entry, marker: object) -> object:
        """Leave the marker off."""
        return LeftOff(marker, self.masks) if self._leaves_off(entry) else marker

    def exited(self, key: RejectionKey, *, is_rejected: bool) -> None:
        """A rejection that appears or disappears is validation, and no effect."""
        self._was_rejected |= is_rejected != (key in self._baseline.rejections)

    def _note_knock(self) -> None:
        if not self._has_knocked:
            self._has_knocked = True
            self._on_knock()

    def _replace(self, arguments: Arguments, argument: Argument, other: Any) -> None:
        try:
            arguments.replace(argument, other.kind() if type(other) is NewInstance else other)
        except Exception:
            self._lacks_replacement = True

    def _is_target(self, entry: Entry) -> bool:
        return bool(self.contract) and entry.path == self._target.symbol

    def _leaves_off(self, entry: Entry) -> bool:
        if self._knockout.mutation is not Mutation.LEAVE_OFF or not self._is_target(entry):
            return False
        self._note_knock()
        return not self._knockout.is_control

    def _mask(self, call: Call, holders: list[Any]) -> None:
        last = RECORDED_VISITS - 1
        visit = (min(call.visits[self._target.member], last), min(call.applications, last))
        if copies := self._baseline.stored_copies.get(self._target.whole, {}).get(visit):
            self.masks.add(holders, copies, live_objects(call))

    def _idle_instance(self, call: Call) -> None:
        """An object does nothing when none of its methods does anything."""
        kind = call.entry.signature.symbol
        if not inspect.isclass(kind) or type(call.result) is not kind or "" not in call.visits:
            return
        methods = {} if self._knockout.is_control else own_methods(kind)
        namespace = {name: doing_nothing(method) for name, method in methods.items()}
        with suppress(TypeError):
            idle = type(kind.__name__, (kind,), {"__slots__": (), **namespace})
            object.__setattr__(call.result, "__class__", idle)
            return
        self._was_rejected = True
