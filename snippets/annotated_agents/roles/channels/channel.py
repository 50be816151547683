"""`Channel`: connect a sender to a conversation, pass its messages on, and disconnect it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal, Self

from annotated_agents.core.errors import AgentError, ArgumentError
from annotated_agents.guards.approval import ApprovalRequiredError
from annotated_agents.guards.guardrails import GuardrailError
from annotated_agents.pipeline.mask import Mask
from annotated_agents.pipeline.origin import Caller
from annotated_agents.roles.agent import Agent

POLL_SECONDS = 0.5

_FAILED = "Something went wrong, and there is no answer. Please try again."
_log = logging.getLogger("annotated_agents")


@dataclass(frozen=True)
class Reply:
    """What a channel sends to a sender."""

    kind: Literal["answer", "pause", "error"]
    """A `pause` says that the turn waits for an approval, and that its answer will follow."""
    text: str
    """The answer, or a sentence for the sender."""


@dataclass(eq=False)
class Connection:
    """One sender in one thread, from `Channel.connect` until `Channel.disconnect`."""

    sender: Caller
    """The caller of each message."""
    thread: str
    """The id of the sender's conversation."""
    send: Callable[[Reply], Awaitable[object]]
    """Delivers a reply."""
    _resumed: set[str] = field(default_factory=set, init=False)


class Channel:
    """An adapter calls its `connect`, `message` and `disconnect`, inside `async with`.

    While a sender is connected, each of its requests that a person decides on is resumed, and the
    answer is sent. The decision may be made in any process that shares the agent's memory.
    """

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._connections: list[Connection] = []
        self._resuming: set[asyncio.Task[None]] = set()
        self._watcher: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        await self._agent.astart()
        self._watcher = asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, *_error: object) -> None:
        if watcher := self._watcher:
            self._watcher = None
            watcher.cancel()
            await asyncio.wait([watcher, *self._resuming])

    async def connect(
        self, sender: Caller, thread: str, send: Callable[[Reply], Awaitable[object]]
    ) -> Connection:
        """Begin to serve a sender, whom the adapter has authenticated.

        Args:
            sender: The caller of each message.
            thread: The id of the sender's conversation.
            send: Delivers a reply to the sender.
        """
        if self._watcher is None:
            raise AgentError("a channel can be used only inside `async with`")
        if not (isinstance(sender, Caller) and isinstance(thread, str)):
            raise TypeError("a connection needs a Caller as its sender, and text as its thread")
        self._connections.append(connection := Connection(sender, thread, send))
        await self._emit("channel_connect", connection)
        await self._resume_decided([connection])
        return connection

    async def message(self, connection: Connection, text: str) -> None:
        """Ask the agent, and send the reply."""
        await self._emit("channel_message", connection)
        answer = self._agent.achat(text, caller=connection.sender, conversation=connection.thread)
        await _deliver([connection], await _reply_to(answer))

    async def disconnect(self, connection: Connection) -> None:
        """Stop serving a sender. A turn that is in progress goes on to its end, and is stored."""
        if connection in self._connections:
            self._connections.remove(connection)
            await self._emit("channel_disconnect", connection)

    async def _emit(self, event: str, connection: Connection) -> None:
        await self._agent.aemit(event, sender=connection.sender.id, thread=connection.thread)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if self._connections:
                await self._resume_decided(self._connections)

    async def _resume_decided(self, connections: list[Connection]) -> None:
        try:
            decided = await self._agent.approvals.aunresumed()
        except AgentError as error:
            _log.warning("a channel could not look for decisions: %s", error)
            return
        for request in decided:
            owner = (Caller(request.caller).is_agent, request.caller, request.conversation)
            own = [
                each
                for each in connections
                if (each.sender.is_agent, each.sender.id, each.thread) == owner
            ]
            # A request that cannot run, say for a rate limit, is tried once for each connection.
            if own and not any(request.id in each._resumed for each in own):
                own[0]._resumed.add(request.id)
                task = asyncio.create_task(self._resume(request.id, own))
                self._resuming.add(task)
                task.add_done_callback(self._resuming.discard)

    async def _resume(self, approval_id: str, connections: list[Connection]) -> None:
        answer = self._agent.aresume(approval_id, caller=connections[0].sender)
        reply = await _reply_to(answer, is_resumed=True)
        await _deliver(connections, reply)


async def _reply_to(answer: Awaitable[str], *, is_resumed: bool = False) -> Reply | None:
    """Only a guardrail's words are meant for the sender. Any other error is logged."""
    try:
        return Reply("answer", str(await answer))
    except ApprovalRequiredError as waiting:
        return Reply("pause", str(waiting))
    except GuardrailError as error:
        return Reply("error", str(error))
    except Exception as error:
        if is_resumed and isinstance(error, ArgumentError):  # Another worker got there first.
            return None
        _log.error("a channel's message got no answer: %s", Mask().error(error))
        return Reply("error", _FAILED)


async def _deliver(connections: list[Connection], reply: Reply | None) -> None:
    for connection in connections:
        try:
            if reply:
                await connection.send(reply)
        except Exception as error:  # The sender has gone. The answer is in its conversation.
            _log.info("a reply could not be sent: %s", Mask().error(error))
