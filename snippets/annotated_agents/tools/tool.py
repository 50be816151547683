"""`@Tool`: a plain function or method that the model may call."""

import inspect
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any, TypeVar, cast

from annotated_agents.core.annotation import (
    Site,
    annotated_methods,
    check_attached,
)
from annotated_agents.core.errors import BindingError
from annotated_agents.core.hints import alternatives, signature_of
from annotated_agents.guards.approval import require_confirmation
from annotated_agents.guards.idempotent import outdate_on_other_calls
from annotated_agents.pipeline.action import Action, ToolSettings
from annotated_agents.pipeline.annotation import ActionAnnotation, Place, bind_annotations
from annotated_agents.pipeline.direct_calls import wrapped
from annotated_agents.pipeline.origin import Caller
from annotated_agents.pipeline.parameters import Parameters, ToolParam, refuse_markers
from annotated_agents.tools.example import ToolExample

_AVAILABILITY = "__tool_availability__"
_Method = TypeVar("_Method")


@dataclass(frozen=True, kw_only=True)
class Tool(ActionAnnotation):
    """Offers a function, or a method of a plain object, to the model."""

    places = Place.TOOL
    declares_action = True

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

    @property
    def is_guard(self) -> bool:
        """A tool that needs confirmation is guarded."""
        return self.requires_confirmation

    def __call__(self, target: _Method) -> _Method:
        """Attach this annotation. Keywords may make the tool need confirmation, so they wrap it."""
        marked = super().__call__(target)
        return cast(_Method, wrapped(marked)) if self.keywords else marked

    def declare(self, method: Callable[..., Any], site: Site) -> Action:
        """Return the tool's pipeline, with no stage yet but the validation of its arguments."""
        signature = signature_of(method, site)
        refuse_markers(signature, site, (ToolParam,))
        every = signature.parameters.values()
        supplied = {each.name: Caller for each in every if Caller in alternatives(each.annotation)}
        own = [each for each in every if each.name not in supplied]
        parameters = Parameters(own, site)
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
            signature.replace(parameters=own),
            parameters,
            "\n".join(filter(None, lines)),
            tool=ToolSettings(self.timeout_ms, self.requires_confirmation, keywords),
            supplied=supplied,
        )


def offered_when(is_available: Callable[[Any], bool], needs: str) -> Callable[[_Method], _Method]:
    """Mark a built-in tool that is offered only while a function of its object is true.

    Args:
        is_available: The function.
        needs: What the tool lacks otherwise, in words. `{0}` stands for its object.
    """

    def mark(method: _Method) -> _Method:
        setattr(method, _AVAILABILITY, lambda kit: "" if is_available(kit) else needs.format(kit))
        return method

    return mark


def instantiated(source: Any) -> Any:
    """Return the object that has the tools, which for a `BuiltInTool` must first be created."""
    return source.value() if isinstance(source, Enum) else source


def tools_of(
    sources: Iterable[Any],
    confirm_keywords: Collection[str] = (),
    on_other_methods: tuple[type, ...] = (),
) -> list[Action]:
    """Return the tools of functions, objects and built-in kits, with their guards applied.

    Args:
        sources: What the user passed as `tools`.
        confirm_keywords: A tool that has one of these keywords needs confirmation.
        on_other_methods: The annotations that the caller will look for on any method.
    """
    tools = [each for source in sources for each in _declared(source, on_other_methods)]
    for tool in tools:
        assert tool.tool is not None
        bind_annotations(tool)
        is_sensitive = not tool.tool.keywords.isdisjoint(map(str.casefold, confirm_keywords))
        if tool.tool.requires_confirmation or is_sensitive:
            require_confirmation(tool)
    outdate_on_other_calls(tools)
    return tools


def _declared(source: Any, on_other_methods: tuple[type, ...]) -> list[Action]:
    if inspect.isclass(source := instantiated(source)):
        raise BindingError(f"{Site(source)}: pass an instance of it, not the class")
    methods = list(annotated_methods(source))
    if not any(site.only(Tool) for site, _ in methods):
        raise BindingError(f"{Site(source)}: has no @Tool; pass a tool, or an instance with some")
    tools = []
    for site, method in methods:
        if site.method:
            check_attached(Site(site.owner), (ActionAnnotation,), "a class of tools")
            if misplaced := Site(site.owner).only(Tool):
                raise Site(site.owner).error(misplaced, "does nothing on a class of tools")
        if (tool := site.only(Tool)) is None:
            check_attached(site, on_other_methods, "a method that is not a tool")
            continue
        check_attached(site, (ActionAnnotation, *on_other_methods), "a tool")
        for annotation in site.annotations(ActionAnnotation, with_class=True):
            if Place.TOOL not in annotation.places:
                raise site.error(annotation, "does nothing on a tool; use an action")
        action = tool.declare(method, site)
        if lacks := getattr(method, _AVAILABILITY, None):
            action.lacks = partial(lacks, site.owner)
        tools.append(action)
    if all(each.lacks() for each in tools):
        needs = "; ".join(f"`{each.name}` needs {each.lacks()}" for each in tools)
        raise BindingError(f"{Site(source)}: can offer no tool: {needs}")
    return tools
