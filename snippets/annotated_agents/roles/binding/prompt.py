"""The system prompt, which annotations add paragraphs to."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from annotated_agents.roles.binding.annotation import Role


@dataclass
class SystemPrompt:
    """The fixed paragraphs of an agent's prompt, and those that are written for each question."""

    paragraphs: list[tuple[object, str]] = field(default_factory=list)
    """Each paragraph, with the role or agent that it is about."""
    writers: list[Callable[[str], Awaitable[str]]] = field(default_factory=list)
    """Each returns a further paragraph for a question, or empty text."""

    def text(self, role: object = None) -> str:
        """Return the fixed paragraphs. Given a role, leave out those about other roles."""
        return "\n\n".join(
            text
            for about, text in self.paragraphs
            if text and (role is None or about is role or not isinstance(about, Role))
        )

    async def for_question(self, question: str) -> str:
        """Return the whole prompt for a question."""
        written = [await write(question) for write in self.writers]
        return "\n\n".join(filter(None, (self.text(), *written)))
