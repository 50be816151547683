"""Rank texts for a query: by BM25, by embeddings, and by fusing ranks."""

import re
import sqlite3
import threading
import unicodedata
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

Embedder = Callable[[Sequence[str]], Any]
"""Returns one vector for each text."""

_Item = TypeVar("_Item")

MAX_QUERY_WORDS = 200
_FUSION_OFFSET = 60
_COMMON_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about an and are as at be by can could did do does for from had has have how i if in is
        it its me my of on or our s should so t than that the their them then there these they this
        to us was we were what when where which who why will with would you your""",
    )
)


class Index(Protocol):
    """A searchable collection of texts. Each text is known by its position, counted from 0."""

    def add(self, texts: Sequence[str]) -> None:
        """Add texts after those that are already there."""

    def search(self, query: str, top_k: int) -> list[int]:
        """Return the positions of at most `top_k` matching texts, best first."""


class KeywordIndex:
    """BM25 over stemmed words, by SQLite's FTS5."""

    def __init__(self) -> None:
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.execute(
            "CREATE VIRTUAL TABLE texts USING fts5(body, content='', tokenize='porter unicode61')"
        )
        self._count = 0
        self._lock = threading.Lock()

    def add(self, texts: Sequence[str]) -> None:
        """Add texts."""
        with self._lock, self._db:
            rows = enumerate(map(_normal, texts), self._count)
            self._db.executemany("INSERT INTO texts(rowid, body) VALUES (?, ?)", rows)
            self._count += len(texts)

    def search(self, query: str, top_k: int) -> list[int]:
        """Return the texts that have any of the query's words, best first."""
        if not (words := telling_words(query)):
            return []
        # Each word is quoted, so that none is read as FTS5's own syntax.
        match = " OR ".join(f'"{word}"' for word in words)
        select = "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?"
        with self._lock:
            return [row[0] for row in self._db.execute(select, (match, top_k))]


class VectorIndex:
    """Exact cosine similarity."""

    def __init__(self, embedder: Embedder, min_similarity: float) -> None:
        self._embedder = embedder
        self._min_similarity = min_similarity
        self._vectors: Any = None
        self._count = 0

    def add(self, texts: Sequence[str]) -> None:
        """Add texts."""
        if not texts:
            return
        new, total = self._embedded(texts), self._count + len(texts)
        if self._vectors is None:
            self._vectors = new
        else:
            if total > len(self._vectors):  # Doubling keeps the cost of an addition constant.
                spare = np.empty((total, new.shape[1]), dtype=np.float32)
                self._vectors = np.concatenate([self._vectors[: self._count], spare])
            self._vectors[self._count : total] = new
        self._count = total

    def search(self, query: str, top_k: int) -> list[int]:
        """Return the nearest texts, but none that is less similar than the minimum."""
        if not (count := self._count):
            return []
        similarity = self._vectors[:count] @ self._embedded([query])[0]
        near = np.flatnonzero((similarity >= self._min_similarity) & (similarity > 0))
        return list(map(int, near[np.argsort(-similarity[near], kind="stable")[:top_k]]))

    def _embedded(self, texts: Sequence[str]) -> Any:
        vectors = np.array(self._embedder(texts), dtype=np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts):
            raise ValueError("the embedder must return one vector for each text")
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1e-12)[:, None]
        return vectors


def telling_words(query: str) -> list[str]:
    """Return the words of a query, without the common ones unless it has no other."""
    words = list(dict.fromkeys(re.findall(r"[^\W_]+", _normal(query).lower())))
    return ([word for word in words if word not in _COMMON_WORDS] or words)[:MAX_QUERY_WORDS]


def fused(rankings: Iterable[Sequence[_Item]]) -> list[_Item]:
    """Merge rankings by reciprocal rank, since their scores are not on one scale."""
    scores: defaultdict[_Item, float] = defaultdict(float)
    for ranking in rankings:
        for rank, each in enumerate(ranking, 1):
            scores[each] += 1 / (_FUSION_OFFSET + rank)
    return sorted(scores, key=lambda each: -scores[each])


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).encode(errors="replace").decode()
