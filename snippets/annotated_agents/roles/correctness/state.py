"""`State` and `@InvariantCheck`: the fields of a role that conditions can see."""

import copy
import inspect
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from annotated_agents.core.annotation import Annotation, Site, only
from annotated_agents.core.errors import ToolTimeoutError
from annotated_agents.core.execution import CallLock
from annotated_agents.core.expressions import Expression
from annotated_agents.core.hints import markers, type_hints
from annotated_agents.core.values import as_json
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.roles.binding.prompt import SystemPrompt
from annotated_agents.roles.correctness.conditions import demand, parse


@dataclass(frozen=True, kw_only=True)
class State(Annotation):
    """Lets conditions see a role's field. It goes in `Annotated`, in the body of the class."""

    description: str = ""
    """If this is given, the model is told the field's value with each question."""
    invariants: Sequence[str] = ()
    """Conditions that must hold after each of the role's actions."""


@dataclass(frozen=True, kw_only=True)
class InvariantCheck(RoleAnnotation):
    """Checks the invariants in `State` before an action too, and can roll the state back."""

    places = Place.ROLE | Place.ACTION

    before: bool = True
    """Also checks before the action, so that it does not run on state that other code broke."""
    rollback: bool = False
    """Puts the state back if the action raises, or breaks an invariant or a postcondition."""

    def bind_action(self, action: Action, states: "RoleStates") -> None:
        """Check that there is something to do. `RoleStates` adds the stage."""
        state = states.of(action.site.owner)
        if not state.invariants and not (self.rollback and state.fields):
            raise action.site.error(self, "has no State with invariants to check")


@dataclass
class RoleState:
    """The marked fields of one role."""

    role: object
    fields: dict[str, State]
    invariants: list[Expression] = field(default_factory=list)
    lock: CallLock = field(default_factory=CallLock)
    """Held while an action is checked and run, so that another cannot slip in between."""

    def now(self) -> dict[str, Any]:
        """Return the values."""
        return {name: getattr(self.role, name) for name in self.fields}

    def snapshot(self, names: Collection[str]) -> dict[str, Any]:
        """Return copies that the action cannot change."""
        return {name: copy.deepcopy(getattr(self.role, name)) for name in names}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Put back the values of a snapshot, which stays as it is."""
        for name, value in snapshot.items():
            setattr(self.role, name, copy.deepcopy(value))

    async def describe(self, _question: str) -> str:
        """Return what the model is told."""
        return "\n".join(
            f"{mark.description}: {as_json(getattr(self.role, name))}"
            for name, mark in self.fields.items()
            if mark.description
        )


class RoleStates:
    """The state of each of an agent's roles."""

    def __init__(self) -> None:
        self._states: dict[int, RoleState] = {}

    def of(self, role: object) -> RoleState:
        """Return the state of a role."""
        return self._states[id(role)]

    def add(self, role: object, actions: Iterable[Action], prompt: SystemPrompt) -> None:
        """Find a role's fields, and guard their invariants in each of its actions."""
        self._states[id(role)] = state = RoleState(role, _marked(role))
        for name, mark in state.fields.items():
            mark.check(site := Site(role, name))
            if not hasattr(role, name):
                raise site.error(mark, "has no value; set one in the class or in `__init__`")
            state.invariants += (
                parse(text, state.fields, mark, site, "invariants") for text in mark.invariants
            )
        prompt.writers.append(state.describe)
        for action in actions:
            check = only(action.method, InvariantCheck) or only(type(role), InvariantCheck)
            if check or state.invariants:
                _guard(action, state, check or InvariantCheck(before=False))


def refuse_state(agent: object) -> None:
    """Raise if a field of the agent itself is marked with `State`."""
    for name, mark in _marked(agent).items():
        raise Site(agent, name).error(mark, "belongs on a field of a Role")


def _marked(owner: object) -> dict[str, State]:
    """Only annotations that mention `State` are evaluated; another may be for a type checker."""
    found = {}
    for base in reversed(type(owner).__mro__):
        written = inspect.get_annotations(base)
        if any(
            "State" in hint if isinstance(hint, str) else markers(hint, State)
            for hint in written.values()
        ):
            for name, hint in type_hints(base, Site(owner)).items():
                for mark in markers(hint, State):
                    found[name] = mark
    return found


def _guard(action: Action, state: RoleState, check: InvariantCheck) -> None:
    async def guard(call: Call, proceed: Handler) -> Any:
        def verify(when: str) -> None:
            demand(state.invariants, state.now(), f"{when} `{call.action}`, the invariant")

        def finish_late(ended: Future[Any]) -> Any:
            state.restore(saved)
            result = ended.result()
            if saved:
                raise ToolTimeoutError(f"`{call.action}` finished late, and was rolled back")
            verify("after")
            return result

        async with state.lock.hold() as hold:
            if check.before:
                verify("before")
            saved = state.snapshot(state.fields if check.rollback else ())
            try:
                result = await proceed(call)
                verify("after")
            except BaseException:
                state.restore(saved)
                hold.keep_until(call.progress.after_overrun(finish_late))
                raise
            return result

    action.lists_iterators = True
    action.wrap(Stage.INVARIANTS, guard)
