"""`@Lifecycle`: methods that run as an agent starts and stops."""

import inspect
import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.calling import resolved
from annotated_agents.core.errors import AgentError
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation


class AgentState(StrEnum):
    """Where an agent is in its life."""

    CREATED = auto()
    STARTING = auto()
    RUNNING = auto()
    STOPPING = auto()
    STOPPED = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Lifecycle(RoleAnnotation):
    """Runs a method of a role or an agent, with no arguments, as the agent enters a state."""

    places = Place.METHOD
    repeatable = True

    phase: AgentState = AgentState.STARTING
    """The state."""

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Add the hook."""
        LifecycleManager.of(assembly).on(self.phase, method_taking(0, self, site))


def method_taking(count: int, annotation: Annotation, site: Site) -> Callable[..., Any]:
    """Return the method below an annotation, which will be given so many arguments."""
    method: Callable[..., Any] = getattr(site.owner, site.method)
    try:
        inspect.signature(method).bind(*[None] * count)
    except TypeError:
        wanted = "one argument" if count else "no arguments"
        raise site.error(annotation, f"needs a method that takes {wanted}") from None
    return method


class LifecycleManager:
    """The state of one agent, and what happens as it changes."""

    def __init__(self, name: str, resources: ExitStack) -> None:
        self.state = AgentState.CREATED
        self._name = name
        self._resources = resources
        self._hooks: dict[str, list[Callable[[], Any]]] = {state: [] for state in AgentState}
        self._changes = threading.RLock()

    @classmethod
    def of(cls, assembly: Assembly) -> "LifecycleManager":
        """Return an agent's."""
        return assembly.provide(cls, lambda: cls(assembly.name, assembly.resources))

    def on(self, state: AgentState, hook: Callable[[], Any]) -> None:
        """Add a hook."""
        self._hooks[state].append(hook)

    def start(self) -> None:
        """Start, once. Another thread waits for that; a hook may already use the agent."""
        if self.state is AgentState.RUNNING:
            return
        with self._changes:
            if self.state in (AgentState.STOPPED, AgentState.FAILED):
                raise AgentError(f"{self._name} has {self.state}; build another")
            if self.state is AgentState.CREATED:
                try:
                    self.enter(AgentState.STARTING)
                    self.enter(AgentState.RUNNING)
                except BaseException:
                    with self._resources:
                        self._leave(AgentState.FAILED)
                    raise

    def stop(self) -> None:
        """Stop. Every hook runs and everything is closed, even if a hook raises."""
        with self._changes, ExitStack() as steps:
            if self.state in (AgentState.CREATED, AgentState.RUNNING):
                steps.callback(self._leave, AgentState.STOPPED)
                steps.callback(self._resources.close)
                if self.state is AgentState.RUNNING:
                    self._leave(AgentState.STOPPING)

    def enter(self, state: AgentState) -> None:
        """Run a state's hooks in order, up to the first that raises."""
        self.state = state
        for hook in self._hooks[state]:
            resolved(hook())

    def _leave(self, state: AgentState) -> None:
        """Run all of a state's hooks, the last first, as cleaning up wants."""
        self.state = state
        with ExitStack() as hooks:
            for hook in self._hooks[state]:
                hooks.callback(lambda hook: resolved(hook()), hook)
