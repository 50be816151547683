"""The eight ways to find passages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from itertools import islice

from annotated_agents.retrieval.corpus import Corpus
from annotated_agents.retrieval.graph import GraphStore
from annotated_agents.retrieval.indexes import Index, KeywordIndex, fused
from annotated_agents.retrieval.passages import Passage

MAX_PARENT = 8000
_MAX_OPTIONS = 50
_MAX_HOPS = 2
_POOL = 10
"""A step that reorders is given this many times `top_k` to choose from."""


class Strategy(StrEnum):
    """How passages are found."""

    KEYWORD = auto()
    """Ranks passages by the query's words, with BM25."""
    SEMANTIC = auto()
    """Ranks passages by the similarity of their embeddings to the query's."""
    HYBRID = auto()
    """Merges the rankings of `KEYWORD` and `SEMANTIC`."""
    MULTI_QUERY = auto()
    """Searches by keyword for several wordings of the query."""
    GRAPH = auto()
    """Searches by keyword, and adds the documents that the matches link to."""
    REASONING = auto()
    """Has a model choose from the table of contents."""
    PARENT_DOCUMENT = auto()
    """Searches by keyword, and returns the document around each match."""
    RECENCY = auto()
    """Searches by keyword, and prefers newer documents."""


@dataclass
class Finder:
    """A corpus, and the parts that its strategy needs."""

    corpus: Corpus
    strategy: Strategy
    half_life_days: float
    keywords: Index = field(default_factory=KeywordIndex)
    vectors: Index | None = None
    graph: Callable[[], GraphStore] | None = None
    navigator: Callable[[str, Sequence[str]], Sequence[int]] | None = None

    def indexes(self) -> list[Index]:
        """Return the indexes that the strategy reads."""
        by_words = self.strategy not in (Strategy.SEMANTIC, Strategy.REASONING)
        return [*([self.keywords] if by_words else []), *([self.vectors] if self.vectors else [])]

    def rank(self, query: str, top_k: int) -> list[int]:
        """Return the positions of the best passages."""
        match self.strategy:
            case Strategy.HYBRID:
                return fused(index.search(query, top_k * _POOL) for index in self.indexes())[:top_k]
            case Strategy.GRAPH:
                return self._linked(query, top_k)
            case Strategy.REASONING:
                every = range(len(self.corpus.passages))
                return list(islice(self._descend(query, every, 0), top_k))
            case Strategy.PARENT_DOCUMENT:
                return self._one_a_document(self.keywords.search(query, top_k * _POOL))[:top_k]
            case Strategy.RECENCY:
                return self._by_age(self.keywords.search(query, top_k * _POOL))[:top_k]
        return self.indexes()[0].search(query, top_k)

    def passages(self, positions: list[int]) -> list[Passage]:
        """Return what the model is given for some positions."""
        if self.strategy == Strategy.PARENT_DOCUMENT:
            return [self._parent(each) for each in self._one_a_document(positions)]
        return [self.corpus.passages[each] for each in positions]

    def _source(self, position: int) -> str:
        return self.corpus.passages[position].source

    def _one_a_document(self, positions: list[int]) -> list[int]:
        best: dict[str, int] = {}
        for position in positions:
            best.setdefault(self._source(position), position)
        return list(best.values())

    def _parent(self, position: int) -> Passage:
        """The whole document or, of a long one, as much around the match as fits."""
        hit, passages = self.corpus.passages[position], self.corpus.passages
        kept, size = [], 0
        for each in sorted(
            self.corpus.positions[hit.source], key=lambda other: abs(other - position)
        ):
            if (size := size + len(passages[each].text) + 2) > MAX_PARENT:
                break
            kept.append(each)
        return Passage(
            hit.knowledge, hit.source, "\n\n".join(passages[each].text for each in sorted(kept))
        )

    def _by_age(self, positions: list[int]) -> list[int]:
        """A match's weight halves with each half-life by which it is older than the newest."""
        times = {each: self.corpus.documents[self._source(each)].modified for each in positions}
        newest, half_life = max(times.values(), default=0), self.half_life_days * 86_400
        weights = {
            each: 0.5 ** ((newest - times[each]) / half_life) / rank
            for rank, each in enumerate(positions, 1)
        }
        return sorted(positions, key=lambda each: -weights[each])

    def _linked(self, query: str, top_k: int) -> list[int]:
        """The best matches fill half of the places, and what they lead to fills the rest."""
        assert self.graph is not None
        graph, matches = self.graph(), self.keywords.search(query, top_k * _POOL)
        found = matches[: (top_k + 1) // 2]
        frontier = list(dict.fromkeys(map(self._source, found)))
        seen = set(frontier)
        for _ in range(_MAX_HOPS):
            linked = dict.fromkeys(each for source in frontier for each in graph.links(source))
            frontier = [
                each for each in linked if each not in seen and self.corpus.positions.get(each)
            ]
            seen.update(frontier)
            for source in frontier:
                own = (each for each in matches if self._source(each) == source)
                found.append(next(own, self.corpus.positions[source][0]))
        return list(dict.fromkeys([*found, *matches]))[:top_k]

    def _descend(self, query: str, positions: Sequence[int], depth: int) -> Iterator[int]:
        """Walk down folders, documents and sections, opening what the navigator picks."""
        assert self.navigator is not None
        branches: dict[str, list[int]] = {}
        for position in positions:
            branches.setdefault("".join(self._path(position)[depth : depth + 1]), []).append(
                position
            )
        if list(branches) in ([], [""]):
            yield from positions
            return
        entries = list(branches.items())
        for start in range(0, len(entries), _MAX_OPTIONS):
            page = entries[start : start + _MAX_OPTIONS]
            options = [self._entry(name, below, depth) for name, below in page]
            for choice in dict.fromkeys(self.navigator(query, options) if entries[1:] else [0]):
                if not 0 <= choice < len(page):
                    raise ValueError(f"the navigator chose entry {choice} of {len(page)}")
                yield from self._descend(query, page[choice][1], depth + 1)

    def _path(self, position: int) -> list[str]:
        passage = self.corpus.passages[position]
        return [*filter(None, passage.source.split("/")), passage.section]

    def _entry(self, name: str, below: list[int], depth: int) -> str:
        inside = dict.fromkeys("".join(self._path(each)[depth + 1 : depth + 2]) for each in below)
        preview = ", ".join(islice(filter(None, inside), 10))
        return f"{name or '(opening)'}: {preview or self.corpus.passages[below[0]].text[:100]}"
