"""Embeddings without a model."""

from collections.abc import Sequence


class TopicEmbedder:
    """An embedder for tests, which makes texts similar if they mention the same topic.

    Args:
        *topics: For each topic, a list of the phrases that belong to it.
    """

    def __init__(self, *topics: Sequence[str]) -> None:
        self._topics = topics

    def __call__(self, texts: Sequence[str]) -> list[list[float]]:
        """Count each topic's phrases in each text."""
        return [
            [sum(text.count(phrase.lower()) for phrase in topic) for topic in self._topics]
            for text in map(str.lower, texts)
        ]
