"""Work that has been started on a thread or on an event loop."""

import asyncio
import contextvars
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Job:
    """Work in progress, which any thread may wait for or ask to stop."""

    future: Future[Any]
    """Completes only once the work has really ended. Stopped work raises `CancelledError`."""
    cancel: Callable[[], None]


def was_stopped(future: Future[Any]) -> bool:
    """Return whether a job has ended because it was cancelled."""
    return future.done() and isinstance(future.exception(), asyncio.CancelledError)


def complete(future: Future[Any], function: Callable[..., Any], *arguments: Any) -> None:
    """Call a function, and put its result or its error in a future."""
    try:
        result = function(*arguments)
    except BaseException as error:
        future.set_exception(error)
    else:
        future.set_result(result)


def start_task(loop: asyncio.AbstractEventLoop, coroutine: Coroutine[Any, Any, Any]) -> Job:
    """Start a coroutine on an event loop, from any thread, with the current context variables."""
    future: Future[Any] = Future()
    context = contextvars.copy_context()
    tasks: list[asyncio.Task[None]] = []

    async def run() -> None:
        try:
            result = await coroutine
        except BaseException as error:  # `SystemExit` belongs to the caller, not to the loop.
            future.set_exception(error)
        else:
            future.set_result(result)

    def finish(_task: asyncio.Task[None]) -> None:
        if not future.done():  # The task was cancelled before its first step.
            coroutine.close()
            future.set_exception(asyncio.CancelledError())

    def start() -> None:
        tasks.append(loop.create_task(run(), context=context))
        tasks[0].add_done_callback(finish)

    def cancel() -> None:
        if not future.done():
            with suppress(RuntimeError):  # The loop has closed, which cancelled the task.
                loop.call_soon_threadsafe(lambda: tasks[0].cancel())

    loop.call_soon_threadsafe(start)
    return Job(future, cancel)
