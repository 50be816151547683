"""The parts of an agent, which annotations add to while it is being built."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from annotated_agents.core.clock import Clock
from annotated_agents.models.messages import LLM, Message
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.call import Handler

_Service = TypeVar("_Service")


class Conversation(Protocol):
    """What an agent remembers of its chats."""

    def recall(self, question: str) -> Sequence[Message]:
        """Return the messages to send ahead of a new question."""

    def append(self, exchange: Sequence[Message]) -> None:
        """Keep a question, the tool calls and results that it led to, and the answer."""


class Transcript:
    """The whole conversation, for as long as the agent lives."""

    def __init__(self) -> None:
        self._messages: list[Message] = []

    def recall(self, question: str) -> Sequence[Message]:
        """Return everything."""
        return tuple(self._messages)

    def append(self, exchange: Sequence[Message]) -> None:
        """Keep an exchange."""
        self._messages += exchange


@dataclass
class Assembly:
    """All that an annotation may know of the agent."""

    name: str
    llm: LLM | None
    clock: Clock
    roles: Sequence[object]
    services: list[Any]
    """The objects given as `Agent(services=…)`, and those that annotations make for themselves."""
    prompt: list[str] = field(default_factory=list)
    """The paragraphs of the system prompt."""
    briefings: list[Callable[[str], str]] = field(default_factory=list)
    """Each gives a further paragraph, or nothing, for the question that is being asked."""
    conversation: Conversation = field(default_factory=Transcript)
    actions: dict[str, Action] = field(default_factory=dict)
    pipelines: dict[str, Handler] = field(default_factory=dict)
    """Each action inside its stages. It is filled last, so use it only once the agent runs."""
    finishers: list[Callable[[], None]] = field(default_factory=list)
    """Run once every annotation is bound, for work that needs to see them all."""
    listeners: list[Callable[[str, dict[str, Any]], None]] = field(default_factory=list)
    resources: ExitStack = field(default_factory=ExitStack)
    """Closed when the agent stops."""

    def find(self, kind: type[_Service]) -> _Service | None:
        """Return the service of a class, if there is one."""
        return next((each for each in self.services if isinstance(each, kind)), None)

    def provide(self, kind: type[_Service], make: Callable[[], _Service]) -> _Service:
        """Return the service of a class, making it if the user gave none."""
        service = self.find(kind)
        if service is None:
            self.services.append(service := make())
        return service

    def publish(self, event: str, /, **details: Any) -> None:
        """Tell the listeners that something has happened."""
        for listener in self.listeners:
            listener(event, details)
