"""`MemorySpec`, `@Memory` and `@VectorMemory`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import StoreError
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation, is_on_role
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.memory.conversations import Conversations

_WINDOW = 20
_ON_A_ROLE = "changes nothing on a role; put it on the agent, or use RoleSpec.memory"


@dataclass(frozen=True, kw_only=True)
class VectorMemory(RoleAnnotation):
    """Recalls turns that have left the window. It decorates an agent, or goes in `vector`."""

    places = Place.AGENT | Place.ROLE
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"top_k": (1, 1000)}

    provider: str = "inmemory"
    """The index to use: `inmemory` matches words and `embeddings` matches meaning."""
    top_k: int = 3
    """The most turns to bring back."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Add recall to whichever memory the agent comes to have."""
        if is_on_role(site):
            site.warn(self, _ON_A_ROLE)
        elif not parts[Conversations].is_by_keyword:
            parts.finishers.append(lambda: self.apply(parts[Conversations], site))

    def apply(self, conversations: Conversations, site: Site) -> None:
        """Look the provider up."""
        if conversations.new_index:
            raise site.error(self, "is given twice")
        try:
            conversations.new_index = conversations.providers.find("indexes", self.provider)
        except LookupError as error:
            raise site.error(self, f"cannot be served: {error}", "provider") from None
        conversations.top_k = self.top_k
        if conversations.window is None:
            conversations.window = _WINDOW


@dataclass(frozen=True, kw_only=True)
class _Settings(Annotation):
    window: int | None = None
    """The most recent messages to send, in whole turns; by default all, or 20 with `vector`."""
    path: str | os.PathLike[str] = ""
    """A SQLite file, or a `postgresql://` URL, where conversations and calls survive a restart."""
    vector: VectorMemory | None = None
    """Recalls older turns by search."""

    def apply(self, conversations: Conversations, site: Site) -> None:
        """Configure the agent's memory, unless something that comes before this one has."""
        if (first := conversations.declared_at) is not None:
            if conversations.is_by_keyword or (is_on_role(site) and not is_on_role(first)):
                return
            raise site.error(self, f"clashes with the memory that {first} declares")
        conversations.declared_at, conversations.window = site, self.window
        try:
            if self.path:
                conversations.store.database.open(self.path)
        except StoreError as error:
            raise site.error(self, str(error), "path") from None
        if self.vector:
            self.vector.apply(conversations, site)


@dataclass(frozen=True, kw_only=True)
class MemorySpec(_Settings):
    """Says what an agent remembers. It goes in `memory` of `Agent`, `AgentSpec` or `RoleSpec`."""


@dataclass(frozen=True, kw_only=True)
class Memory(_Settings, RoleAnnotation):
    """Says what an agent remembers, as a decorator of its class."""

    places = Place.AGENT | Place.ROLE

    def bind(self, site: Site, parts: Parts) -> None:
        """Configure the agent's memory."""
        if not is_on_role(site):
            self.apply(parts[Conversations], site)
        else:
            site.warn(self, _ON_A_ROLE)
