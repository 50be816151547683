"""`Search`: how a source is searched."""

import logging
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, ClassVar

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import AgentError
from annotated_agents.core.secrets import without_url_secrets
from annotated_agents.models.messages import Model
from annotated_agents.retrieval.passages import Passage
from annotated_agents.retrieval.providers import MIN_SIMILARITY, Providers
from annotated_agents.retrieval.strategies import Strategy

_log = logging.getLogger("annotated_agents")
_MAX_EXPANSIONS = 5
_RERANK_POOL = 4
_BY_MEANING = (Strategy.SEMANTIC, Strategy.HYBRID)
_ONLY_FOR = {
    "navigator_model": (Strategy.REASONING,),
    "min_similarity": _BY_MEANING,
    "half_life_days": (Strategy.RECENCY,),
}


class SearchError(AgentError):
    """A search failed while it ran."""

    is_retryable = True


class SearchFailure(StrEnum):
    """What happens when a search fails while it runs."""

    FAIL = auto()
    """`SearchError` is raised."""
    CONTINUE = auto()
    """The failure is logged, and the source gives no passages."""


@dataclass(frozen=True, kw_only=True)
class Search(Annotation):
    """Says how one source is searched. As a model's name, `llm` means the agent's or role's own."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {
        "top_k": (1, 1000),
        "min_similarity": (0, 1),
        "half_life_days": (0.001, math.inf),
    }

    strategy: Strategy | None = None
    """How passages are found; by default `KEYWORD`, or `GRAPH` for a source of that type."""
    top_k: int = 4
    """The most passages to return."""
    query_param: str = ""
    """The action's parameter that holds the query. If this is set, chat skips the source."""
    min_similarity: float = MIN_SIMILARITY
    """The least cosine similarity, for `SEMANTIC` and `HYBRID`."""
    half_life_days: float = 30
    """The age that halves a match's weight, for `RECENCY`."""
    navigator_model: str = "llm"
    """The name of the navigator that chooses what to open, for `REASONING`."""
    reranker_model: str = ""
    """The name of a reranker, which picks the best of four times `top_k` passages."""
    query_expansion_model: str = ""
    """The name of an expander, which adds up to five queries. `MULTI_QUERY` defaults to `llm`."""
    on_failure: SearchFailure = SearchFailure.FAIL
    """Whether a failure during a search is raised, or only logged."""

    def needs(
        self, strategy: Strategy, providers: Providers, llm: Callable[[], Model | None]
    ) -> dict[str, Callable[[], Any]]:
        """Return, by member, a look-up of each provider that the search will call."""
        usual_expander = "llm" if strategy == Strategy.MULTI_QUERY else ""
        navigator = self.navigator_model if strategy == Strategy.REASONING else ""
        named = {
            "navigator_model": ("navigators", navigator),
            "reranker_model": ("rerankers", self.reranker_model),
            "query_expansion_model": ("expanders", self.query_expansion_model or usual_expander),
        }

        def look_up(kind: str, name: str) -> Callable[[], Any]:
            return lambda: providers.find(kind, name, llm)

        needs = {member: look_up(kind, name) for member, (kind, name) in named.items() if name}
        return needs | ({"strategy": providers.embed} if strategy in _BY_MEANING else {})

    def resolve(
        self, strategy: Strategy, needs: Mapping[str, Callable[[], Any]], site: Site
    ) -> dict[str, Any]:
        """Return the providers. A missing one is an error now, which `on_failure` cannot hide."""
        for member, strategies in _ONLY_FOR.items():
            if strategy not in strategies and getattr(self, member) != getattr(Search, member):
                raise site.error(self, f"does nothing for the strategy {strategy.upper()}", member)
        if strategy == Strategy.REASONING and not self.navigator_model:
            raise site.error(self, "is required for REASONING", "navigator_model")
        found = {}
        for member, look_up in needs.items():
            try:
                found[member] = look_up()
            except LookupError as error:
                raise site.error(self, f"cannot be served: {error}", member) from None
        return found


class Searcher:
    """A `Search` over one source.

    Args:
        spec: The settings.
        name: The name of the source.
        parts: The providers that the settings need.
        find: Returns the best passages for several wordings of a query, up to a number of them.
    """

    def __init__(
        self,
        spec: Search,
        name: str,
        parts: Mapping[str, Any],
        find: Callable[[Collection[str], int], list[Passage]],
    ) -> None:
        self._spec, self._name, self._find = spec, name, find
        self._reranker = parts.get("reranker_model")
        self._expander = parts.get("query_expansion_model")

    def __call__(self, query: str) -> list[Passage]:
        """Return the best passages for a query."""
        try:
            return self._search(query)
        except Exception as error:
            problem = f"the search of `{self._name}` failed: {type(error).__name__}"
            if self._spec.on_failure == SearchFailure.FAIL:
                raise SearchError(f"{problem}: {without_url_secrets(str(error))}") from error
            _log.warning("%s; going on without it", problem)
            return []

    def _search(self, query: str) -> list[Passage]:
        top_k = self._spec.top_k
        wanted = top_k * _RERANK_POOL if self._reranker else top_k
        others = self._expander(query) if self._expander else []
        if isinstance(others, str):
            raise TypeError("the expander must return a list of queries")
        queries = dict.fromkeys([query, *list(others)[:_MAX_EXPANSIONS]])
        passages = self._find(queries, wanted)
        if self._reranker and passages:
            scores = list(self._reranker(query, [each.text for each in passages]))
            if len(scores) != len(passages):
                raise ValueError(
                    f"the reranker gave {len(scores)} scores for {len(passages)} texts"
                )
            passages = [passages[n] for n in sorted(range(len(scores)), key=lambda n: -scores[n])]
        return passages[:top_k]
