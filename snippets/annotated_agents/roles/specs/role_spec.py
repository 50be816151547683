"""`@RoleSpec`: who the agent is when it plays a role."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotated_agents.core.annotation import Site
from annotated_agents.roles.knowledge import Knowledge, MemorySpec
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
    memory: MemorySpec | None = None
    """What the agent remembers, unless the agent itself says."""
    knowledge: Sequence[Knowledge] = ()
    """Sources that this role can draw on."""

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Add the role to the system prompt."""
        lines = [f"You act in the role of {self.name or site}.", self.description]
        assembly.prompt.append("\n".join(filter(None, lines)))
        for nested in (self.memory, *self.knowledge):
            if nested is not None:
                nested.bind(assembly, site)
