"""`Knowledge`: a source that an agent draws on."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import AgentError
from annotated_agents.models.messages import Model
from annotated_agents.retrieval.graph import CypherGraph
from annotated_agents.retrieval.loaders import Source, load_nothing
from annotated_agents.retrieval.providers import Providers
from annotated_agents.retrieval.strategies import Strategy
from annotated_agents.roles.knowledge.search import Search
from annotated_agents.store.cypher import open_cypher


class KnowledgeType(StrEnum):
    """Where a source's documents come from."""

    FILE = auto()
    """A text file, or a folder of them."""
    URL = auto()
    """One web page."""
    DATABASE = auto()
    """The rows of a database."""
    MEMORY = auto()
    """The documents that are added with `agent.knowledge.add`."""
    GRAPH = auto()
    """A graph database, or documents that link to one another."""


class KnowledgeUse(StrEnum):
    """How a source reaches the model."""

    SEARCH = auto()
    """The model gets the passages that best match the question."""
    DIRECT = auto()
    """The model gets every document whole."""
    SEQUENTIAL = auto()
    """The model first reads the source part by part, and then gets its own notes."""


@dataclass(frozen=True, kw_only=True)
class Knowledge(Annotation):
    """Declares a knowledge source, which is read and indexed when the agent is built."""

    name: str = "knowledge"
    """The name by which actions, and the model, know the source."""
    type: KnowledgeType = KnowledgeType.FILE
    """The kind of place that the documents come from."""
    location: str | os.PathLike[str] = ""
    """The path of a file, a folder or a database, or a URL."""
    query: str = ""
    """The SQL that selects a database's rows, which SQLite needs, or the Cypher for a graph."""
    use: KnowledgeUse = KnowledgeUse.SEARCH
    """Whether the model gets the best passages, all of them, or its own notes from reading them."""
    search: Search | None = None
    """The settings for searching the source."""
    enabled: bool = True
    """If this is false, the source is neither read nor used."""

    def check(self, site: Site) -> None:
        """Also refuse a member that this kind of source would ignore."""
        super().check(site)
        is_memory = self.type == KnowledgeType.MEMORY
        if self.location and is_memory:
            raise site.error(self, "does nothing for a MEMORY source", "location")
        if not self.location and not is_memory:
            raise site.error(self, f"is required for a {self.type.upper()} source", "location")
        is_graph_database = self.type == KnowledgeType.GRAPH and "://" in os.fspath(self.location)
        if self.query and self.type != KnowledgeType.DATABASE and not is_graph_database:
            raise site.error(self, "applies only to a DATABASE source or a graph database", "query")
        if self.search and self.use != KnowledgeUse.SEARCH:
            raise site.error(self, f"does nothing for {self.use.upper()} use", "search")

    @property
    def strategy(self) -> Strategy:
        """The strategy that applies."""
        usual = Strategy.GRAPH if self.type == KnowledgeType.GRAPH else Strategy.KEYWORD
        return (self.search and self.search.strategy) or usual

    def graph(self, providers: Providers) -> Callable[[Source], Any] | None:
        """Return what opens a graph other than that of links, or raise `LookupError`."""
        is_graph = self.type == KnowledgeType.GRAPH
        if providers.graph and (is_graph or self.strategy == Strategy.GRAPH):
            return providers.graph
        if not is_graph or "://" not in (location := os.fspath(self.location)):
            return None
        try:
            open_cypher(location)
        except AgentError as error:
            raise LookupError(str(error)) from None
        return CypherGraph

    def loader(self, providers: Providers) -> Any:
        """Return what reads the source, or raise `LookupError` with the reason."""
        if self.type == KnowledgeType.MEMORY:
            return load_nothing
        scheme, has_scheme, _ = os.fspath(self.location).partition("://")
        name = "file" if self.type == KnowledgeType.GRAPH else str(self.type)
        if self.type == KnowledgeType.DATABASE:
            name = scheme.lower() if has_scheme else "sqlite"
        return providers.find("loaders", name)

    def needs(
        self, providers: Providers, llm: Callable[[], Model | None]
    ) -> dict[str, Callable[[], Any]]:
        """Return, by member of `Search`, a look-up of each provider that a search will call."""
        if self.use != KnowledgeUse.SEARCH:
            return {}
        return (self.search or Search()).needs(self.strategy, providers, llm)
