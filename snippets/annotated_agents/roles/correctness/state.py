"""`State` and `@InvariantCheck`: the fields of a role that conditions can see."""

import copy
import inspect
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from annotated_agents.core.annotation import Annotation, Site, only
from annotated_agents.core.expressions import Expression
from annotated_agents.core.hints import markers, type_hints
from annotated_agents.core.values import as_json
from annotated_agents.roles.correctness.conditions import demand, parse
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage


@dataclass(frozen=True, kw_only=True)
class State(Annotation):
    """Lets conditions see a role's field. It goes in `Annotated`, in the body of the class."""

    description: str = ""
    """With one, the model is told the field's value at each question."""
    invariants: Sequence[str] = ()
    """Must hold after each of the role's actions."""


@dataclass(frozen=True, kw_only=True)
class InvariantCheck(RoleAnnotation):
    """Tightens the checking of the invariants in `State`, for one action or for a role."""

    places = Place.ROLE | Place.ACTION

    before: bool = True
    """Also checks ahead of the action, which then does not run on state that other code broke."""
    rollback: bool = False
    """Puts the state back if the action raises, or breaks an invariant or a postcondition."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Check that there is something to do. `bind_state` adds the stage."""
        state = state_of(action.site.owner, assembly)
        if not state.invariants and not (self.rollback and state.fields):
            raise action.site.error(self, "has no State with invariants to check")


@dataclass
class RoleState:
    """The marked fields of one role."""

    role: object
    fields: dict[str, State]
    invariants: list[Expression] = field(default_factory=list)
    lock: threading.RLock = field(default_factory=threading.RLock)
    """Held while an action is checked and run, so that another cannot slip in between."""

    def now(self) -> dict[str, Any]:
        """Return the values."""
        return {name: getattr(self.role, name) for name in self.fields}

    def snapshot(self, names: Collection[str]) -> dict[str, Any]:
        """Return copies that the action cannot change."""
        return {name: copy.deepcopy(getattr(self.role, name)) for name in names}

    def briefing(self, _question: str) -> str:
        """Return what the model is told."""
        return "\n".join(
            f"{mark.description}: {as_json(getattr(self.role, name))}"
            for name, mark in self.fields.items()
            if mark.description
        )


def state_of(role: object, assembly: Assembly) -> RoleState:
    """Return the state of a role."""
    return next(
        each for each in assembly.services if isinstance(each, RoleState) and each.role is role
    )


def bind_state(assembly: Assembly) -> None:
    """Find each role's fields, and guard their invariants."""
    for name, mark in _marked(assembly.agent).items():
        raise Site(assembly.agent, name).error(mark, "belongs on a field of a Role")
    for role in assembly.roles:
        state = RoleState(role, _marked(role))
        for name, mark in state.fields.items():
            mark.check(site := Site(role, name))
            if not hasattr(role, name):
                raise site.error(mark, "has no value; set one in the class or in `__init__`")
            state.invariants += (
                parse(text, state.fields, mark, site, "invariants") for text in mark.invariants
            )
        assembly.services.append(state)
        assembly.briefings.append(state.briefing)
        for action in assembly.actions_of(role).values():
            check = only(action.method, InvariantCheck) or only(type(role), InvariantCheck)
            if check or state.invariants:
                _guard(action, state, check or InvariantCheck(before=False))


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
    def guard(call: Call, proceed: Handler) -> Any:
        with state.lock:
            if check.before:
                demand(state.invariants, state.now(), f"before `{call.action}`, the invariant")
            saved = state.snapshot(state.fields if check.rollback else ())
            try:
                result = proceed(call)
                demand(state.invariants, state.now(), f"after `{call.action}`, the invariant")
            except BaseException:
                for name, value in saved.items():
                    setattr(state.role, name, value)
                raise
            return result

    action.wrap(Stage.INVARIANTS, guard)
