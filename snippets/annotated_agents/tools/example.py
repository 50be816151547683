"""`ToolExample`: show the model a good call."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import ArgumentError
from annotated_agents.core.values import as_json, as_text
from annotated_agents.models.messages import parse_arguments
from annotated_agents.pipeline.parameters import Parameters


@dataclass(frozen=True, kw_only=True)
class ToolExample(Annotation):
    """Adds a sample call to the description of a tool or action."""

    input: Mapping[str, Any] | str
    """The arguments, as a mapping or as JSON. They must fit the parameters."""
    output: Any = None
    """What the sample call returns."""
    description: str = ""
    """The situation in which such a call is right."""

    def line(self, parameters: Parameters, site: Site) -> str:
        """Return the example as the model reads it."""
        arguments = parse_arguments(self.input) if isinstance(self.input, str) else self.input
        if isinstance(arguments, str):
            raise site.error(self, "must be a JSON object", "input")
        try:
            parameters.validate(arguments)
        except ArgumentError as error:
            raise site.error(self, f"has {error}", "input") from None
        label = f"Example ({self.description})" if self.description else "Example"
        result = "" if self.output is None else f" returns {as_text(self.output)}"
        return f"{label}: {as_json(arguments)}{result}"
