"""Conversations and their turns. A turn is a question, the calls that it led to, and the answer."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import sqlalchemy as sql

from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import StoreError
from annotated_agents.models.messages import Message
from annotated_agents.store.calls import Calls
from annotated_agents.store.database import Database
from annotated_agents.store.leases import RELEASED, Leases
from annotated_agents.store.messages import message_from, stored_message
from annotated_agents.store.schema import conversations, turns


class ConversationKey(NamedTuple):
    """Identifies a conversation. The parts are never joined, so no id can reach another caller."""

    caller: str
    conversation: str


@dataclass
class Turn:
    """A turn as it is stored. A call in its last message that has no result has not ended."""

    messages: list[Message]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    state: Literal["running", "paused", "failed", "answered"] = "running"
    position: int = 0
    """Its place among the turns, or 0 until it has been saved."""
    started: list[str] = field(default_factory=list)
    """The model's ids of the calls that have been begun, and have no result yet."""
    waits: dict[str, str] = field(default_factory=dict)
    """The stored call that each waiting call is, by the model's id for it."""
    approvals: list[str] = field(default_factory=list)
    """Every request that the turn has waited for. Any of them resumes it."""
    draft: str = ""
    """The part of an answer that the caller had been shown when the turn failed."""
    journal: Any = None
    """For the run of a workflow or a plan, which is stored as a turn, what it has done so far."""


_PROGRESS = ("started", "waits", "approvals", "draft", "journal")


class Turns:
    """One agent's conversations. Each method is one transaction, and may block."""

    def __init__(
        self, database: Database, leases: Leases, calls: Calls, agent: str, clock: Clock
    ) -> None:
        self._database, self._leases, self._calls = database, leases, calls
        self._agent, self._clock = agent, clock

    def acquire(self, key: ConversationKey, holder: str) -> dict[str, str] | None:
        """Take a conversation's lease and return its states, unless another worker holds it."""
        values = {**self._leases.held_by(holder), "updated_at": self._clock.now()}
        with self._database.transaction(self._agent, key.caller) as db:
            if (row := self._conversation(db, key)) is None:
                db.execute(conversations.insert(), {**self._columns(key), **values})
            elif self._leases.is_held(row):
                return None
            else:
                db.execute(conversations.update().where(*self._of(conversations, key)), values)
        return dict(row.state or {}) if row else {}

    def release(self, key: ConversationKey, holder: str) -> None:
        """Give a conversation's lease back. One that holds nothing is deleted."""
        mine = (*self._of(conversations, key), conversations.c.holder == holder)
        is_empty = (conversations.c.state.is_(None), ~sql.exists().where(*self._of(turns, key)))
        with self._database.transaction(self._agent, key.caller) as db:
            db.execute(conversations.delete().where(*mine, *is_empty))
            db.execute(conversations.update().where(*mine), RELEASED)

    def states(self, key: ConversationKey) -> dict[str, str]:
        """Return the state of each state machine that has left its first one in a conversation."""
        with self._database.transaction() as db:
            return dict(getattr(self._conversation(db, key), "state", None) or {})

    def move(self, key: ConversationKey, machine: str, state: str) -> None:
        """Set the state of a state machine."""
        with self._database.transaction(self._agent, key.caller) as db:
            if (row := self._conversation(db, key)) is None:
                db.execute(
                    conversations.insert(), {**self._columns(key), "state": {machine: state}}
                )
            else:
                states = {"state": {**(row.state or {}), machine: state}}
                db.execute(conversations.update().where(*self._of(conversations, key)), states)

    def conversations_of(self, caller: str) -> list[sql.Row[Any]]:
        """Return a caller's conversations, the latest first, each with `is_paused`."""
        names = ("agent", "caller", "conversation")
        same = [turns.c[name] == conversations.c[name] for name in names]
        is_paused = sql.exists().where(*same, turns.c.state == "paused").label("is_paused")
        own = (conversations.c.agent == self._agent, conversations.c.caller == caller)
        order = (conversations.c.updated_at.desc().nulls_last(), conversations.c.conversation)
        with self._database.transaction() as db:
            return list(
                db.execute(sql.select(conversations, is_paused).where(*own).order_by(*order))
            )

    def save(self, key: ConversationKey, turn: Turn, holder: str, *, as_latest: bool) -> None:
        """Add a turn or update it, unless its conversation has been forgotten.

        Args:
            key: The conversation.
            turn: The turn, whose `position` is set here.
            holder: The holder of the conversation's lease.
            as_latest: Moves the turn to the end of the conversation.
        """
        values: dict[str, Any] = {
            "state": turn.state,
            "messages": [stored_message(each) for each in list(turn.messages)],
            "progress": {name: value for name in _PROGRESS if (value := getattr(turn, name))},
        }
        with self._database.transaction(self._agent, key.caller) as db:
            if (row := self._conversation(db, key)) is None:
                return
            if row.holder != holder and turn.state == "running":
                raise StoreError("this worker was silent for too long, and lost the conversation")
            if not turn.position or as_latest:
                if turn.position:
                    db.execute(turns.delete().where(turns.c.id == turn.id))
                values |= {"id": turn.id, **self._columns(key)}
                inserted = db.execute(turns.insert().returning(turns.c.position), values)
                turn.position = inserted.scalar_one()
            else:
                db.execute(turns.update().where(turns.c.id == turn.id), values)
            if turn.journal:  # A run notes its requests itself, since another store may have them.
                return
            waiting = set(turn.waits.values())
            # A turn that has failed can still be resumed by any of its requests.
            told_of = set(turn.approvals) - waiting if turn.state in ("paused", "answered") else ()
            self._calls.note_turn(db, turn.id, waiting, told_of)

    def amend(self, turn_id: str, old: Message, new: Message) -> None:
        """Replace a message in a turn that another worker may have resumed since."""
        with self._database.transaction() as db:
            mine = turns.c.id == turn_id
            stored = db.scalar(sql.select(turns.c.messages).where(mine).with_for_update()) or ()
            messages = [
                stored_message(new) if each == stored_message(old) else each for each in stored
            ]
            db.execute(turns.update().where(mine), {"messages": messages})

    def latest(self, key: ConversationKey, count: int | None) -> list[Turn]:
        """Return a conversation's latest turns, or all of them, oldest first."""
        return self._select(key, limit=count)

    def between(self, key: ConversationKey, after: int, before: int) -> list[Turn]:
        """Return the turns whose positions lie strictly between two."""
        return self._select(key, turns.c.position > after, turns.c.position < before)

    def at(self, key: ConversationKey, positions: Collection[int]) -> list[Turn]:
        """Return those of some turns that still exist."""
        return self._select(key, turns.c.position.in_(positions))

    def waiting_for(self, key: ConversationKey, approval: str) -> Turn | None:
        """Return the first unanswered turn that a request for approval resumes."""
        unanswered = self._select(key, turns.c.state != "answered")
        return next((each for each in unanswered if approval in each.approvals), None)

    def run_waiting_for(self, caller: str, approval: str) -> ConversationKey | None:
        """Return the conversation of the caller's stored run that a request resumes."""
        own = (turns.c.agent == self._agent, turns.c.caller == caller)
        query = sql.select(turns.c.conversation, turns.c.progress).where(*own)
        mentions = sql.cast(turns.c.progress, sql.Text).contains(approval, autoescape=True)
        with self._database.transaction() as db:
            rows = db.execute(query.where(mentions)).all()
        found = (row for row in rows if approval in row.progress.get("approvals", ()))
        return next((ConversationKey(caller, row.conversation) for row in found), None)

    def delete(self, turn_id: str) -> None:
        """Delete a run that has ended."""
        with self._database.transaction() as db:
            db.execute(turns.delete().where(turns.c.id == turn_id))

    def forget(self, caller: str, conversation: str | None) -> None:
        """Delete one conversation of a caller, or all of them, with their calls."""
        with self._database.transaction(self._agent, caller) as db:
            for table in (conversations, turns):
                which = [table.c.agent == self._agent, table.c.caller == caller]
                if conversation is not None:
                    which.append(table.c.conversation == conversation)
                db.execute(table.delete().where(*which))
            self._calls.forget(db, caller, conversation)

    def _conversation(self, db: sql.Connection, key: ConversationKey) -> sql.Row[Any] | None:
        return db.execute(conversations.select().where(*self._of(conversations, key))).first()

    def _select(
        self, key: ConversationKey, *where: sql.ColumnElement[bool], limit: int | None = None
    ) -> list[Turn]:
        query = turns.select().where(*self._of(turns, key), *where)
        with self._database.transaction() as db:
            rows = db.execute(query.order_by(turns.c.position.desc()).limit(limit)).all()
        return [
            Turn(
                list(map(message_from, row.messages)),
                row.id,
                row.state,
                row.position,
                **row.progress,
            )
            for row in reversed(rows)
        ]

    def _columns(self, key: ConversationKey) -> dict[str, Any]:
        return {"agent": self._agent, **key._asdict()}

    def _of(self, table: sql.Table, key: ConversationKey) -> list[sql.ColumnElement[bool]]:
        return [table.c[name] == value for name, value in self._columns(key).items()]
