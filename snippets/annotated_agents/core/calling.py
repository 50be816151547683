"""Call users' code from the synchronous core: `async def`, and with a time limit."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

_Result = TypeVar("_Result")


def resolved(value: Any) -> Any:
    """Return `value` or, if a call gave a coroutine, what that comes to."""
    return _run(value) if inspect.iscoroutine(value) else value


def in_thread(work: Callable[[], _Result]) -> Future[_Result]:
    """Start `work` with the caller's context variables, which carry the current trace span.

    The thread is a daemon, so work that has outlived its time limit cannot hold the process open.
    """
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future


def _run(coroutine: Coroutine[Any, Any, Any]) -> Any:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # This thread's loop is blocked on us, so the coroutine needs another.
        return in_thread(lambda: asyncio.run(coroutine)).result()
    return asyncio.run(coroutine)
