"""The state of the call in progress, which a context variable carries across tasks and threads."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from annotated_agents.core.execution.threads import WorkerPool

_Result = TypeVar("_Result")


class Resources(Protocol):
    """The threads and event loops that a call may use."""

    workers: WorkerPool

    def loop_for(self, scope: "CallScope") -> asyncio.AbstractEventLoop:
        """Return the event loop on which a synchronous call runs users' coroutines."""


@dataclass(slots=True, eq=False)
class Cancellation:
    """A request to stop a call, which also wakes the threads that wait on the call's behalf."""

    is_requested: bool = False
    reason: tuple[Any, ...] = ()
    """The arguments of the original `CancelledError`, by which anyio recognises its own."""
    wakers: set[Callable[[], None]] = field(default_factory=set)

    def request(self) -> None:
        """Ask the call to stop."""
        self.is_requested = True
        for wake in list(self.wakers):
            wake()

    def check(self) -> None:
        """Raise `CancelledError` if the call has been asked to stop."""
        if self.is_requested:
            raise asyncio.CancelledError(*self.reason)


@dataclass(slots=True, eq=False)
class CallScope:
    """One call of a public method, or one part of it that runs concurrently."""

    resources: Resources
    outer: "CallScope | None"
    """The call that made this one."""
    loop: asyncio.AbstractEventLoop | None = None
    """The event loop of an asynchronous call, or None for a synchronous call."""
    blocked_loops: tuple[asyncio.AbstractEventLoop, ...] = ()
    """The event loops that cannot run until this synchronous call has returned."""
    cancellation: Cancellation = field(default_factory=Cancellation)
    awaited_loop: asyncio.AbstractEventLoop | None = None
    """The event loop that this synchronous call is waiting for at the moment."""
    is_over: bool = False

    def drive(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        """Run the runtime's coroutine to its end on this thread."""
        token = _current.set(self)
        try:
            work.send(None)
        except StopIteration as end:
            result: _Result = end.value
            return result
        else:
            work.close()
            raise RuntimeError("a synchronous call awaited something outside `core.execution`")
        finally:
            self.is_over = True
            _current.reset(token)

    async def enter(self, work: Callable[[], Coroutine[Any, Any, _Result]]) -> _Result:
        """Await the runtime's coroutine as this call."""
        token = _current.set(self)
        try:
            return await work()
        finally:
            self.is_over = True
            _current.reset(token)


_current: contextvars.ContextVar[CallScope] = contextvars.ContextVar("call_scope")
current_scope = _current.get


def enclosing_scope() -> CallScope | None:
    """Return the call in progress, if any. A task that has outlived its call is not part of it."""
    scope = _current.get(None)
    return None if scope is None or scope.is_over else scope


def check_cancelled() -> None:
    """Raise `CancelledError` if the current call has been cancelled."""
    current_scope().cancellation.check()


def is_blocking_a_loop() -> bool:
    """Return whether the current call is a synchronous one that a coroutine has made."""
    scope = current_scope()
    return scope.loop is None and bool(scope.blocked_loops)
