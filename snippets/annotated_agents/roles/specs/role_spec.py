"""`@RoleSpec`: who the agent is when it plays a role."""

from dataclasses import dataclass

from annotated_agents.core.annotation import Site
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

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Add the role to the system prompt."""
        lines = [f"You act in the role of {self.name or site}.", self.description]
        assembly.prompt.append("\n".join(filter(None, lines)))
