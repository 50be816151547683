"""`@StateMachine` and `@Transition`: actions that are allowed only in some states."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import RefusalError
from annotated_agents.guards.guard import Guard
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler, report_overrun
from annotated_agents.pipeline.order import Stage
from annotated_agents.pipeline.origin import Origin, origins
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation, actions_of
from annotated_agents.roles.binding.parts import Parts


class StateError(RefusalError):
    """The conversation is in a state in which the action is not allowed."""


@dataclass(frozen=True)
class StateMachine(RoleAnnotation):
    """Gives each conversation a state, which the role's `@Transition` actions read and change."""

    places = Place.ROLE

    initial: str = "start"
    """The state in which a conversation begins."""
    _: KW_ONLY
    name: str = "state"
    """The name under which the state is stored. Roles that give the same name share a machine."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Tell the model the state, and check the transitions once all of them are known."""
        machines = parts[StateMachines]
        if machines.initial.setdefault(self.name, self.initial) != self.initial:
            raise site.error(self, f"differs from that of another machine `{self.name}`", "initial")
        own = actions_of(site.owner, parts.actions).values()
        if not any(each.site.annotations(Transition, with_class=True) for each in own):
            raise site.error(self, "has no action with @Transition")

        async def describe(_question: str) -> str:
            state = _state(self, origins.get())
            told = f"The conversation's {self.name} was `{state}` when this turn began."
            return told if parts.prompt.may_show(site.owner) else ""

        parts.prompt.writers.append(describe)
        parts.finishers.append(lambda: machines.check(self))


@dataclass(frozen=True, kw_only=True)
class Transition(Guard, RoleAnnotation):
    """Allows an action only in some states of its role's `@StateMachine`, and names the next."""

    places = Place.ROLE | Place.ACTION
    identified_by = None

    allowed_in: Sequence[str] = ()
    """The states in which the action is allowed, and offered to the model; by default all."""
    to: str = ""
    """The state that follows when the action succeeds; by default the same one."""

    def bind_role_action(self, action: Action, parts: Parts) -> None:
        """Add the stages."""
        if (machine := Site(action.site.owner).only(StateMachine)) is None:
            raise action.site.error(self, "needs @StateMachine on its role")
        if not (self.allowed_in or self.to):
            raise action.site.error(self, "needs `allowed_in` or `to`")
        parts[StateMachines].transitions.append((machine.name, self, action.site))

        def is_allowed(call: Call) -> bool:
            return not self.allowed_in or _state(machine, call.origin) in self.allowed_in

        async def check(call: Call, proceed: Handler) -> Any:
            store, key = call.origin.host.store, call.origin.key
            async with store.holding(key):
                store.states_of(key).update(await store.run(store.turns.states, key))
                if not is_allowed(call):
                    problem = f"is not allowed in the state `{_state(machine, call.origin)}`"
                    raise StateError(f"`{call.action}` {problem}")
                return await proceed(call)

        async def move(call: Call, proceed: Handler) -> Any:
            store, key = call.origin.host.store, call.origin.key
            states = store.states_of(key)

            def write(_result: Any = None, error: BaseException | None = None) -> None:
                if error is None:
                    store.turns.move(key, machine.name, self.to)
                    states[machine.name] = self.to

            try:
                result = await proceed(call)
            finally:
                report_overrun(call.progress, write)
            if call.outcome(None) != "fallback":
                await store.run(write)
            return result

        action.lists_iterators = True
        action.gates.append(is_allowed)
        action.wrap(Stage.STATE, check)
        moving = [each for each in action.site.annotations(Transition, with_class=True) if each.to]
        if moving[-1:] == [self]:  # Of several, the nearest names the next state.
            action.wrap(Stage.TRANSITION, move)


@dataclass
class StateMachines:
    """The state machines of one agent."""

    initial: dict[str, str] = field(default_factory=dict)
    transitions: list[tuple[str, Transition, Site]] = field(default_factory=list)

    def check(self, machine: StateMachine) -> None:
        """Raise for a state that no conversation can reach, which is usually a typing error."""
        own = [(each, site) for name, each, site in self.transitions if name == machine.name]
        reached = [machine.initial]
        for state in reached:
            possible = (each for each, _ in own if state in each.allowed_in or not each.allowed_in)
            reached += sorted({each.to for each in possible if each.to} - set(reached))
        for transition, site in own:
            for state in transition.allowed_in:
                site.require_known(transition, "allowed_in", state, reached, "a reachable state")


def _state(machine: StateMachine, origin: Origin) -> str:
    return origin.host.store.states_of(origin.key).get(machine.name, machine.initial)
