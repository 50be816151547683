"""Read a caller's conversations, for a list of tickets or a transcript."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from annotated_agents.core.execution import run_async
from annotated_agents.models.messages import Message
from annotated_agents.pipeline.origin import Caller, Origin
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.store.turns import ConversationKey


@dataclass(frozen=True)
class Conversation:
    """One of a caller's conversations."""

    id: str
    """The id that was given as `conversation`."""
    updated_at: datetime | None
    """When its latest turn began. An earlier release did not record that."""
    is_paused: bool
    """Whether one of its turns waits to be resumed."""
    states: Mapping[str, str]
    """The state of each `@StateMachine`, by the machine's name."""


class ConversationReader:
    """The stored conversations of an agent, which `Agent.conversations` returns."""

    def __init__(
        self,
        memory: Conversations,
        initial_states: Mapping[str, str],
        origin_for: Callable[[Caller | None], Origin],
    ) -> None:
        self._memory, self._initial_states, self._origin_for = memory, initial_states, origin_for

    def of(self, caller: Caller | None = None) -> list[Conversation]:
        """Return a caller's conversations, the latest first.

        Args:
            caller: The caller; by default the agent itself.
        """
        return [
            Conversation(
                row.conversation,
                None if row.updated_at is None else datetime.fromtimestamp(row.updated_at, UTC),
                bool(row.is_paused),
                {**self._initial_states, **(row.state or {})},
            )
            for row in self._memory.store.turns.conversations_of(self._stored(caller))
        ]

    def messages(self, caller: Caller | None = None, conversation: str = "") -> list[Message]:
        """Return all of a conversation as the model would be sent it, whatever the window.

        Args:
            caller: The caller; by default the agent itself.
            conversation: The id of the conversation.
        """
        turns = self._memory.store.turns.latest(
            ConversationKey(self._stored(caller), conversation), None
        )
        return [message for turn in turns for message in self._memory.completed(turn)]

    async def aof(self, caller: Caller | None = None) -> list[Conversation]:
        """Do what `of` does, without blocking the event loop."""
        return await run_async(self._memory.store.run(self.of, caller))

    async def amessages(
        self, caller: Caller | None = None, conversation: str = ""
    ) -> list[Message]:
        """Do what `messages` does, without blocking the event loop."""
        return await run_async(self._memory.store.run(self.messages, caller, conversation))

    def _stored(self, caller: Caller | None) -> str:
        return self._origin_for(caller).stored_caller
