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
    """Marks a method that undoes calls of a tool of the same object."""

    repeatable = True

    tool: str = ""
    """The tool, by the name that the model uses. By default it is each of the object's tools."""

    def undo(self, method: Callable[..., Any], site: Site, tool: Function) -> Undo:
        """Return how to undo one call of a tool."""
        name, signature = tool.spec.name, signature_of(method, site)
        if [each.annotation for each in signature.parameters.values()] == [Execution]:
            return method
        wanted = [each for each in signature.parameters if each in tool.parameter_names]
        try:
            inspect.signature(method).bind(**dict.fromkeys(wanted))
        except TypeError as error:
            problem = f"needs parameters of `{name}`, or one Execution: {error}"
            raise site.error(self, problem) from None

        def undo(execution: Execution) -> Any:
            assert not isinstance(execution.call.arguments, str)
            arguments = tool.validate(execution.call.arguments)
            return method(**{each: arguments[each] for each in wanted})

        return undo


@dataclass(frozen=True)
class ToolSet:
    """Tools, and the ways to undo them."""

    functions: tuple[Function, ...] = ()
    undos: Mapping[str, Undo] = field(default_factory=dict)

    @classmethod
    def of(cls, sources: Sequence[object]) -> "ToolSet":
        """Bind the objects that a workflow was given."""
        functions: list[Function] = []
        undos: dict[str, Undo] = {}
        for source in map(instantiated, sources):
            functions += (bound := list(tools_of([source], (CompensateFor,))))
            own = {each.spec.name: each for each in bound}
            for site, method in methods_of(source):
                for mark in attached(method, CompensateFor):
                    for name in [mark.tool] if mark.tool else own:
                        site.require_known(mark, "tool", name, own, "a tool of this object")
                        if name in undos:
                            raise site.error(mark, f"is the second for `{name}`")
                        undos[name] = mark.undo(method, site, own[name])
        Toolbox(functions)  # A repeated name fails now.
        return cls(tuple(functions), undos)

    def __add__(self, inner: "ToolSet") -> "ToolSet":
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

    def note(self, batch: Sequence[Execution], kit: ToolSet) -> None:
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
