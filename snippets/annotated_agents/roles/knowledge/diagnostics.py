"""Report what a source's names resolve to, without building an agent and without raising."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from annotated_agents.models.adapter import as_model
from annotated_agents.models.messages import LLM
from annotated_agents.retrieval.providers import Providers
from annotated_agents.roles.knowledge.knowledge import Knowledge


class Diagnosis(NamedTuple):
    """The result of looking up one provider that a source needs."""

    source: str
    """The name of the knowledge source."""
    member: str
    """What needs the provider: `type` (a loader), `strategy` (an embedder) or a `Search` option."""
    problem: str
    """Why the provider was not found, or empty text if it was."""


def diagnose_knowledge(
    sources: Iterable[Knowledge], *, providers: Providers | None = None, llm: LLM | None = None
) -> list[Diagnosis]:
    """Look up each provider that some sources need, without reading them or calling a model.

    Args:
        sources: The sources to check. Disabled ones are left out.
        providers: The providers that the agent will be given.
        llm: The model that the agent will be given.
    """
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
