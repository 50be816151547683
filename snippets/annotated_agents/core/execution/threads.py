"""The threads of the runtime: workers for plain functions, and event loops in the background.

They are all daemons, so that a function that never returns cannot keep the process alive.
"""

import asyncio
import contextvars
import threading
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from annotated_agents.core.execution.jobs import Job, complete

MAX_WORKERS = 40
_CLOSE_SECONDS = 5

_release_slot: contextvars.ContextVar[Callable[[], None]] = contextvars.ContextVar("release_slot")


def start_thread(work: Callable[[], Any]) -> Job:
    """Start work on a thread of its own, with the current context variables."""
    future: Future[Any] = Future()
    _start(partial(contextvars.copy_context().run, complete, future, work))
    return Job(future, lambda: None)


def release_worker_slot() -> None:
    """Stop counting the current thread as a busy worker, if it is one.

    A worker calls this before it waits for other work, which may itself need a worker.
    """
    if release := _release_slot.get(None):
        release()


class WorkerPool:
    """Runs plain functions for asynchronous calls, at most `size` at a time."""

    def __init__(self, size: int = MAX_WORKERS) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._queued: dict[Future[Any], Callable[[], None]] = {}
        self._running: set[Future[Any]] = set()

    def submit(self, work: Callable[[], Any]) -> Job:
        """Start work, or queue it. Cancelling it while it is queued keeps it from starting."""
        future: Future[Any] = Future()
        context = contextvars.copy_context()
        context.run(_release_slot.set, partial(self._release, future))
        future.add_done_callback(self._release)
        with self._lock:
            self._queued[future] = partial(context.run, complete, future, work)
        self._admit()
        return Job(future, partial(self._cancel, future))

    def _cancel(self, future: Future[Any]) -> None:
        with self._lock:
            was_queued = self._queued.pop(future, None) is not None
        if was_queued:
            future.set_exception(asyncio.CancelledError())
        else:
            self._release(future)  # Functions that hang must not use up the pool.

    def _release(self, future: Future[Any]) -> None:
        with self._lock:
            self._running.discard(future)
        self._admit()

    def _admit(self) -> None:
        with self._lock:
            if not self._queued or len(self._running) >= self._size:
                return
            self._running.add(future := next(iter(self._queued)))
            work = self._queued.pop(future)
        _start(work)


class LoopThread:
    """An event loop on a thread. It ends when it is closed or is no longer referenced."""

    def __init__(self, on_close: Callable[[], Awaitable[None]] | None = None) -> None:
        self.loop = asyncio.new_event_loop()
        closing = asyncio.Event()
        self._thread = _start(partial(_serve, self.loop, closing, on_close))
        self._signal = weakref.finalize(self, self.loop.call_soon_threadsafe, closing.set)

    @property
    def is_alive(self) -> bool:
        """Whether the thread runs. It does not in a process that was forked after it started."""
        return self._thread.is_alive()

    def close(self, *, wait: bool = True) -> None:
        """Cancel the loop's tasks and end its thread."""
        self._signal()
        if wait:
            self._thread.join(_CLOSE_SECONDS)


def _serve(
    loop: asyncio.AbstractEventLoop,
    closing: asyncio.Event,
    on_close: Callable[[], Awaitable[None]] | None,
) -> None:
    async def main() -> None:
        await closing.wait()
        if on_close:
            await on_close()

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(main())


def _start(work: Callable[[], Any]) -> threading.Thread:
    thread = threading.Thread(target=work, name="annotated_agents", daemon=True)
    thread.start()
    return thread
