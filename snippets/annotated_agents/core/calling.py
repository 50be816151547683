"""Call users' code from the synchronous core: `async def`, and with a time limit."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from annotated_agents.core.errors import ToolTimeoutError

_Result = TypeVar("_Result")

_callers_loop: contextvars.ContextVar[asyncio.AbstractEventLoop | None] = contextvars.ContextVar(
    "callers_loop", default=None
)


def resolved(value: Any) -> Any:
    """Return `value` or, if a call gave a coroutine, what that comes to."""
    return _run(value) if inspect.iscoroutine(value) else value


async def offload(work: Callable[[], _Result]) -> _Result:
    """Run the core in a thread. Users' coroutines come back to this loop, which they may need."""
    token = _callers_loop.set(asyncio.get_running_loop())
    try:
        future = in_thread(work)
    finally:
        _callers_loop.reset(token)
    return await asyncio.wrap_future(future)


def in_thread(work: Callable[[], _Result]) -> Future[_Result]:
    """Start `work` with the caller's context variables, which carry the current trace span.

    The thread is a daemon, so work that has outlived its time limit cannot hold the process open.
    """
    future: Future[_Result] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future


def within(timeout_ms: int, name: str, work: Callable[[], _Result]) -> _Result:
    """Return what `work` does, unless it takes too long. Zero is no limit."""
    if not timeout_ms:
        return work()
    future = in_thread(work)
    if not wait([future], timeout_ms / 1000).done:
        raise ToolTimeoutError(f"`{name}` took more than {timeout_ms} ms; it may be tried again")
    return future.result()


def _run(coroutine: Coroutine[Any, Any, Any]) -> Any:
    async def apart() -> Any:
        # A synchronous call from the coroutine blocks its loop, so nothing may be sent there.
        _callers_loop.set(None)
        return await coroutine

    if (loop := _callers_loop.get()) and loop.is_running():
        return asyncio.run_coroutine_threadsafe(apart(), loop).result()
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return in_thread(lambda: asyncio.run(coroutine)).result()
    return asyncio.run(coroutine)
