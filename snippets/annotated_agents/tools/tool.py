"""`@Tool`: a plain function or method that the model may call."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from annotated_agents.core.annotation import (
    Decorator,
    Site,
    annotated_methods,
    check_attached,
    only,
)
from annotated_agents.core.calling import resolved
from annotated_agents.core.errors import BindingError
from annotated_agents.core.hints import signature_of
from annotated_agents.models.messages import ToolSpec
from annotated_agents.tools.example import ToolExample
from annotated_agents.tools.parameters import Parameters, ToolParam, refuse_markers
from annotated_agents.tools.toolbox import Function


@dataclass(frozen=True, kw_only=True)
class Tool(Decorator):
    """Offers a function, or a method of a plain object, to the model."""

    name: str = ""
    """The name that the model calls it by; by default the function's own."""
    description: str = ""
    """Tells the model what it is for; by default the docstring."""
    requires_confirmation: bool = False
    """Runs only if the agent's `confirm` agrees."""
    keywords: Sequence[str] = ()
    """Are shown to the model. One that is in the agent's `confirm_keywords` needs confirmation."""
    examples: Sequence[ToolExample] = ()
    """Sample calls, for the model."""
    timeout_ms: int = 0
    """One budget for validating, running and encoding; 0 defers to `tool_timeout_ms`."""

    def function(self, target: Callable[..., Any], site: Site) -> Function:
        """Return the tool as the dispatcher holds it."""
        signature = signature_of(target, site)
        refuse_markers(signature, site, (ToolParam,))
        parameters = Parameters(signature.parameters.values(), site)
        lines = [
            self.description or inspect.getdoc(target),
            f"Keywords: {', '.join(self.keywords)}" if self.keywords else "",
            *(example.line(parameters, site) for example in self.examples),
        ]
        description = "\n".join(filter(None, lines))
        return Function(
            ToolSpec(self.name or target.__name__, description, parameters.schema),
            str(site),
            lambda arguments: resolved(target(**parameters.validate(arguments))),
            validate=parameters.validate,
            parameter_names=tuple(signature.parameters),
            timeout_ms=self.timeout_ms,
            requires_confirmation=self.requires_confirmation,
            keywords=frozenset(map(str.casefold, self.keywords)),
        )


def methods_of(source: Any) -> list[tuple[Site, Callable[..., Any]]]:
    """Return the annotated methods of what was passed as a tool, or the function itself."""
    if inspect.isroutine(source):
        return [(Site(source), source)]
    check_attached(type(source), Site(source), (), "a class of tools")
    return list(annotated_methods(source))


def instantiated(source: Any) -> Any:
    """Return the object that has the tools, which for a `BuiltInTool` must first be made."""
    return source.value() if isinstance(source, Enum) else source


def tools_of(sources: Iterable[Any], companions: tuple[type, ...] = ()) -> Iterator[Function]:
    """Yield the tools of functions, objects and built-in kits."""
    for source in map(instantiated, sources):
        if inspect.isclass(source):
            raise BindingError(f"{Site(source)}: pass an instance of it, not the class")
        methods = methods_of(source)
        for site, method in methods:
            check_attached(method, site, (Tool, *companions), "a tool")
        tools = [(tool, method, site) for site, method in methods if (tool := only(method, Tool))]
        if not tools:
            raise BindingError(
                f"{Site(source)}: has no @Tool; pass a tool, or an instance with some"
            )
        yield from (tool.function(method, site) for tool, method, site in tools)
