"""Start synchronous and asynchronous calls."""

import asyncio
import threading
from collections.abc import Coroutine
from contextlib import closing
from typing import Any, TypeVar

from annotated_agents.core.execution.scope import (
    CallScope,
    Resources,
    current_scope,
    enclosing_scope,
)
from annotated_agents.core.execution.threads import LoopThread, WorkerPool

_Result = TypeVar("_Result")


class Runner:
    """Owns the threads of one agent or one run. It starts none until one is needed."""

    def __init__(self) -> None:
        self.workers = WorkerPool()
        self.adopted_loop: asyncio.AbstractEventLoop | None = None
        """The caller's event loop, while the agent is inside `async with`."""
        self._own_loops: list[LoopThread] = []
        self._lock = threading.Lock()

    def run_sync(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        """Run the runtime's coroutine on this thread, and return its result."""
        return _run_sync(self, work)

    async def run_async(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        """Run the runtime's coroutine on the current event loop, and return its result."""
        return await _run_async(self, work)

    def run_detached(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        """Run work on this thread on behalf of a call that has already timed out or ended."""
        return CallScope(self, None, blocked_loops=_blocked_loops(None)).drive(work)

    async def run_nested(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        """Run a part of another agent's call, in that call's mode but with these threads."""
        outer = current_scope()
        scope = CallScope(self, outer, outer.loop, outer.blocked_loops, outer.cancellation)
        return await scope.enter(lambda: work)

    def loop_for(self, scope: CallScope) -> asyncio.AbstractEventLoop:
        """Return the event loop on which a synchronous call runs users' coroutines.

        That is the loop of the asynchronous caller, if there is one, and otherwise the runner's
        own. A loop that the call is blocking cannot be used, so a further loop stands in for it.
        """
        outer = scope.outer
        while outer and not (outer.loop and outer.resources is self):
            outer = outer.outer
        for loop in (outer.loop if outer else None, self.adopted_loop):
            if loop and loop.is_running() and loop not in scope.blocked_loops:
                return loop
        with self._lock:
            for each in self._own_loops:
                if each.is_alive and each.loop not in scope.blocked_loops:
                    return each.loop
            self._own_loops.append(LoopThread())
            return self._own_loops[-1].loop

    def close(self, *, wait: bool = True) -> None:
        """End the runner's own event loops."""
        with self._lock:
            threads, self._own_loops = self._own_loops, []
        blocked = _blocked_loops(enclosing_scope())
        for each in threads:
            each.close(wait=wait and each.loop not in blocked)


def run_sync(work: Coroutine[Any, Any, _Result]) -> _Result:
    """Make a synchronous call with the enclosing call's runner, or else with a temporary one."""
    if outer := enclosing_scope():
        return _run_sync(outer.resources, work)
    with closing(Runner()) as runner:
        return runner.run_sync(work)


async def run_async(work: Coroutine[Any, Any, _Result]) -> _Result:
    """Make an asynchronous call with the enclosing call's runner, or else with a temporary one."""
    if outer := enclosing_scope():
        return await _run_async(outer.resources, work)
    with closing(Runner()) as runner:
        return await runner.run_async(work)


def _run_sync(resources: Resources, work: Coroutine[Any, Any, _Result]) -> _Result:
    outer = enclosing_scope()
    scope = CallScope(resources, outer, blocked_loops=_blocked_loops(outer))
    if outer:
        scope.cancellation = outer.cancellation
    return scope.drive(work)


async def _run_async(resources: Resources, work: Coroutine[Any, Any, _Result]) -> _Result:
    outer = enclosing_scope()
    blocked = outer.blocked_loops if outer else ()
    scope = CallScope(resources, outer, asyncio.get_running_loop(), blocked)
    try:
        return await scope.enter(lambda: work)
    finally:
        # A cancellation that was put off until a thread had finished must not be lost.
        scope.cancellation.check()


def _blocked_loops(outer: CallScope | None) -> tuple[asyncio.AbstractEventLoop, ...]:
    inherited = outer.blocked_loops if outer else ()
    try:
        return (*inherited, asyncio.get_running_loop())
    except RuntimeError:
        return inherited
