"""Report what a source's names resolve to, and why the others do not, without raising."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from annotated_agents.models.adapter import as_model
from annotated_agents.models.messages import LLM, Model
from annotated_agents.retrieval import model_tasks
from annotated_agents.retrieval.graph import CypherGraph, LinkGraph
from annotated_agents.retrieval.providers import Providers
from annotated_agents.retrieval.strategies import Strategy
from annotated_agents.roles.knowledge.knowledge import Knowledge, KnowledgeType


@dataclass(frozen=True)
class Diagnosis:
    """The result of looking up one provider that a source needs."""

    source: str
    """The name of the knowledge source."""
    member: str
    """What needs it: `type` (a loader), `graph`, `strategy` (an embedder) or a `Search` option."""
    problem: str
    """Why the provider was not found or did not work, or empty text if it did."""
    provider: str = ""
    """The name of the function or the class that was found."""


def look_up_all(
    source: Knowledge, providers: Providers, llm: Callable[[], Model | None]
) -> Iterator[Diagnosis]:
    """Look up each provider that a source needs."""
    needs: dict[str, Callable[[], object]] = {}
    has_store = providers.graph is not None or "://" in os.fspath(source.location)
    if not (source.type == KnowledgeType.GRAPH and has_store):
        needs["type"] = partial(source.loader, providers)
    if source.type == KnowledgeType.GRAPH or source.strategy == Strategy.GRAPH:
        needs["graph"] = lambda: source.graph(providers) or LinkGraph
    for member, look_up in (needs | source.needs(providers, llm)).items():
        try:
            found = look_up()
        except LookupError as error:
            yield Diagnosis(source.name, member, str(error))
        else:
            yield Diagnosis(source.name, member, "", _name_of(found, source))


def _name_of(provider: object, source: Knowledge) -> str:
    if provider is CypherGraph:
        return f"CypherGraph ({os.fspath(source.location).partition('://')[0].lower()})"
    if isinstance(provider, partial):
        is_by_model = provider.func.__module__ == model_tasks.__name__
        return "llm" if is_by_model else _name_of(provider.func, source)
    return str(getattr(provider, "__name__", type(provider).__name__))


def diagnose_knowledge(
    sources: Iterable[Knowledge], *, providers: Providers | None = None, llm: LLM | None = None
) -> list[Diagnosis]:
    """Look up each provider that some sources need, without reading them or calling a model.

    Args:
        sources: The sources to check. Disabled ones are left out.
        providers: The providers that the agent will be given.
        llm: The model that the agent will be given.
    """
    model = None if llm is None else as_model(llm)
    return [
        diagnosis
        for source in sources
        if source.enabled
        for diagnosis in look_up_all(source, providers or Providers(), lambda: model)
    ]
