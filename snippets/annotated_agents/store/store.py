"""All that one agent stores, and the way in which questions take turns in a conversation."""

import contextvars
import logging
import threading
import weakref
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import StoreError
from annotated_agents.core.execution import CallLock, poll
from annotated_agents.store.calls import Calls, StoredCall
from annotated_agents.store.codec import Codec
from annotated_agents.store.database import Database
from annotated_agents.store.leases import Leases
from annotated_agents.store.turns import ConversationKey, Turns

_log = logging.getLogger("annotated_agents")


@dataclass
class _Lease:
    conversation: tuple[object, ...]
    holder: str
    states: dict[str, str] = field(default_factory=dict)
    is_released: bool = False


_leases: contextvars.ContextVar[tuple[_Lease, ...]] = contextvars.ContextVar("leases", default=())


class Store:
    """The conversations and the calls of one agent, workflow or planning agent."""

    def __init__(self, agent: str, clock: Clock) -> None:
        self.database = Database()
        self.run = self.database.run
        self.leases, self.codec = Leases(self.database), Codec()
        self.calls = Calls(self.database, self.leases, self.codec, agent, clock)
        self.turns = Turns(self.database, self.leases, self.calls, agent, clock)
        self._agent = agent
        self._queues: weakref.WeakValueDictionary[ConversationKey, CallLock]
        self._queues = weakref.WeakValueDictionary()
        self._lock = threading.Lock()

    @asynccontextmanager
    async def holding(self, key: ConversationKey) -> AsyncIterator[str]:
        """Wait for a conversation, hold it against every other worker, and yield the holder.

        A question that an action asks in its own conversation shares the outer one's lease.
        """
        with self._lock:
            queue = self._queues.setdefault(key, CallLock())
        async with queue.hold():
            if outer := self._lease(key):
                yield outer.holder
                return
            lease = _Lease(self._name(key), self.leases.new_holder())
            token = _leases.set((*_leases.get(), lease))
            try:
                lease.states = await poll(lambda: self.run(self.turns.acquire, key, lease.holder))
                try:
                    yield lease.holder
                finally:
                    await self._release(key, lease.holder)
            finally:
                lease.is_released = True
                _leases.reset(token)
                self.leases.drop(lease.holder)

    def states_of(self, key: ConversationKey) -> dict[str, str]:
        """Return the known states of a conversation that the current call holds."""
        lease = self._lease(key)
        return lease.states if lease else {}

    async def when_idle(self, call_id: str) -> StoredCall | None:
        """Return a stored call once no worker is carrying it out, or None if it is unknown."""

        async def look() -> list[StoredCall | None] | None:
            row = await self.run(self.calls.get, call_id)
            return None if row and row.state != "in_doubt" and self.leases.is_held(row) else [row]

        return (await poll(look))[0]

    def _name(self, key: ConversationKey) -> tuple[object, ...]:
        return self.database.location or self, self._agent, key

    def _lease(self, key: ConversationKey) -> _Lease | None:
        held = (each for each in _leases.get() if not each.is_released)
        return next((each for each in held if each.conversation == self._name(key)), None)

    async def _release(self, key: ConversationKey, holder: str) -> None:
        try:
            await self.run(self.turns.release, key, holder)
        except StoreError as error:  # The lease will run out, and the answer must not be lost.
            _log.warning("a conversation could not be released: %s", error)
