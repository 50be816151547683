"""`@RoleSpec`: who the agent is when it plays a role."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotated_agents.core.annotation import Site
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.knowledge.base import Sources
from annotated_agents.roles.knowledge.knowledge import Knowledge
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.roles.memory.memory import MemorySpec


@dataclass(frozen=True, kw_only=True)
class RoleSpec(RoleAnnotation):
    """Introduces a role to the model."""

    places = Place.ROLE

    name: str = ""
    """What the system prompt calls the role; by default the name of its class."""
    description: str = ""
    """What the role does, for the system prompt."""
    goals: Sequence[str] = ()
    """The role's aims, for the system prompt. For a goal that the agent plans for, use `Goal`."""
    domains: Sequence[str] = ()
    """The subjects that the role knows about, for the system prompt."""
    llm: LLMSpec | None = None
    """The model for the role's own actions, and for chat if the agent has none."""
    memory: MemorySpec | None = None
    """What the agent remembers, unless the agent has a memory setting of its own."""
    knowledge: Sequence[Knowledge] = ()
    """The knowledge sources for chat and for this role's actions."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Add the role to the system prompt, and bind the nested annotations."""
        lines = [
            f"You act in the role of {self.name or site}.",
            self.description,
            *(f"Goal: {goal}" for goal in self.goals),
            f"Domains: {', '.join(self.domains)}" if self.domains else "",
        ]
        parts.prompt.paragraphs.append((site.owner, "\n".join(filter(None, lines))))
        if self.name:
            parts.models.name_role(site.owner, self.name)
        parts.models.declare(self.llm, site)
        if self.memory:
            self.memory.apply(parts[Conversations], site)
        parts[Sources].declare(self.knowledge, site)
