"""A lock that belongs to a call, whichever threads and tasks the call runs on."""

import contextvars
import threading
from collections import deque
from concurrent.futures import Future
from typing import Any, Self

from annotated_agents.core.errors import AgentError
from annotated_agents.core.execution.scope import CallScope, current_scope
from annotated_agents.core.execution.waiting import wait

_DEADLOCK_CHECK_SECONDS = 0.05
_DEADLOCK = (
    "this synchronous call is blocking an event loop while it waits for another call, which needs "
    "that loop to finish; await the asynchronous form of the method, such as `aexecute_action`"
)

_holds: contextvars.ContextVar[tuple["Hold", ...]] = contextvars.ContextVar("holds", default=())


class CallLock:
    """Admits one call at a time, in order of arrival.

    The calls that the holder makes are admitted too, and take turns among themselves.
    """

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._queue: deque[tuple[Future[None], CallScope | None]] = deque()

    def hold(self) -> "Hold":
        """Return the context manager that holds the lock, for `async with`."""
        return Hold(self)

    def _enqueue(self, scope: CallScope | None) -> Future[None]:
        ticket: Future[None] = Future()
        with self._mutex:
            self._queue.append((ticket, scope))
            is_first = len(self._queue) == 1
        if is_first:
            ticket.set_result(None)
        return ticket

    def _leave(self, ticket: Future[None], scope: CallScope | None) -> None:
        with self._mutex:
            was_first = self._queue[0][0] is ticket
            self._queue.remove((ticket, scope))
            successor = self._queue[0][0] if was_first and self._queue else None
        if successor:
            successor.set_result(None)

    async def _wait_for(self, ticket: Future[None], scope: CallScope) -> None:
        interval = _DEADLOCK_CHECK_SECONDS if scope.blocked_loops else None
        while not await wait(ticket, interval):
            with self._mutex:
                first, holder = self._queue[0]
            needed = holder and (holder.loop or holder.awaited_loop)
            if first is not ticket and needed in scope.blocked_loops:
                raise AgentError(_DEADLOCK)


class Hold:
    """One call's turn at a `CallLock`."""

    def __init__(self, lock: CallLock) -> None:
        self._lock = lock
        self._nested = CallLock()
        self._is_released = False
        self._until: Future[Any] | None = None

    def keep_until(self, future: Future[Any] | None) -> None:
        """Keep the lock beyond the `async with` block, until some work has ended."""
        self._until = future

    async def __aenter__(self) -> Self:
        holds = tuple(each for each in _holds.get() if not each._is_released)
        outer = next((each for each in reversed(holds) if each._lock is self._lock), None)
        self._queue = outer._nested if outer else self._lock
        self._scope: CallScope = current_scope()
        self._ticket = self._queue._enqueue(self._scope)
        try:
            await self._queue._wait_for(self._ticket, self._scope)
        except BaseException:
            self._queue._leave(self._ticket, self._scope)
            raise
        self._token = _holds.set((*holds, self))
        return self

    async def __aexit__(self, *_error: object) -> None:
        _holds.reset(self._token)
        if self._until is None:
            self._release_after_nested_calls()
        else:
            self._until.add_done_callback(lambda _future: self._release_after_nested_calls())

    def _release_after_nested_calls(self) -> None:
        def release(last_turn: Future[None]) -> None:
            self._is_released = True
            self._queue._leave(self._ticket, self._scope)
            self._nested._leave(last_turn, None)

        self._nested._enqueue(None).add_done_callback(release)
