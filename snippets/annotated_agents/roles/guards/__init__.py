"""Guards, resilience, observability and governance. Import them from `annotated_agents.roles`."""

from annotated_agents.roles.guards.did import DIDSpec
from annotated_agents.roles.guards.group import GroupMember

__all__ = ["DIDSpec", "GroupMember"]
