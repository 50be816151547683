"""`State` and `@InvariantCheck`: the fields of a role that conditions can see."""

import copy
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import BindingError, ToolTimeoutError
from annotated_agents.core.execution import CallLock
from annotated_agents.core.expressions import Expression
from annotated_agents.core.hints import field_hints, markers
from annotated_agents.core.values import as_json
from annotated_agents.guards.guard import Guard
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.binding.prompt import SystemPrompt
from annotated_agents.roles.correctness.conditions import ContractError, demand, parse


@dataclass(frozen=True, kw_only=True)
class State(Annotation):
    """Lets conditions see a role's field. It goes in `Annotated`, in the body of the class."""

    description: str = ""
    """If this is given, the model is told the field's value with each question."""
    invariants: Sequence[str] = ()
    """Conditions that must hold after each of the role's actions, or else it is rolled back."""


@dataclass(frozen=True, kw_only=True)
class InvariantCheck(Guard, RoleAnnotation):
    """Checks the invariants in `State` before an action too, and can undo any failure."""

    places = Place.ROLE | Place.ACTION

    before: bool = True
    """Also checks before the action, so that it does not run on state that other code broke."""
    rollback: bool = False
    """Also puts the state back if the action raises or breaks a postcondition."""

    def bind_role_action(self, action: Action, parts: Parts) -> None:
        """Check that there is something to do. `RoleStates` adds the stage."""
        state = parts[RoleStates].of(action.site.owner)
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
        return {name: _copied(getattr(self.role, name)) for name in names}

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        """Put back the values of a snapshot, which stays as it is."""
        for name, value in snapshot.items():
            setattr(self.role, name, _copied(value))

    @contextmanager
    def restored_on_error(self, snapshot: Mapping[str, Any]) -> Iterator[None]:
        """Put back the values of a snapshot if the block raises."""
        try:
            yield
        except BaseException:
            self.restore(snapshot)
            raise

    def restore_unless(
        self,
        invariants: Iterable[Expression],
        names: Mapping[str, Any],
        snapshot: Mapping[str, Any],
    ) -> None:
        """Put back the values of a snapshot if an action that failed has broken an invariant."""
        with suppress(ContractError), self.restored_on_error(snapshot):
            demand(invariants, names, "the invariant")

    async def describe(self, prompt: SystemPrompt, _question: str) -> str:
        """Return what the model is told."""
        if not prompt.may_show(self.role):
            return ""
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
            site = Site(role, name)
            if not hasattr(role, name):
                raise site.error(mark, "has no value; set one in the class or in `__init__`")
            state.invariants += (
                parse(text, state.fields, mark, site, "invariants") for text in mark.invariants
            )
        prompt.writers.append(partial(state.describe, prompt))
        for action in actions:
            check = action.site.only(InvariantCheck, with_class=True)
            if check or state.invariants:
                _guard(action, state, check or InvariantCheck(before=False))


def refuse_state(agent: object) -> None:
    """Raise if a field of the agent itself is marked with `State`."""
    for name, mark in _marked(agent).items():
        raise Site(agent, name).error(mark, "belongs on a field of a Role")


def _marked(owner: object) -> dict[str, State]:
    """A field whose type is only for a type checker is passed over, unless it mentions `State`."""
    found: dict[str, State] = {}
    for name, hint in field_hints(type(owner)):
        if isinstance(hint, str) and re.search(r"\bState\b", hint):
            raise BindingError(f"{Site(owner, name)}: the type `{hint}` cannot be resolved")
        for mark in markers(hint, State):
            earlier = found.get(name, State())
            invariants = dict.fromkeys([*earlier.invariants, *mark.invariants])
            mark.check(Site(owner, name))
            found[name] = replace(mark, invariants=list(invariants))
    return found


def _copied(value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except TypeError:  # It holds something like a lock or a connection.
        return copy.copy(value) if isinstance(value, list | dict | set) else value


def _guard(action: Action, state: RoleState, check: InvariantCheck) -> None:
    async def guard(call: Call, proceed: Handler) -> Any:
        def verify(when: str) -> None:
            demand(state.invariants, state.now(), f"{when} `{call.action}`, the invariant")

        def undo() -> None:
            if check.rollback:
                state.restore(saved)
            else:
                state.restore_unless(state.invariants, state.now(), saved)

        def finish_late(ended: Future[Any]) -> Any:
            try:
                result = ended.result()
                if check.rollback:
                    raise ToolTimeoutError(f"`{call.action}` finished late, and was rolled back")
                verify("after")
            except BaseException:
                undo()
                raise
            return result

        async with state.lock.hold() as hold:
            if check.before:
                verify("before")
            saved = state.snapshot(state.fields)
            try:
                result = await proceed(call)
                verify("after")
            except BaseException:
                undo()
                raise
            finally:
                hold.keep_until(call.progress.after_overrun(finish_late))
            return result

    action.lists_iterators = True
    action.wrap(Stage.INVARIANTS, guard)
