"""The tables of format 3."""

import json
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Column

FORMAT = 3


class Name(sql.TypeDecorator[str]):
    """Text from outside. It is escaped, since no database holds a lone surrogate and few a NUL."""

    impl = sql.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sql.Dialect) -> str | None:
        """Return the text as ASCII. Different texts stay different."""
        return None if value is None else value.encode("unicode_escape").decode()

    def process_result_value(self, value: str | None, dialect: sql.Dialect) -> str | None:
        """Return the original text."""
        return None if value is None else value.encode().decode("unicode_escape")


class Data(sql.TypeDecorator[Any]):
    """JSON, kept as ASCII text for the same reason."""

    impl = sql.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sql.Dialect) -> str | None:
        """Return the data as text."""
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: sql.Dialect) -> Any:
        """Return the data."""
        return None if value is None else json.loads(value)


metadata = sql.MetaData()
_SERIAL = sql.BigInteger().with_variant(sql.Integer, "sqlite")


def _owner() -> list[Column[Any]]:
    """The caller is empty for the agent itself, which no user's id can be."""
    return [Column("agent", Name, nullable=False), Column("caller", Name, nullable=False)]


def _lease() -> list[Column[Any]]:
    return [Column("holder", sql.Text, index=True), Column("lease_until", sql.Double)]


formats = sql.Table("agent_format", metadata, Column("version", sql.Integer, nullable=False))

conversations = sql.Table(
    "agent_conversations",
    metadata,
    *_owner(),
    Column("conversation", Name, nullable=False),
    Column("state", Data),
    Column("updated_at", sql.Double),
    *_lease(),
    sql.PrimaryKeyConstraint("agent", "caller", "conversation"),
)

turns = sql.Table(
    "agent_turns",
    metadata,
    Column("position", _SERIAL, primary_key=True),
    Column("id", Name, nullable=False, unique=True),
    *_owner(),
    Column("conversation", Name, nullable=False),
    Column("state", sql.Text, nullable=False),
    Column("messages", Data, nullable=False),
    Column("progress", Data, nullable=False),
    sql.Index("agent_turns_by_conversation", "agent", "caller", "conversation", "position"),
    # A position is never used again, so a stale one cannot name another caller's turn.
    sqlite_autoincrement=True,
)

calls = sql.Table(
    "agent_calls",
    metadata,
    Column("position", _SERIAL, primary_key=True),
    Column("id", Name, nullable=False, unique=True),
    *_owner(),
    Column("conversation", Name),
    Column("turn", Name),
    Column("action", Name, nullable=False),
    Column("state", sql.Text, nullable=False),
    Column("key", sql.Text, index=True),
    Column("given_key", sql.Text, index=True),
    Column("repeat_key", sql.Text),
    Column("arguments", Data),
    Column("shown", Data, nullable=False),
    Column("reason", Name),
    Column("requested_at", sql.Double),
    Column("ttl_seconds", sql.Double),
    Column("expires_at", sql.Double),
    Column("approver", Name),
    Column("decided_at", sql.Double),
    Column("note", Name),
    Column("awaits_resume", sql.Boolean, nullable=False, default=False),
    Column("waiting_turn", Name),
    Column("result", Data),
    Column("report", Data),
    *_lease(),
    sql.Index("agent_calls_by_caller", "agent", "caller", "conversation"),
    sql.Index("agent_calls_by_expiry", "agent", "expires_at"),
    sql.Index("agent_calls_by_repeat", "agent", "action", "repeat_key"),
    sql.Index("agent_calls_by_resumption", "agent", "awaits_resume"),
    sql.Index("agent_calls_by_state", "agent", "state"),
    sqlite_autoincrement=True,
)
