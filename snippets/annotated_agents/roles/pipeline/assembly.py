"""The parts of an agent, which annotations add to while it is being built."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, TypeVar

from annotated_agents.core.clock import Clock
from annotated_agents.models.shapes import Shape
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.call import Handler
from annotated_agents.roles.pipeline.models import AgentModels
from annotated_agents.tools.toolbox import Policy

_Service = TypeVar("_Service")


@dataclass
class Assembly:
    """All that an annotation may know of the agent."""

    agent: object
    """Only to tell whether an annotation stands on the agent or on a role."""
    name: str
    roles: Sequence[object]
    models: AgentModels
    policy: Policy
    clock: Clock
    resources: ExitStack
    """Closed when the agent stops."""
    services: list[Any]
    """What the agent was given and what annotations make, each found by its class."""
    prompt: list[tuple[object, str]] = field(default_factory=list)
    """The paragraphs of the system prompt, each with the role or agent that it is about."""
    briefings: list[Callable[[str], str]] = field(default_factory=list)
    """Each gives a further paragraph, or nothing, for the question that is being asked."""
    answer_shape: Shape | None = None
    format_answer: Callable[[Any], str] = str
    actions: dict[str, Action] = field(default_factory=dict)
    pipelines: dict[str, Handler] = field(default_factory=dict)
    """Each action inside its stages. It is filled last, so use it only once the agent runs."""
    finishers: list[Callable[[], None]] = field(default_factory=list)
    """Run once every annotation is bound, for work that needs to see them all."""

    def find(self, kind: type[_Service]) -> _Service | None:
        """Return the service of a class, if there is one."""
        return next((each for each in self.services if isinstance(each, kind)), None)

    def provide(self, kind: type[_Service], make: Callable[[], _Service] | None = None) -> _Service:
        """Return the service of a class, making it if there is none yet."""
        service = self.find(kind)
        if service is None:
            self.services.append(service := (make or kind)())
        return service

    def system_prompt(self, role: object = None) -> str:
        """Return the whole prompt or, for one role, all but what is said of the others."""
        others = [id(each) for each in self.roles if role is not None and each is not role]
        return "\n\n".join(text for about, text in self.prompt if text and id(about) not in others)

    def actions_of(self, role: object) -> dict[str, Action]:
        """Return one role's actions, by name."""
        return {name: each for name, each in self.actions.items() if each.site.owner is role}
