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
    """A short way to give `description`."""
    _: KW_ONLY
    name: str = ""
    """What supervisors, error handlers and other agents call it; by default the function's name."""
    description: str = ""
    """Tells a supervisor what it is for. It beats `value`, which beats the docstring."""
    output_key: str = ""
    """Where its result is stored. Returning None deletes the key."""
    typed_output_key: type[TypedKey[Any]] | None = None
    """Or else a typed key, which checks the result."""
    async_: bool = False
    """Runs in the background. Reading its key waits, and so does the end of the run."""
    optional: bool = False
    """Is skipped if an argument is missing."""
    compensate_on_error: bool = False
    """Has its tool calls undone if a tool or the workflow fails."""
    summarized_context: Sequence[str] = ()
    """Agents whose work so far is summarised ahead of its prompt."""


@dataclass(frozen=True)
class Prompt(Decorator):
    """Has the workflow's model, with its tools, answer for an agent. The body does not run."""

    template: str
    """The user's message, with `{name}` for each argument."""
    _: KW_ONLY
    system: str = ""
    """The system prompt, in the same form."""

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
