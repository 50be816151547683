"""Memory and retrieval. Import them from `annotated_agents.roles`."""

from annotated_agents.roles.knowledge.knowledge import Knowledge
from annotated_agents.roles.knowledge.memory_spec import MemorySpec

__all__ = ["Knowledge", "MemorySpec"]
