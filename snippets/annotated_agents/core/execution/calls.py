"""Call users' code, and run parts of a call concurrently."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from annotated_agents.core.clock import Clock, SystemClock
from annotated_agents.core.execution.jobs import Job, start_task
from annotated_agents.core.execution.scope import CallScope, check_cancelled, current_scope
from annotated_agents.core.execution.threads import start_thread
from annotated_agents.core.execution.waiting import join, settle, wait

_Result = TypeVar("_Result")

Work = Callable[[], Coroutine[Any, Any, _Result]]
"""A function of the runtime that returns one of its coroutines."""


def is_async(function: Any) -> bool:
    """Return whether a function, or a callable object, is declared with `async def`."""
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
        type(function).__call__
    )


async def invoke(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Call a user's function, plain or `async def`, or any other function that may block."""
    scope = current_scope()
    if scope.loop:
        await asyncio.sleep(0)  # A cancellation that is already on its way must arrive first.
    scope.cancellation.check()
    if scope.loop is None or is_async(function):
        result = function(*arguments, **keywords)
    else:
        work = partial(function, *arguments, **keywords)
        result = await join(scope.resources.workers.submit(work))
    return await _await(result, scope) if inspect.iscoroutine(result) else result


async def invoke_abandonable(function: Callable[..., Any], /, *arguments: Any) -> Any:
    """Call a function that has no side effects, so that a cancelled call need not wait for it."""
    scope = current_scope()
    if scope.loop is None or is_async(function):
        return await invoke(function, *arguments)
    check_cancelled()
    job = spawn(partial(invoke, function, *arguments), in_thread=True)
    try:
        await wait(job.future)
    finally:
        job.cancel()
    return job.future.result()


def spawn(work: Work[Any], *, in_thread: bool = False) -> Job:
    """Start a part of the current call, which can be cancelled by itself.

    Args:
        work: The part to run.
        in_thread: Runs it on a thread even in an asynchronous call, so that it does not hold
            up the event loop's shutdown if it is left running.
    """
    outer = current_scope()
    scope = CallScope(outer.resources, outer, blocked_loops=outer.blocked_loops)
    if outer.loop is None:
        job = start_thread(lambda: scope.drive(work()))
    elif in_thread:
        job = outer.resources.workers.submit(lambda: scope.drive(work()))
    else:
        scope.loop = outer.loop
        job = start_task(outer.loop, scope.enter(work))

    def cancel() -> None:
        scope.cancellation.request()
        job.cancel()

    return Job(job.future, cancel)


async def gather(works: Iterable[Work[Any]]) -> list[Future[Any]]:
    """Run parts of the current call concurrently, and return their futures once all have ended."""
    check_cancelled()
    jobs = [spawn(work) for work in works]

    def cancel_all() -> None:
        for job in jobs:
            job.cancel()

    for job in jobs:
        await settle(job.future, cancel_all)
    return [job.future for job in jobs]


async def shielded(work: Work[_Result]) -> _Result:
    """Run work that records or cleans up, which must finish even if the call is cancelled."""
    outer = current_scope()
    if outer.loop is None:
        return CallScope(outer.resources, outer, blocked_loops=outer.blocked_loops).drive(work())
    job = spawn(work)
    await settle(job.future, lambda: None)
    result: _Result = job.future.result()
    return result


async def sleep(clock: Clock, seconds: float) -> None:
    """Wait by a clock. The system's clock is waited for without holding a worker thread."""
    if isinstance(clock, SystemClock):
        await wait(Future(), seconds)
    else:
        await invoke_abandonable(clock.sleep, seconds)


async def _await(coroutine: Coroutine[Any, Any, Any], scope: CallScope) -> Any:
    if scope.cancellation.is_requested:
        coroutine.close()
        scope.cancellation.check()
    if scope.loop:
        return await coroutine
    loop = scope.resources.loop_for(scope)
    waiting: list[CallScope] = [scope]
    while (outer := waiting[-1].outer) and outer.awaited_loop is None:
        waiting.append(outer)
    for each in waiting:
        each.awaited_loop = loop
    try:
        return await join(start_task(loop, coroutine))
    finally:
        for each in waiting:
            each.awaited_loop = None
