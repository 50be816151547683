"""`@Contract`: conditions before and after an action."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from annotated_agents.core.expressions import Expression
from annotated_agents.roles.correctness.conditions import attributes_of, demand, parse
from annotated_agents.roles.correctness.state import RoleState, state_of
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage


@dataclass(frozen=True, kw_only=True)
class Contract(RoleAnnotation):
    """Holds an action to conditions over its arguments and its role's `State`."""

    places = Place.ACTION

    preconditions: Sequence[str] = ()
    """Must hold, or the action does not run."""
    postconditions: Sequence[str] = ()
    """Must hold afterwards. They also see `result`, and the earlier state as `old`."""
    invariants: Sequence[str] = ()
    """Must hold both before and afterwards."""

    def parsed(self, member: str, action: Action, state: RoleState) -> list[Expression]:
        """Return the conditions of one member."""
        extra = ("result", "old") if member == "postconditions" else ()
        known = [*action.signature.parameters, *state.fields, *extra]
        conditions = [
            parse(text, known, self, action.site, member) for text in getattr(self, member)
        ]
        for condition in conditions:
            for name in sorted(name for name in condition.names if known.count(name) > 1):
                problem = f"`{condition.text}` is ambiguous: two things are called `{name}`"
                raise action.site.error(self, problem, member)
            for name in attributes_of("old", condition) if extra else ():
                action.site.require_known(self, member, name, state.fields, "a State field")
        return conditions

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add the stage."""
        state = state_of(action.site.owner, assembly)
        before, after, always = (
            self.parsed(member, action, state)
            for member in ("preconditions", "postconditions", "invariants")
        )
        earlier = {name for condition in after for name in attributes_of("old", condition)}
        sees_state = any(each.names & state.fields.keys() for each in (*before, *after, *always))
        lock = state.lock if sees_state or earlier else nullcontext()

        def guard(call: Call, proceed: Handler) -> Any:
            with lock:
                names = {**call.arguments, **state.now()}
                demand(before, names, f"before `{call.action}`, the precondition")
                demand(always, names, f"before `{call.action}`, the invariant")
                old = SimpleNamespace(**state.snapshot(earlier))
                result = proceed(call)
                names |= state.now()
                outcome = {**names, "result": result, "old": old}
                demand(after, outcome, f"after `{call.action}`, the postcondition")
                demand(always, names, f"after `{call.action}`, the invariant")
                return result

        action.wrap(Stage.CONTRACT, guard)
