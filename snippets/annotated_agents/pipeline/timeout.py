"""The stage that gives up on a call after a time."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

from annotated_agents.core.digest import digest
from annotated_agents.core.errors import ToolTimeoutError, UnavailableError
from annotated_agents.core.execution import check_cancelled, settle, spawn, was_stopped
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler

_UNWIND_SECONDS = 0.25
"""How long a cancelled coroutine is given to run its `finally` blocks."""


@dataclass(frozen=True)
class Timeout:
    """Cancels the rest of the pipeline when time is up.

    A thread cannot be cancelled, so its attempt is left running as `Progress.overrun`. The outer
    stages keep their locks until it ends, and then check and record what it did.
    """

    timeout_ms: int
    action: Action

    async def __call__(self, call: Call, proceed: Handler) -> Any:
        """Run the rest of the pipeline within the time limit."""
        overruns, is_blocking = self.action.overruns, self.action.is_blocking
        if overruns and _repeat_key(call) in overruns:
            raise UnavailableError(
                f"the same call of `{call.action}` timed out and is still running"
            )

        async def attempt() -> Any:
            return await proceed(call)

        check_cancelled()
        job = spawn(attempt, in_thread=is_blocking)
        if await settle(job.future, job.cancel, self.timeout_ms / 1000):
            return job.future.result()
        job.cancel()
        await settle(job.future, job.cancel, 0 if is_blocking else _UNWIND_SECONDS)
        problem = f"`{call.action}` took more than {self.timeout_ms} ms"
        if was_stopped(job.future):
            call.progress.is_in_doubt = call.progress.arguments is not None
            raise ToolTimeoutError(f"{problem}, and was stopped")
        if job.future.done():
            return job.future.result()
        call.progress.overrun = job.future
        if (key := _repeat_key(call)) is not None:
            overruns[key] = job.future
            job.future.add_done_callback(partial(overruns.pop, key))
        raise ToolTimeoutError(f"{problem}, and may still finish")


def _repeat_key(call: Call) -> Hashable:
    """A model that is told of a timeout tends to call again. Code decides that for itself."""
    if call.tool_call is None:
        return None
    return digest([call.origin.stored_caller, call.tool_call.name, call.tool_call.arguments])
