"""`@Tool`: a plain function or method that the model may call."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeVar

from annotated_agents.core.annotation import (
    Decorator,
    Site,
    annotated_methods,
    check_attached,
    only,
)
from annotated_agents.core.errors import BindingError
from annotated_agents.core.hints import signature_of
from annotated_agents.pipeline.action import Action, ToolSettings
from annotated_agents.pipeline.call import Call
from annotated_agents.pipeline.parameters import Parameters, ToolParam, refuse_markers
from annotated_agents.tools.example import ToolExample

_AVAILABILITY = "__tool_availability__"
_Method = TypeVar("_Method")


@dataclass(frozen=True, kw_only=True)
class Tool(Decorator):
    """Offers a function, or a method of a plain object, to the model."""

    name: str = ""
    """The name that the model calls it by; by default the function's own."""
    description: str = ""
    """Tells the model what the tool is for; by default the docstring."""
    requires_confirmation: bool = False
    """Runs the tool only if `confirm` agrees."""
    keywords: Sequence[str] = ()
    """Words that are shown to the model. One that is in `confirm_keywords` needs confirmation."""
    examples: Sequence[ToolExample] = ()
    """Sample calls, for the model."""
    timeout_ms: int = 0
    """The time allowed for validating and running a call; 0 defers to `tool_timeout_ms`."""

    def declare(self, method: Callable[..., Any], site: Site) -> Action:
        """Return the tool's pipeline, with no stage yet but the validation of its arguments."""
        signature = signature_of(method, site)
        refuse_markers(signature, site, (ToolParam,))
        parameters = Parameters(signature.parameters.values(), site)
        lines = [
            self.description or inspect.getdoc(method),
            f"Keywords: {', '.join(self.keywords)}" if self.keywords else "",
            *(example.line(parameters, site) for example in self.examples),
        ]
        keywords = frozenset(map(str.casefold, self.keywords))
        return Action(
            self.name or method.__name__,
            site,
            method,
            signature,
            parameters,
            "\n".join(filter(None, lines)),
            tool=ToolSettings(self.timeout_ms, self.requires_confirmation, keywords),
        )


def offered_when(is_available: Callable[[Any], bool]) -> Callable[[_Method], _Method]:
    """Mark a built-in tool that is offered only while a function of its object is true."""

    def mark(method: _Method) -> _Method:
        setattr(method, _AVAILABILITY, is_available)
        return method

    return mark


def methods_of(source: Any) -> list[tuple[Site, Callable[..., Any]]]:
    """Return the annotated methods of what was passed as a tool, or the function itself."""
    if not inspect.isroutine(source):
        return list(annotated_methods(source))
    owner = getattr(source, "__self__", None)
    return [(Site(source) if owner is None else Site(owner, source.__name__), source)]


def class_of(site: Site) -> type:
    """Return the class whose annotations cover the method at a site."""
    return site.owner if inspect.isclass(site.owner) else type(site.owner)


def instantiated(source: Any) -> Any:
    """Return the object that has the tools, which for a `BuiltInTool` must first be created."""
    return source.value() if isinstance(source, Enum) else source


def tools_of(
    sources: Iterable[Any], on_tools: tuple[type, ...] = (), on_other_methods: tuple[type, ...] = ()
) -> Iterator[Action]:
    """Yield the tools of functions, objects and built-in kits.

    Args:
        sources: What the user passed as `tools`.
        on_tools: The annotations that the caller will apply to a tool, or to a class of tools.
        on_other_methods: The annotations that the caller will look for on any method.
    """
    for source in map(instantiated, sources):
        if inspect.isclass(source):
            raise BindingError(f"{Site(source)}: pass an instance of it, not the class")
        methods = methods_of(source)
        tools = [(tool, method, site) for site, method in methods if (tool := only(method, Tool))]
        if not tools:
            raise BindingError(
                f"{Site(source)}: has no @Tool; pass a tool, or an instance with some"
            )
        for site, method in methods:
            check_attached(class_of(site), Site(site.owner), on_tools, "a class of tools")
            if only(method, Tool):
                check_attached(method, site, (Tool, *on_tools, *on_other_methods), "a tool")
            else:
                check_attached(method, site, on_other_methods, "a method that is not a tool")
        for tool, method, site in tools:
            action = tool.declare(method, site)
            if is_available := getattr(method, _AVAILABILITY, None):
                action.gates.append(_gate(is_available, site.owner))
            yield action


def _gate(is_available: Callable[[Any], bool], owner: Any) -> Callable[[Call], bool]:
    return lambda _call: is_available(owner)
