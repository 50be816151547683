"""`MemorySpec`, `@Memory` and `@VectorMemory`."""

import os
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.retrieval.providers import Providers
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.roles.memory.stores import SQLiteStore
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation

_WINDOW = 20
_ON_A_ROLE = "changes nothing on a role; put it on the agent, or use RoleSpec.memory"


@dataclass(frozen=True, kw_only=True)
class VectorMemory(RoleAnnotation):
    """Brings back exchanges that have left the window. It stands on an agent, or in `vector`."""

    places = Place.AGENT | Place.ROLE
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"top_k": (1, 1000)}

    provider: str = "inmemory"
    """The index: `inmemory` matches words, `embeddings` meaning; `Providers` adds more."""
    top_k: int = 3
    """The most exchanges to bring back."""

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Add recall to whichever memory the agent comes to have."""
        if site.owner is not assembly.agent:
            site.warn(self, _ON_A_ROLE)
        elif not Conversations.of(assembly).is_by_keyword:
            assembly.finishers.append(lambda: self.apply(assembly, site))

    def apply(self, assembly: Assembly, site: Site) -> None:
        """Look the provider up."""
        conversations = Conversations.of(assembly)
        if conversations.new_index:
            raise site.error(self, "is given twice")
        try:
            conversations.new_index = assembly.provide(Providers).find("indexes", self.provider)
        except LookupError as error:
            raise site.error(self, f"cannot be served: {error}", "provider") from None
        conversations.top_k = self.top_k
        if conversations.window is None:
            conversations.window = _WINDOW


@dataclass(frozen=True, kw_only=True)
class _Settings(Annotation):
    window: int = _WINDOW
    """The most recent messages to send, in whole exchanges."""
    path: str | os.PathLike[str] = ""
    """A SQLite file, so that memory outlives the process."""
    vector: VectorMemory | None = None
    """Recalls older exchanges by search."""

    def apply(self, assembly: Assembly, site: Site) -> None:
        """Configure the agent's memory, unless something that comes before this one has."""
        conversations, agent = Conversations.of(assembly), assembly.agent
        if (first := conversations.declared_at) is not None:
            if conversations.is_by_keyword or (first.owner is agent and site.owner is not agent):
                return
            raise site.error(self, f"clashes with the memory that {first} declares")
        conversations.declared_at, conversations.window = site, self.window
        try:
            if self.path:
                conversations.store = SQLiteStore(Path(self.path), assembly.name)
        except (OSError, ValueError, sqlite3.Error) as error:
            raise site.error(self, f"{self.path} cannot be used: {error}", "path") from None
        if self.vector:
            self.vector.apply(assembly, site)


@dataclass(frozen=True, kw_only=True)
class MemorySpec(_Settings):
    """What an agent remembers. It goes in `memory`: the keyword's, the agent's or a role's."""


@dataclass(frozen=True, kw_only=True)
class Memory(_Settings, RoleAnnotation):
    """What an agent remembers, as a decorator of its class."""

    places = Place.AGENT | Place.ROLE

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Configure the agent's memory."""
        if site.owner is assembly.agent:
            self.apply(assembly, site)
        else:
            site.warn(self, _ON_A_ROLE)
