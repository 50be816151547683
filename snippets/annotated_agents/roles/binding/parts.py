"""The parts of an agent, which the hooks of its annotations fill in."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.origin import Host
from annotated_agents.roles.binding.chat_settings import ChatSettings
from annotated_agents.roles.binding.models import AgentModels
from annotated_agents.roles.binding.prompt import SystemPrompt
from annotated_agents.tools.policy import Policy

_Part = TypeVar("_Part")


@dataclass
class Parts:
    """What many annotations share is a field. What belongs to one of them is found by its type."""

    host: Host
    models: AgentModels
    policy: Policy
    resources: ExitStack
    """Closed when the agent stops."""
    actions: dict[str, Action] = field(default_factory=dict)
    prompt: SystemPrompt = field(default_factory=SystemPrompt)
    chat: ChatSettings = field(default_factory=ChatSettings)
    finishers: list[Callable[[], None]] = field(default_factory=list)
    """Run once every annotation is bound, for work that needs to see them all."""
    _by_type: dict[type, Any] = field(default_factory=dict)

    def add(self, *parts: object) -> None:
        """Add parts, each of a type of its own."""
        self._by_type |= {type(each): each for each in parts}

    def __getitem__(self, kind: type[_Part]) -> _Part:
        return cast(_Part, self._by_type[kind])
