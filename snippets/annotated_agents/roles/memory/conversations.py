"""Choose which earlier messages go to the model with a new question."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.core.execution import invoke_abandonable
from annotated_agents.models.messages import Message
from annotated_agents.pipeline.reports import INTERRUPTED
from annotated_agents.retrieval.indexes import Index
from annotated_agents.retrieval.providers import Providers
from annotated_agents.store.store import Store
from annotated_agents.store.turns import ConversationKey, Turn
from annotated_agents.tools.loop import in_call_order, unanswered_calls

_MAX_INDEXES = 1000
_NO_ANSWER = "(This turn ended without an answer.)"
_NOT_MADE = "This call has not run, because the turn was interrupted before it."
_PAUSED = "This call has not run. The turn is paused until a person decides on an approval."
_TEXT_OF_STATE = {
    "requested": _PAUSED,
    "approved": "This call has been approved, and will run when its turn is resumed.",
    "rejected": "This call has not run, because it was rejected.",
    "expired": "This call has not run, and its request for approval has expired.",
    "started": "This call is running.",
}


@dataclass
class _IndexedConversation:
    index: Index
    ids: list[int] = field(default_factory=list)
    """The position of the turn at each position of the index."""
    lock: threading.Lock = field(default_factory=threading.Lock)


class Conversations:
    """An agent's memory. By default all of a conversation is sent, and nothing is on disk."""

    def __init__(self, store: Store, providers: Providers) -> None:
        self.store, self.providers = store, providers
        self.window: int | None = None
        self.new_index: Callable[[], Index] | None = None
        self.top_k = 0
        self.declared_at: Site | None = None
        self.is_by_keyword = False
        self._indexes: OrderedDict[ConversationKey, _IndexedConversation] = OrderedDict()
        self._lock = threading.Lock()

    async def recall(
        self, key: ConversationKey, question: str, open_turns: Set[str]
    ) -> list[Message]:
        """Return the older turns that bear on a question, and then the window.

        `open_turns` are left out. They are this turn, and any whose action is asking the question.
        """
        run: Any = invoke_abandonable if self.new_index else self.store.run
        messages: list[Message] = await run(self._recall, key, question, open_turns)
        return messages

    def forget(self, caller: str, conversation: str | None) -> None:
        """Delete one conversation of a caller, or all of them."""
        self.store.turns.forget(caller, conversation)
        with self._lock:
            for key in list(self._indexes):
                if key.caller == caller and conversation in (None, key.conversation):
                    del self._indexes[key]

    def completed(self, turn: Turn) -> list[Message]:
        """Return a turn as providers require it: each call has a result, and then an answer."""
        if turn.state == "answered":
            return in_call_order(turn.messages)
        missing = [self._stand_in(turn, call.id) for call in unanswered_calls(turn.messages)]
        ending = Message("assistant", f"{turn.draft}\n{_NO_ANSWER}".strip())
        return [*in_call_order([*turn.messages, *missing]), ending]

    def _stand_in(self, turn: Turn, call_id: str) -> Message:
        """Say what has become of a call that has no result in its turn."""
        text, is_error = INTERRUPTED if call_id in turn.started else _NOT_MADE, True
        if call_id in turn.waits and (row := self.store.calls.get(turn.waits[call_id])):
            text, is_error, *_ = row.report or (_TEXT_OF_STATE.get(row.state, INTERRUPTED), True)
        return Message("tool", text, tool_call_id=call_id, is_error=is_error)

    def _recall(self, key: ConversationKey, question: str, open_turns: Set[str]) -> list[Message]:
        room = sys.maxsize if self.window is None else self.window
        count = None if self.window is None else room // 2 + 1 + len(open_turns)
        latest = self.store.turns.latest(key, count)
        recent: list[list[Message]] = []
        first = min([each.position for each in latest if each.id in open_turns] + [sys.maxsize])
        for turn in (each for each in reversed(latest) if each.id not in open_turns):
            messages = self.completed(turn)
            if len(messages) > room:
                if not recent and room >= 2:
                    recent, first = [self._gist(turn)], turn.position
                break
            recent.append(messages)
            room, first = room - len(messages), turn.position
        older = self._found(key, question, first) if len(latest) > len(recent) else []
        return [message for messages in (*older, *reversed(recent)) for message in messages]

    def _found(self, key: ConversationKey, question: str, before: int) -> list[list[Message]]:
        if self.new_index is None:
            return []
        indexed = self._index_of(key, self.new_index)
        with indexed.lock:
            ids = indexed.ids
            if new := self.store.turns.between(key, ids[-1] if ids else 0, before):
                gists = map(self._gist, new)
                indexed.index.add(["\n".join(each.content for each in gist) for gist in gists])
                ids += (each.position for each in new)
            if not ids:
                return []
            wanted = [ids[position] for position in indexed.index.search(question, self.top_k)]
            found = self.store.turns.at(key, wanted)
        if len(found) < len(set(wanted)):  # One was resumed, or forgotten by another process.
            with self._lock:
                self._indexes.pop(key, None)
            return self._found(key, question, before)
        return [self._gist(turn) for turn in found if turn.position < before]

    def _gist(self, turn: Turn) -> list[Message]:
        """Return the question and the answer. With no answer, only the calls show what was done."""
        if turn.state == "answered":
            return [turn.messages[0], turn.messages[-1]]
        return self.completed(turn)

    def _index_of(self, key: ConversationKey, new: Callable[[], Index]) -> _IndexedConversation:
        with self._lock:
            if key not in self._indexes:
                self._indexes[key] = _IndexedConversation(new())
                if len(self._indexes) > _MAX_INDEXES:
                    self._indexes.popitem(last=False)
            self._indexes.move_to_end(key)
            return self._indexes[key]
