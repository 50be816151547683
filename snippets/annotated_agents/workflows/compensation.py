"""`@CompensateFor`: undo the tool calls that succeeded, when a later one fails."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from annotated_agents.core.annotation import Decorator, Site, annotated_methods
from annotated_agents.core.execution import CallLock, Runner, invoke, shielded
from annotated_agents.core.hints import signature_of
from annotated_agents.core.values import as_json
from annotated_agents.models.messages import ToolCall
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Progress, report_overrun
from annotated_agents.pipeline.direct_calls import wrappers_of
from annotated_agents.pipeline.iterators import unlisted
from annotated_agents.pipeline.journal import within
from annotated_agents.pipeline.mask import Mask
from annotated_agents.tools.tool import Tool, instantiated, tools_of
from annotated_agents.tools.toolbox import Execution, Toolbox

_log = logging.getLogger("annotated_agents")

Undo = Callable[[Execution], Awaitable[Any]]


@dataclass(frozen=True)
class CompensateFor(Decorator):
    """Marks a method that undoes calls of a tool of the same object."""

    repeatable = True
    identified_by = None

    tool: str = ""
    """The name of the tool to undo. By default the method undoes each of the object's tools."""

    def undo(self, method: Callable[..., Any], site: Site, tool: Action) -> Undo:
        """Return the function that undoes one call of a tool."""
        signature = signature_of(method, site)
        if [each.annotation for each in signature.parameters.values()] == [Execution]:
            return partial(invoke, method)
        wanted = [each for each in signature.parameters if each in tool.signature.parameters]
        try:
            signature.bind(**dict.fromkeys(wanted))
        except TypeError as error:
            problem = f"needs parameters of `{tool.name}`, or one Execution: {error}"
            raise site.error(self, problem) from None

        async def undo(execution: Execution) -> Any:
            arguments = execution.progress.arguments or {}
            return await invoke(method, **{each: unlisted(arguments[each]) for each in wanted})

        return undo


@dataclass(frozen=True)
class ToolSet:
    """Tools, and the ways to undo them."""

    actions: tuple[Action, ...] = ()
    undos: Mapping[str, Undo] = field(default_factory=dict)

    @cached_property
    def guarded(self) -> dict[tuple[Any, int], Action]:
        """The tools whose direct calls must go through their guards."""
        return {key: tool for each in self.actions for key, tool in wrappers_of(each).items()}

    @classmethod
    def of(cls, sources: Sequence[object]) -> "ToolSet":
        """Bind the objects that a workflow was given."""
        actions: list[Action] = []
        undos: dict[str, Undo] = {}
        for source in map(instantiated, sources):
            actions += (bound := tools_of([source], on_other_methods=(CompensateFor,)))
            undos |= _undos(source, {each.name: each for each in bound})
        Toolbox(actions)  # A repeated name fails now.
        return cls(tuple(actions), undos)

    def __add__(self, inner: "ToolSet") -> "ToolSet":
        """An inner workflow's tool hides an outer one of the same name, and its compensator too."""
        names = {each.name for each in inner.actions}
        outer = (each for each in self.actions if each.name not in names)
        undos = {name: undo for name, undo in self.undos.items() if name not in names}
        return ToolSet((*outer, *inner.actions), {**undos, **inner.undos})


def _undos(source: object, tools: Mapping[str, Action]) -> dict[str, Undo]:
    # A tool that is passed as a bound method keeps the compensator that its object has for it.
    methods = list(annotated_methods(source.__self__ if inspect.ismethod(source) else source))
    known = [tool.name or method.__name__ for site, method in methods if (tool := site.only(Tool))]
    undos: dict[str, Undo] = {}
    for site, method in methods:
        for mark in site.annotations(CompensateFor):
            for name in [mark.tool] if mark.tool else tools:
                site.require_known(mark, "tool", name, known, "a tool of this object")
                if name in undos:
                    raise site.error(mark, f"is the second for `{name}`")
                if name in tools:
                    undos[name] = mark.undo(method, site, tools[name])
    return undos


class UndoLog:
    """The calls to undo if something fails. Each run has one, which all of its agents share."""

    def __init__(self) -> None:
        self.unwindings = 0
        """How often calls have been undone."""
        self.reports: list[str] = []
        """A sentence for each call that has been undone, or could not be, for the models."""
        self._entries: list[tuple[Undo, Execution]] = []
        self._lock = CallLock()

    def note(self, execution: Execution, tools: ToolSet) -> None:
        """Log a call that succeeded. One that timed out is undone if it succeeds later."""
        if (undo := tools.undos.get(execution.call.name)) is None:
            return

        def undo_late(result: Any, error: BaseException | None) -> None:
            if error is None:
                with closing(Runner()) as runner:
                    runner.run_detached(
                        self._undo(undo, replace(execution, result=result, error=None))
                    )

        if execution.error is None:
            self._entries.append((undo, execution))
        report_overrun(execution.progress, undo_late)

    def outstanding(self, undos: Sequence[Undo]) -> list[tuple[Any, ...]]:
        """Return the logged calls as data, with each way to undo given by its place in a list."""
        return [
            (
                undos.index(undo),
                each.call.name,
                each.call.arguments,
                each.message,
                each.result,
                dict(each.progress.arguments or {}),
            )
            for undo, each in list(self._entries)
            if undo in undos
        ]

    def restore(
        self,
        outstanding: Sequence[tuple[Any, ...]],
        undos: Sequence[Undo],
        masks: Mapping[str, Mask],
    ) -> None:
        """Log the calls that were made before a run paused."""
        for place, name, sent, message, result, arguments in outstanding:
            progress, mask = Progress(arguments=arguments), masks.get(name) or Mask()
            execution = Execution(ToolCall(name, sent), message, result, None, progress, mask)
            self._entries.append((undos[place], execution))

    async def unwind(self) -> None:
        """Undo each logged call once, newest first, even if the run has been cancelled."""
        await shielded(self._unwind)

    async def _unwind(self) -> None:
        async with self._lock.hold():
            self.unwindings += bool(self._entries)
            while self._entries:
                await self._undo(*self._entries.pop())

    async def _undo(self, undo: Undo, execution: Execution) -> None:
        call, mask = execution.call, execution.mask
        subject = f"The call of `{call.name}` with {as_json(mask.data(call.arguments))}"
        try:
            with within(None):
                await undo(execution)
        except Exception as error:
            _log.error("`%s` could not be undone: %s", call.name, mask.error(error, call.arguments))
            self.reports.append(f"{subject} could not be undone, and still stands.")
        else:
            self.reports.append(f"{subject} has been undone, because something else failed.")
