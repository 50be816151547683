"""`@Contract`: conditions before and after an action."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from annotated_agents.core.expressions import Expression
from annotated_agents.guards.guard import Guard
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.correctness.conditions import attributes_of, demand, parse
from annotated_agents.roles.correctness.state import RoleState, RoleStates


@dataclass(frozen=True, kw_only=True)
class Contract(Guard, RoleAnnotation):
    """Checks conditions on an action's arguments and its role's `State`, before and after it."""

    places = Place.ACTION
    identified_by = None

    preconditions: Sequence[str] = ()
    """Conditions that must hold, or else the action does not run."""
    postconditions: Sequence[str] = ()
    """Conditions that must hold afterwards. They can use `result`, and `old` for earlier state."""
    invariants: Sequence[str] = ()
    """Conditions that must hold both before and afterwards."""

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

    def bind_role_action(self, action: Action, parts: Parts) -> None:
        """Add the stage."""
        state = parts[RoleStates].of(action.site.owner)
        before, after, always = (
            self.parsed(member, action, state)
            for member in ("preconditions", "postconditions", "invariants")
        )
        earlier = {name for condition in after for name in attributes_of("old", condition)}
        sees_state = any(each.names & state.fields.keys() for each in (*before, *after, *always))

        async def guard(call: Call, proceed: Handler) -> Any:
            names = {**call.arguments, **state.now()}
            demand(before, names, f"before `{call.action}`, the precondition")
            demand(always, names, f"before `{call.action}`, the invariant")
            old = SimpleNamespace(**state.snapshot(earlier))
            saved = state.snapshot(state.fields if always else ())

            def verified(result: Any) -> Any:
                now = {**names, **state.now()}
                outcome = {**now, "result": result, "old": old}
                with state.restored_on_error(saved):
                    demand(always, now, f"after `{call.action}`, the invariant")
                demand(after, outcome, f"after `{call.action}`, the postcondition")
                return result

            try:
                result = await proceed(call)
            except BaseException:
                state.restore_unless(always, {**names, **state.now()}, saved)
                raise
            else:
                return verified(result)
            finally:
                call.progress.after_overrun(lambda ended: verified(ended.result()))

        async def exclusive(call: Call, proceed: Handler) -> Any:
            async with state.lock.hold() as hold:
                try:
                    return await guard(call, proceed)
                finally:
                    hold.keep_until(call.progress.overrun)

        action.lists_iterators = True
        action.wrap(Stage.CONTRACT, exclusive if sees_state or earlier else guard)
