"""Draw a plan as a Mermaid flowchart."""

import re

from annotated_agents.core.errors import AgentError
from annotated_agents.core.execution import run_sync
from annotated_agents.planning.budget import Budget, Spending
from annotated_agents.planning.context import PromptSettings
from annotated_agents.planning.domain import Domain
from annotated_agents.planning.process import Process


def draw(agent: object, *inputs: object) -> str:
    """Return a run's first plan as a Mermaid flowchart. No action runs, but conditions may."""
    domain = Domain(agent)
    process = Process(domain, inputs, PromptSettings(), Spending(Budget()))
    if (steps := run_sync(process.plan())) is None:
        raise AgentError(f"{domain.name} has no plan to draw: {process.lacking()}")
    names = {fact: str(need) for need, fact in domain.facts.items()}
    lines = [f"start([{_label(domain.name)}])"]
    makers: dict[str, str] = {}
    for number, step in enumerate(steps):
        node = f"step{number}"
        lines.append(f"{node}[{_label(step.name)}]")
        needs = [fact for fact, value in step.pre.items() if value]
        lines += (
            f"{makers.get(fact, 'start')} -->|{_label(names.get(fact, fact))}| {node}"
            for fact in needs
        )
        lines += [] if needs else [f"start --> {node}"]
        makers |= dict.fromkeys(step.effects, node)
    output = _label(str(domain.actions[domain.goal][1].makes))
    lines.append(
        f"step{len(steps) - 1} -->|{output}| goal([{_label(domain.goal_description or 'goal')}])"
    )
    return "\n    ".join(["flowchart LR", *lines])


def _label(text: str) -> str:
    """Anything that Mermaid could read as syntax or markup becomes an entity."""
    return '"{}"'.format(re.sub(r"[^\w .,'-]", lambda found: f"#{ord(found[0])};", text))
