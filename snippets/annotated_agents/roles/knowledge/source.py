"""One source, once it has been read."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import LimitError
from annotated_agents.pipeline.mask import Mask
from annotated_agents.retrieval.corpus import Corpus
from annotated_agents.retrieval.graph import GraphStore, LinkGraph
from annotated_agents.retrieval.loaders import Source, load_sqlite
from annotated_agents.retrieval.model_tasks import take_notes
from annotated_agents.retrieval.passages import Document, Passage, packed
from annotated_agents.retrieval.providers import Providers
from annotated_agents.retrieval.strategies import Strategy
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
        self._lock = threading.Lock()
        self._searcher: Searcher | None = None
        self.find: Callable[[str], list[Passage]] = self._everything
        if spec.use == KnowledgeUse.SEARCH:
            search = spec.search or Search()
            parts = search.resolve(
                spec.strategy, spec.needs(providers, lambda: models.of(site)), site
            )
            self.find = self._searcher = Searcher(
                search, spec.strategy, self._corpus, parts, self._links
            )
        elif spec.use == KnowledgeUse.SEQUENTIAL:
            self._llm, self.find = models.require(spec, site, "use"), self._notes
        with suppress(LookupError):  # A missing loader is reported below.
            if spec.loader(providers) is load_sqlite and not spec.query.strip():
                raise site.error(spec, "is required, to say which rows the model may see", "query")
        self.fault = self._load(providers)
        if excess := self._excess(list(self._corpus.documents.values())):
            raise site.error(spec, excess, "use")
        try:
            if self._searcher:
                self._searcher.index()
        except Exception as error:
            raise site.error(spec, f"`{spec.name}` cannot be indexed: {error!r}") from error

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
        is_graph = spec.type == KnowledgeType.GRAPH
        try:
            if providers.graph and (is_graph or spec.strategy == Strategy.GRAPH):
                self._graph = providers.graph(source)
            read = (
                self._graph.documents()
                if self._graph and is_graph
                else spec.loader(providers)(source)
            )
            self._corpus.add(list(read))
        except Exception as error:
            return Mask().error(error)
        is_empty = not self._corpus.passages and spec.type != KnowledgeType.MEMORY
        return "; ".join(["it has no text", *self.skipped[:3]]) if is_empty else ""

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
