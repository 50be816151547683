"""Store exchanges. An exchange is a question, the calls that it led to, and the answer."""

import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from annotated_agents.core.values import as_data
from annotated_agents.models.messages import Attachment, Message, ToolCall, Usage
from annotated_agents.store.database import Database, storable

Exchange = Sequence[Message]

_OF_CONVERSATION = "FROM exchanges WHERE agent = ? AND caller = ? AND conversation = ?"


class ConversationKey(NamedTuple):
    """Identifies a conversation. The parts are never joined, so no id can reach another caller."""

    caller: str
    conversation: str


class ExchangeStore:
    """One agent's exchanges, one to a row. Each method is one transaction, and may block."""

    def __init__(self, database: Database, agent: str) -> None:
        self._database, self._agent = database, storable(agent)

    def latest(self, key: ConversationKey, count: int | None) -> dict[int, Exchange]:
        """Return a conversation's latest exchanges, or all of them, by id and oldest first."""
        return self._select(key, "ORDER BY id DESC LIMIT ?", -1 if count is None else count)

    def between(self, key: ConversationKey, after: int, before: int) -> dict[int, Exchange]:
        """Return the exchanges whose ids lie strictly between two."""
        return self._select(key, "AND id > ? AND id < ?", after, before)

    def with_ids(self, key: ConversationKey, ids: Collection[int]) -> dict[int, Exchange]:
        """Return those of some exchanges that still exist."""
        return self._select(key, f"AND id IN ({', '.join('?' * len(ids))})", *ids)

    def save(
        self, key: ConversationKey, row: int | None, exchange: Exchange, waits_for: Collection[str]
    ) -> int:
        """Add an exchange, or update one unless it has been forgotten, and return its id.

        Args:
            key: The conversation.
            row: The exchange's id, if it has been saved before.
            exchange: Its messages so far.
            waits_for: The ids of the approvals by which it can be resumed.
        """
        text = json.dumps([_stored(each) for each in exchange])
        with self._database.transaction() as db:
            if row is None:
                row = self._insert(db, key, text)
            else:
                db.execute("UPDATE exchanges SET messages = ? WHERE id = ?", (text, row))
            db.executemany(
                "INSERT OR REPLACE INTO paused_turns SELECT ?, id FROM exchanges WHERE id = ?",
                [(approval, row) for approval in waits_for],
            )
        return row

    def claim(self, caller: str, approval: str) -> tuple[ConversationKey, int, Exchange] | None:
        """Take a caller's paused exchange, so that nobody else can, and make it the latest."""
        with self._database.transaction() as db:
            found = db.execute(
                """SELECT id, conversation, messages FROM exchanges JOIN paused_turns
                ON exchange = id WHERE approval = ? AND agent = ? AND caller = ?""",
                (storable(approval), self._agent, storable(caller)),
            ).fetchone()
            if found is None:
                return None
            row, name, text = found
            name = name.decode(errors="surrogatepass") if isinstance(name, bytes) else name
            key = ConversationKey(caller, name)
            db.execute("DELETE FROM exchanges WHERE id = ?", (row,))
            return key, self._insert(db, key, text), _exchange(text)

    def forget(self, caller: str, conversation: str | None) -> None:
        """Delete one conversation of a caller, or all of them."""
        with self._database.transaction() as db:
            if conversation is None:
                delete = "DELETE FROM exchanges WHERE agent = ? AND caller = ?"
                db.execute(delete, (self._agent, storable(caller)))
            else:
                key = ConversationKey(caller, conversation)
                db.execute(f"DELETE {_OF_CONVERSATION}", self._values(key))

    def _select(self, key: ConversationKey, clause: str, *values: int) -> dict[int, Exchange]:
        query = f"SELECT id, messages {_OF_CONVERSATION} {clause}"
        with self._database.transaction() as db:
            rows = db.execute(query, (*self._values(key), *values)).fetchall()
        return {row: _exchange(text) for row, text in sorted(rows)}

    def _insert(self, db: Any, key: ConversationKey, text: str) -> int:
        insert = "INSERT INTO exchanges VALUES (NULL, ?, ?, ?, ?)"
        row: int = db.execute(insert, (*self._values(key), text)).lastrowid
        return row

    def _values(self, key: ConversationKey) -> tuple[str | bytes, ...]:
        return self._agent, storable(key.caller), storable(key.conversation)


def _stored(message: Message) -> dict[str, object]:
    """Each field is spelt out, so that a change to `Message` cannot change the format unseen."""
    optional = {
        "attachments": [[each.media_type, each.data] for each in message.attachments],
        "provider_data": message.provider_data,
        "usage": message.usage and [message.usage.input_tokens, message.usage.output_tokens],
    }
    return {
        "role": message.role,
        "content": message.content,
        "tool_calls": [
            {"name": each.name, "arguments": as_data(each.arguments), "id": each.id}
            for each in message.tool_calls
        ],
        "tool_call_id": message.tool_call_id,
        "is_error": message.is_error,
        **{name: value for name, value in optional.items() if value},
    }


def _exchange(text: str) -> Exchange:
    return [
        Message(
            each["role"],
            each["content"],
            tuple(ToolCall(**call) for call in each["tool_calls"]),
            each["tool_call_id"],
            each["is_error"],
            tuple(Attachment(*pair) for pair in each.get("attachments", ())),
            each.get("provider_data"),
            Usage(*each["usage"]) if "usage" in each else None,
        )
        for each in json.loads(text)
    ]
