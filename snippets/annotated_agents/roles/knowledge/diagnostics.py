"""Report what a source's names resolve to, without building an agent and without raising."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from annotated_agents.models.adapter import as_model
from annotated_agents.models.messages import LLM
from annotated_agents.retrieval.providers import Providers
from annotated_agents.roles.knowledge.knowledge import Knowledge


class Diagnosis(NamedTuple):
    """One look-up."""

    source: str
    member: str
    """`type` for the loader, `strategy` for the embedder, or a member of `Search`."""
    problem: str
    """Empty if it resolved."""


def diagnose_knowledge(
    sources: Iterable[Knowledge], *, providers: Providers | None = None, llm: LLM | None = None
) -> list[Diagnosis]:
    """Look up each provider that the enabled sources need. Nothing is read, and no model called."""
    providers, report = providers or Providers(), []
    for source in (each for each in sources if each.enabled):
        needs: dict[str, Callable[[], object]] = {
            "type": partial(source.loader, providers),
            **source.needs(providers, lambda: None if llm is None else as_model(llm)),
        }
        for member, look_up in needs.items():
            try:
                look_up()
            except LookupError as error:
                report.append(Diagnosis(source.name, member, str(error)))
            else:
                report.append(Diagnosis(source.name, member, ""))
    return report
