"""Run one implementation for both synchronous and asynchronous callers.

The runtime is written as coroutines that wait only through the functions of this package. Each
public method starts a *call*, in one of two modes:

- An asynchronous call (`Runner.run_async`) runs on its caller's event loop. Waiting suspends it,
  and users' plain functions run on worker threads.
- A synchronous call (`Runner.run_sync`) runs on its caller's thread, with no event loop. Waiting
  blocks the thread, so the coroutine never suspends. Users' plain functions run directly, and
  their coroutines are sent to the runner's event loop.

Cancelling a call stops whatever has not begun. A thread cannot be stopped, so a plain function
that has begun is waited for and its result is recorded, and then the cancellation is raised.
"""

from annotated_agents.core.execution.calls import (
    gather,
    invoke,
    invoke_abandonable,
    is_async,
    shielded,
    sleep,
    spawn,
)
from annotated_agents.core.execution.jobs import Job, complete, start_task, was_stopped
from annotated_agents.core.execution.locks import CallLock
from annotated_agents.core.execution.runner import Runner, run_async, run_sync
from annotated_agents.core.execution.scope import (
    CallScope,
    check_cancelled,
    current_scope,
    is_blocking_a_loop,
)
from annotated_agents.core.execution.threads import LoopThread, WorkerPool
from annotated_agents.core.execution.waiting import join, poll, settle, wait

__all__ = [
    "CallLock",
    "CallScope",
    "Job",
    "LoopThread",
    "Runner",
    "WorkerPool",
    "check_cancelled",
    "complete",
    "current_scope",
    "gather",
    "invoke",
    "invoke_abandonable",
    "is_async",
    "is_blocking_a_loop",
    "join",
    "poll",
    "run_async",
    "run_sync",
    "settle",
    "shielded",
    "sleep",
    "spawn",
    "start_task",
    "wait",
    "was_stopped",
]
