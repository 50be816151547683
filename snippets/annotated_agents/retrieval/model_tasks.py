"""The parts of a search that a chat model can do: rerank, expand, navigate and take notes."""

from collections.abc import Sequence
from typing import Any

from annotated_agents.core.execution import run_sync
from annotated_agents.core.values import as_json
from annotated_agents.models.messages import Model
from annotated_agents.models.shapes import Shape
from annotated_agents.tools.loop import ask

_NOTHING = "NOTHING"


def rerank(model: Model, query: str, texts: Sequence[str]) -> list[float]:
    """Score each text for a query."""
    task = "Score each passage from 0 to 10 for how well it answers the query, in their order."
    scores: list[float] = _ask(model, task, list[float], query=query, passages=texts)
    return scores


def expand(model: Model, query: str) -> list[str]:
    """Return other ways to put a query."""
    queries: list[str] = _ask(model, "Put the query in three other ways.", list[str], query=query)
    return queries


def navigate(model: Model, query: str, options: Sequence[str]) -> list[int]:
    """Return the entries of a table of contents that are worth opening."""
    task = "Give the numbers of the entries that are likely to answer the query, best first."
    chosen: list[int] = _ask(model, task, list[int], query=query, entries=dict(enumerate(options)))
    return chosen


def take_notes(model: Model, query: str, text: str, earlier: Sequence[str]) -> str:
    """Return what one part of a long source adds to the notes so far, if anything."""
    task = f"Note what the text adds to the earlier notes on the query. If nothing, say {_NOTHING}."
    notes: str = _ask(model, task, None, query=query, earlier_notes=earlier, text=text).strip()
    return "" if notes.rstrip(".").upper() == _NOTHING else notes


def _ask(model: Model, task: str, kind: Any, **material: Any) -> Any:
    shape = Shape(kind, task) if kind else None
    return run_sync(ask(model, as_json(material), system=task, shape=shape))
