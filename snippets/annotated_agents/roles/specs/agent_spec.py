"""`@AgentSpec`: an agent that is declared as a class."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotated_agents.core.annotation import Site
from annotated_agents.roles.guards import DIDSpec, GroupMember
from annotated_agents.roles.knowledge import Knowledge, MemorySpec
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation


@dataclass(frozen=True, kw_only=True)
class AgentSpec(RoleAnnotation):
    """Configures a subclass of `Agent`."""

    places = Place.AGENT

    memory: MemorySpec | None = None
    """What the agent remembers."""
    knowledge: Sequence[Knowledge] = ()
    """Sources that every role can draw on."""
    did: DIDSpec | None = None
    """The agent's decentralised identifier."""
    groups: Sequence[GroupMember] = ()
    """The groups that the agent joins."""

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Bind the nested annotations."""
        for nested in (self.memory, *self.knowledge, self.did, *self.groups):
            if nested is not None:
                nested.bind(assembly, site)
