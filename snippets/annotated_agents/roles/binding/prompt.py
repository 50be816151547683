"""The system prompt, which annotations add paragraphs to."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from annotated_agents.core.annotation import Site
from annotated_agents.guards.security import Security, objection
from annotated_agents.pipeline.origin import origins
from annotated_agents.roles.binding.role import Role


@dataclass
class SystemPrompt:
    """The fixed paragraphs of an agent's prompt, and those that are written for each question."""

    paragraphs: list[tuple[object, str]] = field(default_factory=list)
    """Each paragraph, with the role or agent that it is about."""
    writers: list[Callable[[str], Awaitable[str]]] = field(default_factory=list)
    """Each returns a further paragraph for a question, or empty text."""
    _gates: dict[int, list[Security]] = field(default_factory=dict)

    def add_role(self, role: Role) -> None:
        """Note who may see what the prompt says of a role."""
        self._gates[id(role)] = Site(role).annotations(Security)

    def may_show(self, about: object) -> bool:
        """Return whether the current caller passes the `@Security` on a role's class."""
        return not any(objection(each, origins.get()) for each in self._gates.get(id(about), ()))

    def text(self, role: object = None) -> str:
        """Return the fixed paragraphs. Given a role, leave out those about other roles."""
        return "\n\n".join(
            text
            for about, text in self.paragraphs
            if text and (role is None or about is role or not isinstance(about, Role))
        )

    def summary(self) -> str:
        """Return what the agent's own paragraphs, and no role's, say of it."""
        return self.text(self).partition("\n\n")[0]

    async def for_question(self, question: str) -> str:
        """Return the whole prompt for a question, without the roles that the caller may not use."""
        fixed = [text for about, text in self.paragraphs if self.may_show(about)]
        written = [await write(question) for write in self.writers]
        return "\n\n".join(filter(None, (*fixed, *written)))
