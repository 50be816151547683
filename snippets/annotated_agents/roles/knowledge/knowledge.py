"""`Knowledge`: a source that an agent draws on."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.models.messages import Model
from annotated_agents.retrieval.providers import Providers
from annotated_agents.retrieval.strategies import Strategy
from annotated_agents.roles.knowledge.search import Search


class KnowledgeType(StrEnum):
    """Where a source's documents come from."""

    FILE = auto()
    URL = auto()
    DATABASE = auto()
    MEMORY = auto()
    GRAPH = auto()


class KnowledgeUse(StrEnum):
    """How a source reaches the model."""

    SEARCH = auto()
    DIRECT = auto()
    SEQUENTIAL = auto()


@dataclass(frozen=True, kw_only=True)
class Knowledge(Annotation):
    """Declares a source. It is read and indexed when the agent is built."""

    name: str = "knowledge"
    """What actions call it, and what the model is told."""
    type: KnowledgeType = KnowledgeType.FILE
    """Where its documents come from."""
    location: str | os.PathLike[str] = ""
    """A file or folder, a URL, or a database."""
    query: str = ""
    """The rows of a database to read; by default those of every table."""
    use: KnowledgeUse = KnowledgeUse.SEARCH
    """Whether the model gets the best passages, all of them, or its own notes from reading them."""
    search: Search | None = None
    """Tunes the search."""
    enabled: bool = True
    """If not, it is neither read nor used."""

    def check(self, site: Site) -> None:
        """Also refuse a member that this kind of source would ignore."""
        super().check(site)
        is_memory = self.type == KnowledgeType.MEMORY
        if self.location and is_memory:
            raise site.error(self, "does nothing for a MEMORY source", "location")
        if not self.location and not is_memory:
            raise site.error(self, f"is required for a {self.type.upper()} source", "location")
        if self.query and self.type != KnowledgeType.DATABASE:
            raise site.error(self, "does nothing but for a DATABASE source", "query")
        if self.search and self.use != KnowledgeUse.SEARCH:
            raise site.error(self, f"does nothing for {self.use.upper()} use", "search")

    @property
    def strategy(self) -> Strategy:
        """The strategy that applies."""
        usual = Strategy.GRAPH if self.type == KnowledgeType.GRAPH else Strategy.KEYWORD
        return (self.search and self.search.strategy) or usual

    def loader(self, providers: Providers) -> Any:
        """Return what reads the source, or raise `LookupError` with the reason."""
        if self.type == KnowledgeType.MEMORY:
            return lambda _source: ()
        name = "file" if self.type == KnowledgeType.GRAPH else str(self.type)
        if self.type == KnowledgeType.DATABASE:
            scheme, has_scheme, _ = os.fspath(self.location).partition("://")
            name = scheme.lower() if has_scheme else "sqlite"
        return providers.find("loaders", name)

    def needs(
        self, providers: Providers, llm: Callable[[], Model | None]
    ) -> dict[str, Callable[[], Any]]:
        """Return, by member of `Search`, a look-up of each provider that a search will call."""
        if self.use != KnowledgeUse.SEARCH:
            return {}
        return (self.search or Search()).needs(self.strategy, providers, llm)
