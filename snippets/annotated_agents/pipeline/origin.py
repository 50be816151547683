"""Where a call comes from: its caller, and the agent or the run that makes it."""

import contextvars
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from opentelemetry.metrics import MeterProvider
from opentelemetry.trace import TracerProvider

from annotated_agents.core.clock import Clock, SystemClock
from annotated_agents.core.errors import ArgumentError
from annotated_agents.core.execution import current_scope
from annotated_agents.models.messages import ToolCall
from annotated_agents.store.store import Store
from annotated_agents.store.turns import ConversationKey


class AgentName(str):
    """An agent's name as the id of a caller. The same text from a user is another caller."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Caller:
    """The person or program on whose behalf a call is made. Your application authenticates it.

    Args:
        id: Identifies the caller in guards, records and memory. It is text, and not empty.
        roles: The names that `Security.allowed_roles` is checked against.
        permissions: The names that `Security.required_permissions` is checked against.
    """

    id: str
    roles: Collection[str] = ()
    permissions: Collection[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.id, str):
            raise TypeError(f"a caller's id is text, not {type(self.id).__name__}")
        if not self.id.strip():
            raise ValueError("a caller's id cannot be empty")
        if isinstance(self.roles, str) or isinstance(self.permissions, str):
            raise TypeError("a caller's roles and permissions are lists of names, not text")

    @property
    def is_agent(self) -> bool:
        """Whether this is the agent itself. A user who has the agent's name as an id is not."""
        return isinstance(self.id, AgentName)


@dataclass(eq=False)
class Host:
    """The agent, workflow or planning run whose actions and tools are called."""

    name: str
    clock: Clock = field(default_factory=SystemClock)
    tracers: TracerProvider | None = None
    meters: MeterProvider | None = None
    instruments: dict[str, Any] = field(default_factory=dict)
    """The counters and histograms that have been created, by name."""
    is_run: bool = False

    def __post_init__(self) -> None:
        # A workflow or a plan may have the name of an agent that uses the same database.
        self.store = Store(f"{self.name} (runs)" if self.is_run else self.name, self.clock)

    @cached_property
    def itself(self) -> Caller:
        """The caller of whatever is done on nobody's behalf."""
        return Caller(AgentName(self.name))


@dataclass(slots=True)
class Origin:
    """What all the calls within one question, `execute_action` or run have in common."""

    host: Host
    caller: Caller
    guarded: dict[tuple[Any, int], Any]
    """The guarded action or tool that each wrapper stands for, for `direct_calls`."""
    confirm: Callable[[ToolCall], Any] | None = None
    outer: "Origin | None" = None
    conversation: str | None = None
    """None when it is the application's code, and not a conversation, that makes the call."""
    turn: str | None = None

    @property
    def stored_caller(self) -> str:
        """The caller as the store knows it."""
        return "" if self.caller.is_agent else self.caller.id

    @property
    def key(self) -> ConversationKey:
        """The conversation as the store knows it."""
        return ConversationKey(self.stored_caller, self.conversation or "")


origins: contextvars.ContextVar[Origin] = contextvars.ContextVar("origin")
"""The origin of the call or the run in progress."""

# Only a context that was copied from the main thread's has this set. Where Python gives each new
# thread such a copy, a pool's thread keeps it whoever submits the work, so it shows nothing.
_is_from_main_thread = contextvars.ContextVar("is_from_main_thread", default=False)
if threading.current_thread() is threading.main_thread():
    _is_from_main_thread.set(not getattr(sys.flags, "thread_inherit_context", False))


def may_have_lost_origin() -> bool:
    """Return whether this thread could be working for a call whose context it was not given."""
    if threading.current_thread() is threading.main_thread():
        return False
    return not _is_from_main_thread.get() and current_scope(None) is None


def new_origin(
    host: Host,
    caller: Caller | None,
    guarded: dict[tuple[Any, int], Any],
    confirm: Callable[[ToolCall], Any] | None = None,
) -> Origin:
    """Return the origin of a call. Within another call, its caller is by default the same."""
    outer = origins.get(None)
    if caller is None:
        caller = outer.caller if outer else host.itself
    elif not isinstance(caller, Caller):
        raise ArgumentError(f"`caller` must be a Caller, not {type(caller).__name__}")
    if caller is not host.itself and caller.is_agent and caller.id != host.name:
        caller = host.itself
    origin = Origin(host, caller, guarded, confirm, outer)
    if outer and outer.host is host and outer.stored_caller == origin.stored_caller:
        origin.conversation, origin.turn = outer.conversation, outer.turn
    return origin


@contextmanager
def acting_from(origin: Origin) -> Iterator[None]:
    """Make an origin the current one."""
    token = origins.set(origin)
    try:
        yield
    finally:
        origins.reset(token)
