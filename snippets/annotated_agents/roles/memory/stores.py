"""Where exchanges are kept. An exchange is a question, the calls that it led to, and the answer."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from annotated_agents.core.values import as_data
from annotated_agents.models.messages import Message, ToolCall

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"AAMe")
_BUSY_SECONDS = 30

Exchange = Sequence[Message]


class VolatileStore:
    """Lasts as long as the agent."""

    def __init__(self) -> None:
        self._exchanges: dict[str, list[Exchange]] = {}

    def load(self, caller: str, latest: int | None) -> list[Exchange]:
        """Return a caller's latest exchanges, or all of them, oldest first."""
        return self._exchanges.get(caller, [])[-(latest or 0) :]

    def append(self, caller: str, exchange: Exchange) -> None:
        """Keep an exchange."""
        self._exchanges.setdefault(caller, []).append(exchange)

    def forget(self, caller: str) -> None:
        """Delete a caller's exchanges."""
        self._exchanges.pop(caller, None)


class SQLiteStore:
    """One row an exchange, committed before `chat` returns, so a kill leaves no half of one."""

    def __init__(self, path: Path, agent: str) -> None:
        self._path, self._agent = path.absolute(), agent
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(mode=0o600)
        with self._transaction() as db:
            db.execute("BEGIN IMMEDIATE")
            owner, version, tables = (
                db.execute(query).fetchone()[0]
                for query in (
                    "PRAGMA application_id",
                    "PRAGMA user_version",
                    "PRAGMA schema_version",
                )
            )
            if not tables:
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT}")
                db.execute(
                    "CREATE TABLE exchanges (id INTEGER PRIMARY KEY, agent, caller, messages)"
                )
                db.execute("CREATE INDEX conversations ON exchanges (agent, caller, id)")
            elif owner != _APPLICATION_ID:
                raise ValueError("it is another program's database")
            elif version > FORMAT:
                raise ValueError(f"it has format {version}, and this release reads up to {FORMAT}")

    def load(self, caller: str, latest: int | None) -> list[Exchange]:
        """Return a caller's latest exchanges, or all of them, oldest first."""
        select = "SELECT messages FROM exchanges WHERE agent = ? AND caller = ? ORDER BY id DESC"
        with self._transaction() as db:
            rows = db.execute(f"{select} LIMIT ?", (self._agent, caller, latest or -1)).fetchall()
        return [_exchange(text) for (text,) in reversed(rows)]

    def append(self, caller: str, exchange: Exchange) -> None:
        """Keep an exchange."""
        text = json.dumps(exchange, default=_stored)
        with self._transaction() as db:
            db.execute("INSERT INTO exchanges VALUES (NULL, ?, ?, ?)", (self._agent, caller, text))

    def forget(self, caller: str) -> None:
        """Delete a caller's exchanges, and overwrite their bytes."""
        with self._transaction() as db:
            db.execute("PRAGMA secure_delete = ON")
            db.execute(
                "DELETE FROM exchanges WHERE agent = ? AND caller = ?", (self._agent, caller)
            )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as db, db:
            yield db


def _stored(message: Message) -> dict[str, object]:
    """Spelt out, so that a change to `Message` cannot change the format unseen."""
    return {
        "role": message.role,
        "content": message.content,
        "tool_calls": [
            {"name": each.name, "arguments": as_data(each.arguments), "id": each.id}
            for each in message.tool_calls
        ],
        "tool_call_id": message.tool_call_id,
        "is_error": message.is_error,
    }


def _exchange(text: str) -> Exchange:
    return [
        Message(**each | {"tool_calls": tuple(ToolCall(**call) for call in each["tool_calls"])})
        for each in json.loads(text)
    ]
