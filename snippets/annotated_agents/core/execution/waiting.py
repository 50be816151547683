"""Wait for a future: by suspending in an asynchronous call, and by blocking in any other."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from annotated_agents.core.execution.jobs import Job
from annotated_agents.core.execution.scope import Cancellation, current_scope
from annotated_agents.core.execution.threads import release_worker_slot

_FIRST_POLL_SECONDS = 0.002
_LONGEST_POLL_SECONDS = 0.2

_Found = TypeVar("_Found")


async def wait(future: Future[Any], timeout: float | None = None) -> bool:
    """Wait for a future, and return whether it is done. Cancelling the call ends the wait."""
    if future.done():
        return True
    cancellation = current_scope().cancellation
    if not cancellation.is_requested:
        await _wait(future, timeout, cancellation)
    if not future.done():
        cancellation.check()
    return future.done()


async def settle(
    future: Future[Any], on_cancel: Callable[[], None], timeout: float | None = None
) -> bool:
    """Wait for a future even if the call is cancelled, and return whether it is done.

    A cancellation is passed on through `on_cancel`. It is raised later, at the call's next step,
    so that the caller can first record what the work did.
    """
    deadline = None if timeout is None else time.monotonic() + timeout
    try:
        return await wait(future, timeout)
    except asyncio.CancelledError as error:
        cancellation = current_scope().cancellation
        cancellation.reason = error.args
        cancellation.request()
        on_cancel()
    except BaseException:  # Such as Ctrl-C, which should not be kept waiting.
        on_cancel()
        raise
    while not future.done() and (deadline is None or time.monotonic() < deadline):
        with suppress(asyncio.CancelledError):
            left = None if deadline is None else deadline - time.monotonic()
            await _wait(future, left, Cancellation())
    return future.done()


async def join(job: Job) -> Any:
    """Return a job's result. If the call is cancelled, cancel the job and wait for it to end."""
    await settle(job.future, job.cancel)
    return job.future.result()


async def poll(check: Callable[[], Awaitable[_Found | None]]) -> _Found:
    """Check, at growing intervals, for something that another process brings about."""
    interval = _FIRST_POLL_SECONDS
    while (found := await check()) is None:
        await wait(Future(), interval)
        interval = min(2 * interval, _LONGEST_POLL_SECONDS)
    return found


async def _wait(future: Future[Any], timeout: float | None, cancellation: Cancellation) -> None:
    if loop := current_scope().loop:
        await _suspend(loop, future, timeout)
        return
    release_worker_slot()
    woken = threading.Event()
    future.add_done_callback(lambda _future: woken.set())
    cancellation.wakers.add(woken.set)
    try:
        if not cancellation.is_requested:
            woken.wait(timeout)
    finally:
        cancellation.wakers.discard(woken.set)


async def _suspend(
    loop: asyncio.AbstractEventLoop, future: Future[Any], timeout: float | None
) -> None:
    # `asyncio.wrap_future` would cancel the future along with the task, while its work goes on.
    woken = asyncio.Event()

    def wake(_future: Future[Any]) -> None:
        with suppress(RuntimeError):  # The loop has closed, so nothing is waiting any more.
            loop.call_soon_threadsafe(woken.set)

    future.add_done_callback(wake)
    timer = None if timeout is None else loop.call_later(timeout, woken.set)
    try:
        await woken.wait()
    finally:
        if timer:
            timer.cancel()
