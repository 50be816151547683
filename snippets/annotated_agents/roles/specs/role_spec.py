"""`@RoleSpec`: who the agent is when it plays a role."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotated_agents.core.annotation import Site
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.roles.knowledge.base import Sources
from annotated_agents.roles.knowledge.knowledge import Knowledge
from annotated_agents.roles.memory.memory import MemorySpec
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation


class Role:
    """The base of a class whose `@ActionSpec` methods an agent can perform."""


@dataclass(frozen=True, kw_only=True)
class RoleSpec(RoleAnnotation):
    """Introduces a role to the model."""

    places = Place.ROLE

    name: str = ""
    """What the system prompt calls the role; by default the name of its class."""
    description: str = ""
    """What the role does, for the system prompt."""
    goals: Sequence[str] = ()
    """What it aims at, for the system prompt. For a goal that is pursued, see `Goal`."""
    domains: Sequence[str] = ()
    """What it knows about, for the system prompt."""
    llm: LLMSpec | None = None
    """The model for the role's own actions, and for chat if the agent has none."""
    memory: MemorySpec | None = None
    """What the agent remembers, unless the agent itself says."""
    knowledge: Sequence[Knowledge] = ()
    """Sources for chat and for this role's actions."""

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Add the role to the system prompt, and bind the nested annotations."""
        lines = [
            f"You act in the role of {self.name or site}.",
            self.description,
            *(f"Goal: {goal}" for goal in self.goals),
            f"Domains: {', '.join(self.domains)}" if self.domains else "",
        ]
        assembly.prompt.append((site.owner, "\n".join(filter(None, lines))))
        assembly.models.declare(self.llm, site)
        if self.memory:
            self.memory.apply(assembly, site)
        Sources.of(assembly).declare(self.knowledge, site)
