"""`@Lifecycle`: methods that run as an agent starts and stops."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import AgentError
from annotated_agents.core.execution import (
    CallLock,
    CallScope,
    current_scope,
    invoke,
    poll,
    shielded,
)
from annotated_agents.core.hints import loose_signature
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.roles.binding.parts import Parts


class AgentState(StrEnum):
    """The states that an agent passes through."""

    CREATED = auto()
    """The agent has been built."""
    STARTING = auto()
    """The agent is about to connect to its servers."""
    RUNNING = auto()
    """The agent is ready for calls."""
    STOPPING = auto()
    """The agent is about to close its connections."""
    STOPPED = auto()
    """The agent has closed its connections."""
    FAILED = auto()
    """The agent could not start."""


@dataclass(frozen=True)
class Lifecycle(RoleAnnotation):
    """Runs a method of a role or an agent, with no arguments, as the agent enters a state."""

    places = Place.METHOD
    repeatable = True
    identified_by = None

    phase: AgentState = AgentState.STARTING
    """The state at which the method runs."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Add the hook."""
        parts[LifecycleManager].on(self.phase, method_taking(0, self, site))


def method_taking(count: int, annotation: Annotation, site: Site) -> Callable[..., Any]:
    """Return the method below an annotation, which will be given so many arguments."""
    method: Callable[..., Any] = getattr(site.owner, site.method)
    try:
        loose_signature(method).bind(*[None] * count)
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
        self._connectors: list[Callable[[], Awaitable[Any]]] = []
        self._changes = CallLock()
        self.calls: set[CallScope] = set()
        """The calls in progress. Each adds itself, and then looks at `is_open`."""
        self.is_open = False
        """Whether a call may begin without `admit`."""
        self._is_draining = False

    def on(self, state: AgentState, hook: Callable[[], Any]) -> None:
        """Add a user's hook."""
        self._hooks[state].append(hook)

    def on_start(self, connect: Callable[[], Awaitable[Any]]) -> None:
        """Add a step of the runtime, which follows the users' starting hooks."""
        self._connectors.append(connect)

    async def admit(self, *, is_nested: bool) -> None:
        """Start for the sake of one call, or refuse a new one while the agent waits to stop."""
        if self._is_draining and not is_nested:
            raise AgentError(f"{self._name} is stopping; build another agent")
        if self.state is not AgentState.RUNNING:
            await shielded(self.start)  # Cancelling the call must not make the agent fail.

    async def start(self) -> None:
        """Start, once. Another call waits for that, but a hook may already use the agent."""
        if self.state is AgentState.RUNNING:
            return
        async with self._changes.hold():
            if self.state in (AgentState.STOPPED, AgentState.FAILED):
                raise AgentError(f"{self._name} has {self.state}; build another agent")
            if self.state is AgentState.CREATED:
                try:
                    await self.enter(AgentState.STARTING)
                    for connect in self._connectors:
                        await connect()
                    await self.enter(AgentState.RUNNING)
                    self.is_open = not self._is_draining
                except BaseException:
                    await shielded(self._fail)
                    raise

    async def stop(self) -> None:
        """Wait for the calls in progress, and stop. Every hook runs, even if another raises."""
        await shielded(self._stop)

    async def enter(self, state: AgentState) -> None:
        """Run a state's hooks in order, up to the first that raises."""
        self.state = state
        for hook in self._hooks[state]:
            await invoke(hook)

    async def _others_have_ended(self) -> bool | None:
        """A call that is itself stopping the agent, or that needs a blocked loop, cannot end."""
        scope = current_scope()
        own: list[CallScope] = [scope]
        while outer := own[-1].outer:
            own.append(outer)
        others = self.calls.copy().difference(own)
        return (
            all((each.loop or each.awaited_loop) in scope.blocked_loops for each in others) or None
        )

    async def _stop(self) -> None:
        self.is_open, self._is_draining = False, True
        await poll(self._others_have_ended)
        async with self._changes.hold(), AsyncExitStack() as steps:
            self.is_open = self._is_draining = False  # The hooks may use the agent.
            if self.state in (AgentState.CREATED, AgentState.RUNNING):
                steps.push_async_callback(self._leave, AgentState.STOPPED)
                steps.push_async_callback(invoke, self._resources.close)
                if self.state is AgentState.RUNNING:
                    await self._leave(AgentState.STOPPING)

    async def _fail(self) -> None:
        try:
            await self._leave(AgentState.FAILED)
        finally:
            await invoke(self._resources.close)

    async def _leave(self, state: AgentState) -> None:
        """Run all of a state's hooks, in reverse order."""
        self.state = state
        async with AsyncExitStack() as hooks:
            for hook in self._hooks[state]:
                hooks.push_async_callback(invoke, hook)
