"""The value that travels through the stages of an action or a tool."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from annotated_agents.core.errors import RefusalError
from annotated_agents.core.execution import complete, shielded, was_stopped
from annotated_agents.models.messages import ToolCall
from annotated_agents.pipeline.origin import Caller, Origin

Outcome = Literal["ok", "replayed", "fallback", "refused", "withheld", "failed"]


@dataclass(slots=True)
class Progress:
    """How far a call has got. Inner stages write this, and outer stages read it."""

    arguments: Mapping[str, Any] | None = None
    """The validated arguments that the function was given, once it has begun."""
    given: Mapping[str, Any] | None = None
    """The arguments before validation, once that has begun."""
    substitute: Literal["replayed", "fallback"] | None = None
    """Where the result came from, if not from the function."""
    is_committed: bool = False
    """The effect has happened, so the call must not be repeated even if it now fails."""
    is_in_doubt: bool = False
    """The latest attempt was stopped, or got no reply, so it may have taken effect."""
    has_returned: bool = False
    """The function has returned, so any later error is about its result."""
    is_from_journal: bool = False
    """It had ended before its run was resumed, and has not been made again."""
    is_spent: bool = False
    """The one attempt that an approval or a key allows has been made."""
    claim: Any = None
    """What the guards that store the call know of it."""
    before_effect: tuple[Callable[[], Awaitable[None]], ...] = ()
    """What must be recorded before the function first begins. An error stops the call."""
    overrun: Future[Any] | None = None
    """The result to come of an attempt that timed out and is still running."""

    def after_overrun(self, finish: Callable[[Future[Any]], Any]) -> Future[Any] | None:
        """If an attempt is still running, have `finish` check its result once it ends.

        What `finish` returns or raises is what the outer stages see in their turn.
        """
        if (earlier := self.overrun) is None:
            return None
        later: Future[Any] = Future()
        self.overrun = later
        earlier.add_done_callback(lambda ended: complete(later, finish, ended))
        return later


@dataclass(slots=True)
class Call:
    """One call of an action or a tool. A stage that changes it passes on a copy."""

    action: str
    arguments: Mapping[str, Any]
    """As given; after `Stage.ARGUMENTS`, validated and under the parameters' Python names."""
    origin: Origin
    tool_call: ToolCall | None = None
    """The model's request, if it was the model that made the call."""
    resumed: str = ""
    """The id of the stored call that this one carries out, if it does."""
    is_validated: bool = False
    """The arguments come from that stored call, and must not be converted a second time."""
    passages: Sequence[Any] = ()
    """What the action's knowledge sources returned."""
    progress: Progress = field(default_factory=Progress)
    """Shared by all the copies of the call."""
    work: Callable[[Mapping[str, Any]], Awaitable[Any]] | None = None
    """For a guarded step of a workflow or a plan, what does the step with some arguments."""

    @property
    def caller(self) -> Caller:
        """On whose behalf the call is made."""
        return self.origin.caller

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Call":
        """Return a copy with other arguments."""
        return Call(
            self.action,
            arguments,
            self.origin,
            self.tool_call,
            self.resumed,
            self.is_validated,
            self.passages,
            self.progress,
            self.work,
        )

    def outcome(self, error: BaseException | None) -> Outcome:
        """Return the name for how the call ended. One that ran was not refused."""
        progress = self.progress
        if error is None:
            return progress.substitute or "ok"
        if not isinstance(error, RefusalError):
            return "failed"
        if progress.arguments is None and progress.substitute != "fallback":
            return "refused"
        return "withheld" if progress.has_returned else "failed"

    def late_outcome(self, error: BaseException | None) -> Outcome:
        """Return the name for how an attempt ended that had timed out, whatever stood in for it."""
        return "ok" if error is None else self.outcome(error)


Handler = Callable[[Call], Awaitable[Any]]
"""The rest of a pipeline."""
Wrapper = Callable[[Call, Handler], Awaitable[Any]]
"""A stage, which is given the call and the rest of the pipeline to pass it on to."""
Report = Callable[[Any, BaseException | None], None]
"""Receives a call's result, or its error. It must not block."""


async def reporting(call: Call, proceed: Handler, report: Report) -> Any:
    """Pass a call on, and report how it ended."""
    try:
        result = await proceed(call)
    except BaseException as error:
        report(None, error)
        raise
    report(result, None)
    return result


async def notifying(
    call: Call,
    proceed: Handler,
    notify: Callable[[Any, BaseException | None], Coroutine[Any, Any, None]],
) -> Any:
    """Pass a call on, and tell a user's code how it ended, even if the call is cancelled."""
    try:
        result = await proceed(call)
    except BaseException as error:
        await shielded(partial(notify, None, error))
        raise
    await shielded(partial(notify, result, None))
    return result


def report_overrun(progress: Progress, report: Report) -> None:
    """If an attempt that timed out is still running, report how it ends."""

    def finish(ended: Future[Any]) -> None:
        if not was_stopped(ended):
            error = ended.exception()
            report(None if error else ended.result(), error)

    if progress.overrun:
        progress.overrun.add_done_callback(finish)
