"""`@CompensateFor`: undo the tool calls that succeeded, when a later one fails."""

import inspect
import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from annotated_agents.core.annotation import Decorator, Site, attached
from annotated_agents.core.calling import resolved
from annotated_agents.core.hints import signature_of
from annotated_agents.models.messages import ToolCall
from annotated_agents.tools.tool import instantiated, methods_of, tools_of
from annotated_agents.tools.toolbox import Execution, Function, Toolbox

_log = logging.getLogger("annotated_agents")

Undo = Callable[[Execution], Any]


@dataclass(frozen=True)
class CompensateFor(Decorator):
    """Marks a method that undoes a tool of the same object."""

    repeatable = True

    tool: str = ""
    """The tool, by the name that the model uses. It may be left out if the object has one."""

    def undo(
        self, method: Callable[..., Any], site: Site, tools: Mapping[str, Function]
    ) -> tuple[str, Undo]:
        """Return the tool's name, and how to undo one call of it."""
        if not self.tool and len(tools) > 1:
            raise site.error(self, "is required, since the object has several tools", "tool")
        name = self.tool or next(iter(tools))
        site.require_known(self, "tool", name, tools, "a tool of this object")
        tool, signature = tools[name], signature_of(method, site)
        if [each.annotation for each in signature.parameters.values()] == [Execution]:
            return name, method
        wanted = [x for x in signature.parameters if x in tool.parameter_names]
        try:
            inspect.signature(method).bind(**dict.fromkeys(wanted))
        except TypeError as error:
            problem = f"needs parameters of `{name}`, or one Execution: {error}"
            raise site.error(self, problem) from None

        def undo(execution: Execution) -> Any:
            assert not isinstance(execution.call.arguments, str)
            arguments = tool.validate(execution.call.arguments)
            return method(**{each: arguments[each] for each in wanted})

        return name, undo


@dataclass(frozen=True)
class Kit:
    """Tools, and the ways to undo them."""

    functions: tuple[Function, ...] = ()
    undos: Mapping[str, Undo] = field(default_factory=dict)

    @classmethod
    def of(cls, sources: Sequence[object]) -> "Kit":
        """Bind the objects that a workflow was given."""
        functions: list[Function] = []
        undos: dict[str, Undo] = {}
        for source in map(instantiated, sources):
            functions += (bound := list(tools_of([source], (CompensateFor,))))
            own = {each.spec.name: each for each in bound}
            for site, method in methods_of(source):
                for mark in attached(method, CompensateFor):
                    name, undo = mark.undo(method, site, own)
                    if undos.setdefault(name, undo) is not undo:
                        raise site.error(mark, f"is the second for `{name}`")
        Toolbox(functions)  # A repeated name fails now.
        return cls(tuple(functions), undos)

    def __add__(self, inner: "Kit") -> "Kit":
        """An inner workflow's tool hides an outer one of the same name, and its compensator too."""
        names = {each.spec.name for each in inner.functions}
        outer = (each for each in self.functions if each.spec.name not in names)
        undos = {name: undo for name, undo in self.undos.items() if name not in names}
        return replace(inner, functions=(*outer, *inner.functions), undos={**undos, **inner.undos})


class UndoLog:
    """One for each run, shared by all of its agents."""

    def __init__(self) -> None:
        self._entries: list[tuple[Undo, Execution]] = []
        self._lock = threading.RLock()

    def note(self, batch: Sequence[Execution], kit: Kit) -> None:
        """Log the calls that succeeded. If one did not, undo everything."""
        with self._lock:
            done = (each for each in batch if not each.error and each.call.name in kit.undos)
            self._entries += ((kit.undos[each.call.name], each) for each in done)
            if any(each.error for each in batch):
                self.unwind()

    def unwind(self) -> None:
        """Undo each logged call once, newest first."""
        with self._lock:
            while self._entries:
                undo, execution = self._entries.pop()
                try:
                    resolved(undo(execution))
                except Exception:
                    _log.exception("`%s` could not be undone", execution.call.name)


class Tools:
    """The workflow's tools, for an agent that is plain code. It takes a parameter of this type."""

    def __init__(self, toolbox: Toolbox, after_batch: Callable[[list[Execution]], None]) -> None:
        self._toolbox = toolbox
        self._after_batch = after_batch

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """Return what a tool does, or raise its error."""
        execution = self._toolbox.execute(ToolCall(tool, arguments))
        self._after_batch([execution])
        if execution.error:
            raise execution.error
        return execution.result
