"""`@Agent` and `@Prompt`: a function, a method or a prompt as one step of a workflow."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from annotated_agents.core.annotation import (
    Decorator,
    Site,
)
from annotated_agents.core.values import as_text
from annotated_agents.workflows.scope import TypedKey


@dataclass(frozen=True)
class Agent(Decorator):
    """Marks a function or method that reads its arguments from the scope, and writes its result."""

    value: str = ""
    """A positional way to give `description`."""
    _: KW_ONLY
    name: str = ""
    """The agent's name, for supervisors and error handlers; by default the function's name."""
    description: str = ""
    """Tells a supervisor what the agent is for; by default `value`, or else the docstring."""
    output_key: str = ""
    """The key of the scope under which the result is stored. Returning None deletes the key."""
    typed_output_key: type[TypedKey[Any]] | None = None
    """A typed key to use in place of `output_key`. The result is converted to its type."""
    async_: bool = False
    """Runs the agent in the background. Reading its key, or ending the run, waits for it."""
    optional: bool = False
    """Skips the agent if one of its arguments is missing."""
    compensate_on_error: bool = False
    """Undoes the agent's tool calls if a tool or the workflow fails."""
    summarized_context: Sequence[str] = ()
    """The names of agents whose work so far is summarised at the start of the prompt."""


@dataclass(frozen=True)
class Prompt(Decorator):
    """Has the workflow's model and tools do an agent's work. The function's body does not run."""

    template: str
    """The user's message, with `{name}` for each argument."""
    _: KW_ONLY
    system: str = ""
    """The system prompt, which may also use `{name}`."""

    def check_names(self, known: Sequence[str], site: Site) -> None:
        """Raise unless each placeholder is a parameter."""
        for member in ("template", "system"):
            try:
                parts = list(string.Formatter().parse(getattr(self, member)))
            except ValueError as error:
                raise site.error(self, f"is not a template: {error}", member) from None
            for _, name, style, conversion in parts:
                if name is not None:
                    site.require_known(self, member, name, known, "a parameter")
                if style or conversion:
                    raise site.error(self, f"takes a bare `{{{name}}}`, with no format", member)

    def filled(self, arguments: Mapping[str, Any]) -> tuple[str, str]:
        """Return the user's message and the system prompt."""
        texts = {name: as_text(value) for name, value in arguments.items()}
        return self.template.format_map(texts), self.system.format_map(texts)
