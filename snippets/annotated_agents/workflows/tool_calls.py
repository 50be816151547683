"""The tool calls of a workflow's agent, whether its model or its own code makes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from annotated_agents.core.errors import ArgumentError, PauseError
from annotated_agents.core.execution import run_async, run_sync
from annotated_agents.models.messages import Request, ToolCall
from annotated_agents.pipeline.journal import current_slot, next_slot, within
from annotated_agents.pipeline.origin import acting_from, origins
from annotated_agents.tools.loop import ToolLoop
from annotated_agents.tools.toolbox import Execution, Toolbox
from annotated_agents.workflows.run import Run

_UNLESS_CORRECTED = "If you answer without correcting the call, your earlier calls will be undone."


class Tools:
    """The workflow's tools, which an agent of plain code gets through a parameter of this type."""

    def __init__(self, run: Run, compensates: bool) -> None:
        self._run, self._compensates = run, compensates
        self._origin, self._slot = origins.get(), current_slot()
        self._toolbox = Toolbox(run.tools.actions)

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """Call a tool by its name, and return its result or raise its error."""
        return run_sync(self._call(ToolCall(tool, arguments)))

    async def acall(self, tool: str, /, **arguments: Any) -> Any:
        """Do what `call` does, without blocking the event loop."""
        return await run_async(self._call(ToolCall(tool, arguments)))

    async def _call(self, call: ToolCall) -> Any:
        # The agent may call from a thread of its own.
        with acting_from(self._origin), within(self._slot):
            execution = await self._toolbox.execute(call)
        if self._compensates and not execution.progress.is_from_journal:
            self._run.undo_log.note(execution, self._run.tools)
            if execution.error and not isinstance(execution.error, PauseError):
                await self._run.undo_log.unwind()
        if execution.error:
            raise execution.error
        return execution.result


@dataclass(kw_only=True)
class WorkflowLoop(ToolLoop):
    """Tells its model of each call in the run that is undone while it works."""

    workflow_run: Run

    def __post_init__(self) -> None:
        self._told = len(self.workflow_run.undo_log.reports)
        if slot := next_slot("reports"):  # A resumed loop begins with what it knew the first time.
            slot.note(count=slot.entry.get("count", self._told))
            self._told = slot.entry["count"]

    async def after_batch(self, batch: Sequence[Execution]) -> None:
        """Add the news to the result that the model will read last."""
        if batch and (news := self.workflow_run.undo_log.reports[self._told :]):
            self._told += len(news)
            self._tell(*news)

    def _tell(self, *news: str) -> None:
        last = self.messages[-1]
        self.messages[-1] = replace(last, content="\n".join([last.content, *news]))


@dataclass(kw_only=True)
class CompensatingLoop(WorkflowLoop):
    """Logs each call, and undoes them all when one fails. A typo may first be corrected."""

    _mistyped: set[str] = field(default_factory=set)

    async def run(self, request: Request) -> Any:
        """Return the answer. If the model has left a mistyped call unmade, undo the others."""
        value = await super().run(request)
        if self._mistyped:
            await self.workflow_run.undo_log.unwind()
        return value

    async def after_call(self, execution: Execution) -> None:
        """Log the call."""
        if not execution.progress.is_from_journal:
            self.workflow_run.undo_log.note(execution, self.workflow_run.tools)

    async def after_batch(self, batch: Sequence[Execution]) -> None:
        """Undo everything if a call has failed for any reason but a typo."""
        known = {each.name for each in self.workflow_run.tools.actions}
        if succeeded := {each.call.name for each in batch if each.error is None}:
            self._mistyped = (self._mistyped & known) - succeeded
        self._mistyped |= {each.call.name for each in batch if _is_typo(each)}
        new = [each for each in batch if not each.progress.is_from_journal]
        if any(each.error and not _is_typo(each) for each in new):
            await self.workflow_run.undo_log.unwind()
        elif batch and self._mistyped:
            self._tell(_UNLESS_CORRECTED)
        await super().after_batch(batch)


def _is_typo(execution: Execution) -> bool:
    return isinstance(execution.error, ArgumentError) and not execution.has_begun
