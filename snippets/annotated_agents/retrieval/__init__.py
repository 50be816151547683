"""Documents, indexes and search, and the protocols by which an application adds its own."""

from annotated_agents.retrieval.graph import GraphStore, SearchableGraph
from annotated_agents.retrieval.indexes import Index
from annotated_agents.retrieval.loaders import Source
from annotated_agents.retrieval.minilm import MiniLM
from annotated_agents.retrieval.passages import Document, Grounding, Passage
from annotated_agents.retrieval.providers import Providers

__all__ = [
    "Document",
    "GraphStore",
    "Grounding",
    "Index",
    "MiniLM",
    "Passage",
    "Providers",
    "SearchableGraph",
    "Source",
]
