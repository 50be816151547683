"""Choose which earlier messages go to the model with a new question."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from annotated_agents.core.annotation import Site
from annotated_agents.core.execution import invoke_abandonable
from annotated_agents.models.messages import Message
from annotated_agents.retrieval.indexes import Index
from annotated_agents.retrieval.providers import Providers
from annotated_agents.store.database import Database
from annotated_agents.store.turns import ConversationKey, Exchange, ExchangeStore
from annotated_agents.tools.loop import in_call_order, unanswered_calls
from annotated_agents.tools.toolbox import INTERRUPTED

_MAX_INDEXES = 1000
_NO_ANSWER = Message("assistant", "(This turn ended without an answer.)")


@dataclass
class _IndexedConversation:
    index: Index
    ids: list[int] = field(default_factory=list)
    """The exchange at each position of the index."""
    lock: threading.Lock = field(default_factory=threading.Lock)


class Conversations:
    """An agent's memory. By default all of a conversation is sent, and nothing is on disk."""

    def __init__(self, database: Database, agent: str, providers: Providers) -> None:
        self.database, self.providers = database, providers
        self.store = ExchangeStore(database, agent)
        self.window: int | None = None
        self.new_index: Callable[[], Index] | None = None
        self.top_k = 0
        self.declared_at: Site | None = None
        self.is_by_keyword = False
        self._indexes: OrderedDict[ConversationKey, _IndexedConversation] = OrderedDict()
        self._lock = threading.Lock()

    async def recall(self, key: ConversationKey, question: str, own: int | None) -> list[Message]:
        """Return the older exchanges that bear on a question, and then the window.

        `own` is the id of the exchange that is being resumed, which is left out.
        """
        run = invoke_abandonable if self.new_index else self.database.run
        messages: list[Message] = await run(self._recall, key, question, own)
        return messages

    def forget(self, caller: str, conversation: str | None) -> None:
        """Delete one conversation of a caller, or all of them."""
        self.store.forget(caller, conversation)
        with self._lock:
            for key in list(self._indexes):
                if key.caller == caller and conversation in (None, key.conversation):
                    del self._indexes[key]

    def _recall(self, key: ConversationKey, question: str, own: int | None) -> list[Message]:
        room = sys.maxsize if self.window is None else self.window
        latest = self.store.latest(key, None if self.window is None else room // 2 + 2)
        recent: list[Exchange] = []
        first = own or sys.maxsize
        for row in (row for row in reversed(latest) if row != own):
            exchange = _completed(latest[row])
            if len(exchange) > room:
                if not recent and room >= 2:
                    recent, first = [_gist(exchange)], row
                break
            recent.append(exchange)
            room, first = room - len(exchange), row
        older = self._found(key, question, first) if len(latest) > len(recent) else []
        return [message for exchange in (*older, *reversed(recent)) for message in exchange]

    def _found(self, key: ConversationKey, question: str, before: int) -> list[Exchange]:
        if self.new_index is None:
            return []
        indexed = self._index_of(key, self.new_index)
        with indexed.lock:
            ids = indexed.ids
            if new := self.store.between(key, ids[-1] if ids else 0, before):
                gists = (_gist(_completed(exchange)) for exchange in new.values())
                indexed.index.add(["\n".join(each.content for each in gist) for gist in gists])
                ids += new
            if not ids:
                return []
            wanted = [ids[position] for position in indexed.index.search(question, self.top_k)]
            found = self.store.with_ids(key, wanted)
        if len(found) < len(set(wanted)):  # One was resumed, or forgotten by another process.
            with self._lock:
                self._indexes.pop(key, None)
            return self._found(key, question, before)
        return [_gist(_completed(exchange)) for row, exchange in found.items() if row < before]

    def _index_of(self, key: ConversationKey, new: Callable[[], Index]) -> _IndexedConversation:
        with self._lock:
            if key not in self._indexes:
                self._indexes[key] = _IndexedConversation(new())
                if len(self._indexes) > _MAX_INDEXES:
                    self._indexes.popitem(last=False)
            self._indexes.move_to_end(key)
            return self._indexes[key]


def _completed(exchange: Exchange) -> Exchange:
    """Return an exchange as providers require it: each call has a result, and then an answer."""
    if exchange[-1].role == "assistant" and not exchange[-1].tool_calls:
        return in_call_order(exchange)
    missing = (
        Message("tool", INTERRUPTED, tool_call_id=call.id, is_error=True)
        for call in unanswered_calls(exchange)
    )
    return [*in_call_order([*exchange, *missing]), _NO_ANSWER]


def _gist(exchange: Exchange) -> Exchange:
    """Return the question and the answer. With no answer, only the calls show what was done."""
    return exchange if exchange[-1] is _NO_ANSWER else (exchange[0], exchange[-1])
