"""Look up, by name, the parts that an application or a plug-in supplies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.metadata import entry_points
from typing import Any

from annotated_agents.core.annotation import suggestion
from annotated_agents.core.errors import BindingError
from annotated_agents.models.messages import Model
from annotated_agents.retrieval import model_tasks
from annotated_agents.retrieval.graph import GraphStore, SearchableGraph
from annotated_agents.retrieval.indexes import Embedder, Index, KeywordIndex, VectorIndex
from annotated_agents.retrieval.loaders import Loader, Source, load_files, load_sqlite, load_url
from annotated_agents.retrieval.minilm import MiniLM

MIN_SIMILARITY = 0.25
_BY_MODEL: dict[str, Callable[..., Any]] = {
    "rerankers": model_tasks.rerank,
    "expanders": model_tasks.expand,
    "navigators": model_tasks.navigate,
}


@dataclass(frozen=True, kw_only=True)
class Providers:
    """The parts of search and memory that an application supplies.

    A name is looked for here, then among the built-in providers, then among the entry points.
    """

    embedder: Embedder | None = None
    """Turns texts into vectors; by default `MiniLM`."""
    graph: Callable[[Source], GraphStore | SearchableGraph] | None = None
    """Opens a graph; by default a Cypher database, or the links between a source's documents."""
    loaders: Mapping[str, Loader] = field(default_factory=dict)
    """Functions that read a source, by `file`, `url`, or the scheme of a database's location."""
    rerankers: Mapping[str, Callable[[str, Sequence[str]], Sequence[float]]] = field(
        default_factory=dict
    )
    """Functions that score texts for a query, by name."""
    expanders: Mapping[str, Callable[[str], Sequence[str]]] = field(default_factory=dict)
    """Functions that rephrase a query, by name."""
    navigators: Mapping[str, Callable[[str, Sequence[str]], Sequence[int]]] = field(
        default_factory=dict
    )
    """Functions that pick the positions in a table of contents to open for a query, by name."""
    indexes: Mapping[str, Callable[[], Index]] = field(default_factory=dict)
    """Functions that create an empty index for `VectorMemory`, by name."""

    def find(self, kind: str, name: str, llm: Callable[[], Model | None] = lambda: None) -> Any:
        """Return a provider of one of the kinds above, or raise `LookupError` with the reason."""
        if name in (given := getattr(self, kind)):
            return given[name]
        built_in: dict[str, Any] = {}
        if kind == "loaders":
            built_in = {"file": load_files, "url": load_url, "sqlite": load_sqlite}
        elif kind == "indexes":
            vectors = (
                partial(VectorIndex, self.embed(), MIN_SIMILARITY) if name == "embeddings" else None
            )
            built_in = {"inmemory": KeywordIndex, "embeddings": vectors}
        elif name == "llm":
            if (model := llm()) is None:
                raise LookupError("`llm` needs a model; give the agent or the role one")
            return partial(_BY_MODEL[kind], model)
        if name in built_in:
            return built_in[name]
        installed = entry_points(group=f"annotated_agents.{kind}")
        if name not in installed.names:
            known = [*given, *(built_in or ["llm"]), *sorted(installed.names)]
            raise LookupError(f"`{name}` is not among the {kind}{suggestion(name, known)}")
        try:
            return installed[name].load()
        except Exception as error:
            raise LookupError(f"`{name}` cannot be loaded: {error!r}") from error

    def embed(self) -> Embedder:
        """Return the embedder, or raise `LookupError` with the reason."""
        try:
            return self.embedder or self._default_embedder
        except BindingError as error:
            raise LookupError(str(error)) from None

    @cached_property
    def _default_embedder(self) -> Embedder:
        return MiniLM()
