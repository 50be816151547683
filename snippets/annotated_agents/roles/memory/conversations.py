"""Choose which earlier messages go with a new question. Each caller has a conversation apart."""

import threading
from collections.abc import Callable, Sequence

from annotated_agents.core.annotation import Site
from annotated_agents.models.messages import Message
from annotated_agents.retrieval.indexes import Index
from annotated_agents.roles.memory.stores import Exchange, SQLiteStore, VolatileStore
from annotated_agents.roles.pipeline.assembly import Assembly


class Conversations:
    """With no annotation, everything is sent, and kept for as long as the agent lives."""

    def __init__(self) -> None:
        self.store: VolatileStore | SQLiteStore = VolatileStore()
        self.window: int | None = None
        self.new_index: Callable[[], Index] | None = None
        self.top_k = 0
        self.declared_at: Site | None = None
        self.is_by_keyword = False
        self._indexes: dict[str, tuple[Index, list[Exchange]]] = {}
        self._lock = threading.Lock()

    @classmethod
    def of(cls, assembly: Assembly) -> "Conversations":
        """Return an agent's."""
        return assembly.provide(cls)

    def recall(self, caller: str, question: str) -> list[Message]:
        """Return the older exchanges that bear on a question, and then the window."""
        room = self.window
        exchanges = self.store.load(caller, None if room is None or self.new_index else room + 1)
        first = len(exchanges)
        if room is None:
            return [message for exchange in exchanges for message in exchange]
        while first and len(exchanges[first - 1]) <= room:
            first -= 1
            room -= len(exchanges[first])
        recent = exchanges[first:]
        if first and not recent and room >= 2:
            first -= 1
            recent = [_gist(exchanges[first])]
        older = map(_gist, self._found(caller, question, exchanges[:first]))
        return [message for exchange in (*older, *recent) for message in exchange]

    def append(self, caller: str, exchange: Exchange) -> None:
        """Keep an exchange."""
        self.store.append(caller, exchange)

    def forget(self, caller: str) -> None:
        """Delete a conversation."""
        with self._lock:
            self.store.forget(caller)
            self._indexes.pop(caller, None)

    def _found(self, caller: str, question: str, older: list[Exchange]) -> Sequence[Exchange]:
        if self.new_index is None or not older:
            return ()
        with self._lock:
            index, indexed = self._indexes.get(caller) or (self.new_index(), [])
            if indexed != older[: len(indexed)]:  # Another process has cleared the conversation.
                index, indexed = self.new_index(), []
            if new := older[len(indexed) :]:
                index.add(["\n".join(each.content for each in _gist(exchange)) for exchange in new])
            self._indexes[caller] = index, older
            return [older[each] for each in sorted(index.search(question, self.top_k))]


def _gist(exchange: Exchange) -> Exchange:
    """The question and the answer. A tool call is never sent without its result."""
    return exchange[0], exchange[-1]
