"""Documents that point to one another."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Protocol
from urllib.parse import unquote

from annotated_agents.retrieval.passages import Document

_MARKDOWN_LINK = re.compile(r"\]\(<?([^)#\s>]+)")
_WIKI_LINK = re.compile(r"\[\[([^\]\[|#]+)")


class GraphStore(Protocol):
    """A graph whose nodes are documents, each known by its source."""

    def documents(self) -> Iterable[Document]:
        """Return every document of the graph."""

    def links(self, source: str) -> Iterable[str]:
        """Return the sources of the documents that one document links to."""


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
