"""`@Tool`: a plain function or method that the model may call."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.annotation import Decorator, Site, annotated_methods, only
from annotated_agents.core.calling import resolved
from annotated_agents.core.errors import BindingError
from annotated_agents.models.messages import ToolSpec
from annotated_agents.tools.parameters import Parameters
from annotated_agents.tools.toolbox import Function


@dataclass(frozen=True, kw_only=True)
class Tool(Decorator):
    """Offers a function, or a method of a plain object, to the model."""

    name: str = ""
    """The name that the model calls it by; by default the function's own."""
    description: str = ""
    """Tells the model what it is for; by default the docstring."""

    def function(self, target: Callable[..., Any], site: Site) -> Function:
        """Return the tool as the dispatcher holds it."""
        parameters = Parameters(target, site)
        description = self.description or inspect.getdoc(target) or ""
        return Function(
            ToolSpec(self.name or target.__name__, description, parameters.schema),
            str(site),
            lambda arguments: resolved(target(**parameters.validate(arguments))),
        )


def tools_of(source: object) -> Iterator[Function]:
    """Yield the tools of an object, or the one tool that a function is."""
    methods = [(Site(source), source)] if inspect.isroutine(source) else annotated_methods(source)
    tools = [(tool, method, site) for site, method in methods if (tool := only(method, Tool))]
    if not tools:
        raise BindingError(
            f"{Site(source)}: has no @Tool; pass a tool, or an instance that has some"
        )
    for tool, method, site in tools:
        yield tool.function(method, site)
