"""One source, once it has been read."""

import os
import threading
from collections.abc import Callable, Collection
from contextlib import suppress

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import LimitError
from annotated_agents.pipeline.mask import Mask
from annotated_agents.retrieval.corpus import Corpus
from annotated_agents.retrieval.graph import GraphStore, LinkGraph, SearchableGraph
from annotated_agents.retrieval.indexes import VectorIndex, fused
from annotated_agents.retrieval.loaders import Source, load_sqlite
from annotated_agents.retrieval.model_tasks import take_notes
from annotated_agents.retrieval.passages import Document, Passage, packed
from annotated_agents.retrieval.providers import Providers
from annotated_agents.retrieval.strategies import Finder, Strategy
from annotated_agents.roles.binding.models import AgentModels
from annotated_agents.roles.knowledge.knowledge import Knowledge, KnowledgeType, KnowledgeUse
from annotated_agents.roles.knowledge.search import Search, Searcher

MAX_DIRECT = 200_000
MAX_PARTS = 100
_PART = 8000


class LoadedSource:
    """Gives passages for a query. If it could not be read, `fault` says why, and it gives none."""

    def __init__(
        self, spec: Knowledge, site: Site, providers: Providers, models: AgentModels
    ) -> None:
        self.spec, self.site = spec, site
        self.skipped: list[str] = []
        self._corpus = Corpus(spec.name)
        self._graph: GraphStore | None = None
        self._searchable: SearchableGraph | None = None
        self._read: list[Document] = []
        self._lock = threading.RLock()
        self._finder: Finder | None = None
        self._find: Callable[[str], list[Passage]] = self._everything
        self._search = search = spec.search or Search()
        if spec.use == KnowledgeUse.SEARCH:
            needs = spec.needs(providers, lambda: models.of(site))
            self._parts = search.resolve(spec.strategy, needs, site)
            self._find = Searcher(search, spec.name, self._parts, self._ranked)
        elif spec.use == KnowledgeUse.SEQUENTIAL:
            self._llm, self._find = models.require(spec, site, "use"), self._notes
        self.fault = self._load(providers)
        if excess := self._excess(list(self._corpus.documents.values())):
            raise site.error(spec, excess, "use")
        try:
            if spec.use == KnowledgeUse.SEARCH:
                self._indexed()
        except Exception as error:
            raise site.error(spec, f"`{spec.name}` cannot be indexed: {error!r}") from error

    def find(self, query: str) -> list[Passage]:
        """Return the passages for a query."""
        if self.spec.use != KnowledgeUse.SEARCH:
            self._refresh()
        return self._find(query)

    def add(self, document: Document) -> None:
        """Add a document at run time."""
        with self._lock:
            if excess := self._excess([*self._corpus.documents.values(), document]):
                raise LimitError(f"@Knowledge.use {excess}")
            self._corpus.add([document])
            if isinstance(self._graph, LinkGraph):
                self._graph = None

    def _load(self, providers: Providers) -> str:
        spec = self.spec
        source = Source(os.fspath(spec.location), spec.query, self.skipped)
        try:
            open_graph = spec.graph(providers)
        except LookupError as error:
            raise self.site.error(spec, f"cannot be opened: {error}", "location") from None
        is_live = open_graph is not None and spec.type == KnowledgeType.GRAPH
        with suppress(LookupError):  # A missing loader is reported below.
            if spec.loader(providers) is load_sqlite and not spec.query.strip():
                raise self.site.error(
                    spec, "is required, to say which rows the model may see", "query"
                )
        try:
            graph = open_graph(source) if open_graph else None
            if is_live and isinstance(graph, SearchableGraph):
                self._searchable = graph
            else:
                self._graph = graph
                self._refresh()
            if not is_live:
                self._corpus.add(list(spec.loader(providers)(source)))
        except Exception as error:
            return Mask().error(error)
        if self._searchable and (spec.use, spec.strategy) != (KnowledgeUse.SEARCH, Strategy.GRAPH):
            raise self.site.error(
                spec, "does its own searching, so it takes no `use` or `strategy`"
            )
        is_empty = not (self._corpus.passages or is_live or spec.type == KnowledgeType.MEMORY)
        return "; ".join(["it has no text", *self.skipped[:3]]) if is_empty else ""

    def _refresh(self) -> None:
        """Read a graph store of the user's again, and index it again if it has changed."""
        is_store = self._graph is not None and not isinstance(self._graph, LinkGraph)
        if self._graph and is_store and self.spec.type == KnowledgeType.GRAPH:
            documents = list(self._graph.documents())
            with self._lock:
                if documents != self._read:
                    self._read, self._corpus, self._finder = documents, Corpus(self.spec.name), None
                    self._corpus.add(documents)

    def _indexed(self) -> Finder:
        with self._lock:
            if self._finder is None:
                embed, search = self._parts.get("strategy"), self._search
                self._finder = Finder(
                    self._corpus,
                    self.spec.strategy,
                    search.half_life_days,
                    vectors=VectorIndex(embed, search.min_similarity) if embed else None,
                    graph=self._links,
                    navigator=self._parts.get("navigator_model"),
                )
            self._corpus.catch_up(self._finder.indexes())
            return self._finder

    def _ranked(self, queries: Collection[str], count: int) -> list[Passage]:
        if graph := self._searchable:
            documents = fused(list(graph.search(each, count)) for each in queries)[:count]
            return [Passage(self.spec.name, each.source, each.text) for each in documents]
        self._refresh()
        finder = self._indexed()
        return finder.passages(fused(finder.rank(each, count) for each in queries)[:count])

    def _excess(self, documents: list[Document]) -> str:
        if (
            self.spec.use == KnowledgeUse.DIRECT
            and sum(len(each.text) for each in documents) > MAX_DIRECT
        ):
            return (
                f"is DIRECT, and `{self.spec.name}` has over {MAX_DIRECT:,} characters; use SEARCH"
            )
        if self.spec.use == KnowledgeUse.SEQUENTIAL and len(_parts(documents)) > MAX_PARTS:
            return f"is SEQUENTIAL, and `{self.spec.name}` has over {MAX_PARTS} parts; use SEARCH"
        return ""

    def _links(self) -> GraphStore:
        with self._lock:
            self._graph = self._graph or LinkGraph(self._corpus.documents.values())
            return self._graph

    def _everything(self, _query: str) -> list[Passage]:
        documents = list(self._corpus.documents.values())
        return [Passage(self.spec.name, each.source, each.text.strip()) for each in documents]

    def _notes(self, query: str) -> list[Passage]:
        notes: list[Passage] = []
        for source, text in _parts(list(self._corpus.documents.values())):
            if noted := take_notes(self._llm, query, text, [each.text for each in notes]):
                notes.append(Passage(self.spec.name, source, noted))
        return notes


def _parts(documents: list[Document]) -> list[tuple[str, str]]:
    return [(each.source, part) for each in documents for part in packed(each.text, _PART)]
