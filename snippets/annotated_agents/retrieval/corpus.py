"""The documents of one source, cut into passages and indexed."""

from collections.abc import Iterable, Sequence

from annotated_agents.retrieval.indexes import Index
from annotated_agents.retrieval.passages import Document, Passage, split


class Corpus:
    """A passage is known by its position, here and in each index."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.documents: dict[str, Document] = {}
        self.passages: list[Passage] = []
        self.positions: dict[str, list[int]] = {}
        """The passages of each document."""
        self._indexed: dict[Index, int] = {}

    def add(self, documents: Iterable[Document]) -> None:
        """Add documents. One with the source of an earlier one continues it."""
        for document in documents:
            if earlier := self.documents.get(document.source):
                text = f"{earlier.text}\n\n{document.text}"
                self.documents[document.source] = Document(earlier.source, text, document.modified)
            else:
                self.documents[document.source] = document
            first = len(self.passages)
            self.passages += split(document, self.name)
            self.positions.setdefault(document.source, []).extend(range(first, len(self.passages)))

    def catch_up(self, indexes: Sequence[Index]) -> None:
        """Give each index the passages that it lacks."""
        for index in indexes:
            if new := self.passages[self._indexed.get(index, 0) :]:
                index.add([_searchable(each) for each in new])
                self._indexed[index] = self._indexed.get(index, 0) + len(new)


def _searchable(passage: Passage) -> str:
    """A later piece of a section is still found by its heading."""
    return passage.text if passage.section in passage.text else f"{passage.section}\n{passage.text}"
