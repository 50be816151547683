"""Pass a value for one option in the calls that leave it out."""

from collections.abc import Callable
from typing import Any

from docwire.measure.injected_values import value_of
from docwire.measure.observations import Observation
from docwire.measure.trial.arguments import Arguments
from docwire.measure.trial.entry_points import Role
from docwire.measure.trial.interception import Call
from docwire.measure.trial.knockouts import KnockoutObserver


class InjectionObserver(KnockoutObserver):
    """Adds an argument, where a knock-out takes one away."""

    wants_omitted = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.aftermath.notes_results = True

    def observation(self, steady: Callable[[str], str]) -> Observation:
        """See `Observer`. Nothing hides an injected value from a test that reads it back."""
        return super().observation(steady)._replace(has_unmasked_copy=True)

    def starting(self, call: Call, arguments: Arguments) -> None:
        """Pass the value, if the call leaves the member out."""
        signature, member = call.entry.signature, self._target.member
        if not self._is_target(call.entry) or member not in call.omitted:
            return
        self._knocked.add(call)
        self._note_knock()
        self.aftermath.follow(call, arguments, {self._target})
        if self._knockout.is_control:
            return
        try:
            value = value_of(self._knockout.value, signature.choices(member))
        except (ValueError, TypeError, SyntaxError):  # A stored enum member may be gone.
            self._lacks_replacement = True
            return
        self.aftermath.disregard(value, member)
        if at_default := arguments.members(signature, call.role is not Role.FUNCTION).get(member):
            arguments.replace(at_default, value)
        else:
            arguments.add(member, value)

    def returned(self, call: Call) -> None:
        """Note what the call has returned."""
        if call in self._knocked:
            self.note_result(call, self._target.member)
            self.aftermath.ended(call)

    def yielded(self, call: Call, value: Any) -> None:
        """Note what the call has yielded."""
        if call in self._knocked:
            self.note_value(call, self._target.member, value)

    def applied(self, call: Call, decorated: Any) -> None:
        """There is nothing to mask."""
