"""Graphs: documents that point to one another, and databases that are asked at each search."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any, Protocol, runtime_checkable
from urllib.parse import unquote

from annotated_agents.core.secrets import without_url_secrets
from annotated_agents.core.values import as_text
from annotated_agents.retrieval.indexes import telling_words
from annotated_agents.retrieval.loaders import Source
from annotated_agents.retrieval.passages import Document
from annotated_agents.store.cypher import open_cypher
from annotated_agents.store.facts import Facts

_MARKDOWN_LINK = re.compile(r"\]\(<?([^)#\s>]+)")
_WIKI_LINK = re.compile(r"\[\[([^\]\[|#]+)")


class GraphStore(Protocol):
    """A graph whose nodes are documents, each known by its source."""

    def documents(self) -> Iterable[Document]:
        """Return every document of the graph."""

    def links(self, source: str) -> Iterable[str]:
        """Return the sources of the documents that one document links to."""


@runtime_checkable
class SearchableGraph(Protocol):
    """A graph that does its own searching, so that nothing is read from it beforehand."""

    def search(self, query: str, top_k: int, /) -> Iterable[Document]:
        """Return at most `top_k` documents for a query, best first."""


class CypherGraph:
    """The facts of `KnowledgeTools`, or else the rows of the source's own query."""

    def __init__(self, source: Source) -> None:
        self._database, self._query = open_cypher(source.location), source.query
        self.kind = self._database.kind
        self._name = without_url_secrets(source.location).partition("://")[2].rpartition("/")[2]
        self.search("graph", 1)  # A database that is missing, or a wrong query, fails now.

    def search(self, query: str, top_k: int, /) -> list[Document]:
        """Return the documents for a query, which reaches the database only as parameters."""
        if not (words := telling_words(query)):
            return []
        if not self._query:
            facts = Facts(self._database).search(words, top_k)
            return [Document(each.subject, str(each)) for each in facts]
        rows = self._database.read(self._query, {"query": query, "words": words, "top_k": top_k})
        return [self._document(row) for row in rows[:top_k]]

    def _document(self, row: dict[str, Any]) -> Document:
        source = row.pop("source", None) or self._name
        lines = (f"{name}: {as_text(each)}" for name, each in row.items() if each is not None)
        return Document(str(source), "\n".join(lines))


class LinkGraph:
    """The graph that `[text](other.md)` and `[[other]]` make of some files."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._documents = {each.source: each for each in documents}
        self._by_name = {
            PurePosixPath(source).stem.casefold(): source for source in self._documents
        }
        self._by_path = {source.casefold(): source for source in self._documents}

    def documents(self) -> Iterable[Document]:
        """Return every document of the graph."""
        return self._documents.values()

    def links(self, source: str) -> Iterable[str]:
        """Return the sources of the documents that one document links to."""
        text, folder = self._documents[source].text, posixpath.dirname(source)
        paths = (posixpath.join(folder, unquote(each)) for each in _MARKDOWN_LINK.findall(text))
        found = [self._by_path.get(posixpath.normpath(path).casefold()) for path in paths]
        found += (self._by_name.get(name.strip().casefold()) for name in _WIKI_LINK.findall(text))
        return dict.fromkeys(filter(None, found))
