"""The one table of calls. Approvals, confirmations, `@Idempotent` and pauses are views of it.

A call is `requested`, and then `approved`, `rejected` or `expired`. One that needs no person begins
as `approved`. A worker claims it with a lease, and marks it `started` just before its effect. It
ends as `done`, or as `in_doubt` if nobody knows whether it took effect.
"""

import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sql

from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import ArgumentError
from annotated_agents.store.codec import Codec
from annotated_agents.store.database import Database
from annotated_agents.store.leases import RELEASED, Leases
from annotated_agents.store.schema import calls

StoredCall = sql.Row[Any]
"""A row of the table."""

ENDED = ("rejected", "done", "in_doubt")
"""The states of a call that will never run from now on."""

RUN = "run:"
"""How the id of a workflow's or a plan's run begins, where it stands for that of a turn."""

_STATES_BY_PREFERENCE = ("approved", "requested", "rejected")
_FORGET_ARGUMENTS = {"arguments": None, "key": None, "given_key": None}
_SWEEP_BATCH = 100


class Calls:
    """One agent's stored calls. Each method is one transaction, and may block."""

    def __init__(
        self, database: Database, leases: Leases, codec: Codec, agent: str, clock: Clock
    ) -> None:
        self._database, self._leases, self._codec = database, leases, codec
        self._agent, self._clock = agent, clock
        self._with_latest: set[str] = set()
        """The actions of which this process has stored a latest call that is not outdated."""

    def request(self, call: Mapping[str, Any], holder: str, resumed: str = "") -> StoredCall:
        """Return the request for a call, which is added if there is none.

        An approved request is claimed for the holder, unless another worker has it.

        Args:
            call: The columns of a new request, with its arguments still as Python values.
            holder: The name under which to claim it.
            resumed: The id of the request that is being carried out, if it is known.
        """
        with self._transaction(call["caller"]) as db:
            row = self._get(db, resumed) if resumed else None
            if row is None or row.state == "expired":
                row = self._same_request(db, call)
            if row is None:
                new = {"id": uuid.uuid4().hex, "state": "requested", "awaits_resume": True}
                new["arguments"] = self._codec.write(call["arguments"], str(new["id"]))
                new["expires_at"] = self._clock.now() + call["ttl_seconds"]
                return self._insert(db, {**call, **new})
            if row.state == "approved" and not self._leases.is_held(row):
                return self._update(db, row, self._leases.held_by(holder))
            return row

    def add_decided(self, call: Mapping[str, Any], holder: str, is_approved: bool) -> StoredCall:
        """Add a call that has been decided on the spot, and claim it if it is approved."""
        state = self._leases.held_by(holder) if is_approved else {}
        state["state"] = "approved" if is_approved else "rejected"
        with self._transaction(call["caller"]) as db:
            return self._insert(db, {**call, **state, "decided_at": self._clock.now()})

    def claim_key(
        self, call: Mapping[str, Any], holder: str, claimed: str, *, only_latest: bool
    ) -> StoredCall:
        """Return the earlier call that has the same `repeat_key`, or else give this one the key.

        Args:
            call: The columns of the call.
            holder: The name under which to claim it.
            claimed: The id of its row, if its approval has given it one.
            only_latest: Takes the key from every other call of the action.
        """
        key = call["repeat_key"]
        of_action = sql.and_(calls.c.agent == self._agent, calls.c.action == call["action"])
        has_key = calls.c.repeat_key > "" if only_latest else calls.c.repeat_key == key
        with self._transaction(call["caller"]) as db:
            for row in self._select(db, of_action, has_key):
                is_running = self._leases.is_held(row)
                may_have_acted = row.state != "approved" and not self._is_due(row)
                is_kept = may_have_acted and (row.result is not None or not only_latest)
                if row.repeat_key == key and (is_running or is_kept):
                    return row
                self._drop_key(db, row)
            if only_latest:
                self._with_latest.add(call["action"])
            if claimed and (own := self._get(db, claimed)):
                return self._update(db, own, {"repeat_key": key})
            return self._insert(db, {**call, "state": "approved", **self._leases.held_by(holder)})

    def outdate(self, actions: Collection[str]) -> None:
        """Stop answering repeats from the latest call of each of some actions."""
        if not self._database.location and self._with_latest.isdisjoint(actions):
            return  # No other process can have stored one.
        latest = (calls.c.agent == self._agent, calls.c.action.in_(actions))
        # An expired row is left to the sweep, whose lock on it could otherwise cause a deadlock.
        is_live = sql.or_(calls.c.holder.is_not(None), calls.c.expires_at > self._clock.now())
        with self._database.transaction() as db:
            for row in self._select(db, *latest, calls.c.repeat_key > "", is_live):
                self._drop_key(db, row)
            self._with_latest.difference_update(actions)

    def start(self, call_id: str, holder: str, keep_seconds: float | None) -> bool:
        """Mark a claimed call as started. Return False if it has been withdrawn or forgotten."""
        until = None if keep_seconds is None else self._clock.now() + keep_seconds
        mine = (calls.c.id == call_id, calls.c.holder == holder, calls.c.state == "approved")
        with self._database.transaction() as db:
            started = calls.update().where(*mine).values(state="started", expires_at=until)
            return bool(db.execute(started).rowcount)

    def doubt(self, call_id: str, holder: str) -> None:
        """Record that a started call has timed out. Its holder may still learn how it ends."""
        mine = (calls.c.id == call_id, calls.c.holder == holder, calls.c.state == "started")
        with self._database.transaction() as db:
            db.execute(calls.update().where(*mine).values(state="in_doubt"))

    def end(self, call_id: str, holder: str, outcome: dict[str, Any], returned: Any) -> None:
        """Record how a call has ended.

        Args:
            call_id: The id of the call.
            holder: The name under which it was claimed.
            outcome: Its new columns, with `result` still as a Python value.
            returned: What its caller got, which is kept if a run is waiting for it.
        """
        with self._database.transaction() as db:
            if (row := self._get(db, call_id)) is None or row.holder not in (holder, None):
                return
            self._codec.release(call_id)
            values: dict[str, Any] = {**RELEASED, **_FORGET_ARGUMENTS, **outcome}
            if "result" in values:
                values["result"] = self._codec.write(values["result"], call_id)
            if row.waiting_turn is None:
                values |= {"awaits_resume": False, "report": None}
            elif row.waiting_turn.startswith(RUN):
                values["report"] = [*values["report"], self._codec.write(returned, call_id)]
            row = self._update(db, row, values)
            if row.repeat_key is None:
                self._drop_key(db, row)

    def release(self, call_id: str, holder: str) -> None:
        """Give back a claimed call that never began, so that it has spent nothing."""
        with self._database.transaction() as db:
            if (row := self._get(db, call_id)) is None or row.holder != holder:
                return
            if row.ttl_seconds is None:  # Nobody can resume a call that was not requested.
                db.execute(calls.delete().where(calls.c.id == call_id))
            elif row.state != "rejected":
                until = (row.decided_at or self._clock.now()) + row.ttl_seconds
                unspent = {"state": "approved", "expires_at": until, "repeat_key": None}
                self._update(db, row, {**RELEASED, **unspent})

    def decide(self, call_id: str, is_approved: bool, approver: str, note: str) -> None:
        """Record a decision. An approval can be withdrawn until it is used, a rejection cannot."""
        with self._transaction() as db:
            row = self._get(db, call_id)
            if row is None or row.ttl_seconds is None or row.state not in ("requested", "approved"):
                problem = "is unknown, expired, used or rejected"
                raise ArgumentError(f"the request `{call_id}` {problem}")
            now = self._clock.now()
            decision = {"approver": approver, "note": note, "decided_at": now}
            decision |= {"state": "approved", "expires_at": now + row.ttl_seconds}
            if not is_approved:
                decision |= {"state": "rejected", "arguments": None, "repeat_key": None, **RELEASED}
                self._codec.release(call_id)
            self._update(db, row, decision)

    def resolve(self, call_id: str, took_effect: bool) -> None:
        """Record what a person has found out about a call that was in doubt."""
        with self._transaction() as db:
            row = self._get(db, call_id)
            if row is None or row.state != "in_doubt" or self._leases.is_held(row):
                raise ArgumentError(f"the call `{call_id}` is unknown, running or not in doubt")
            text = f"This call was interrupted, and {'took' if took_effect else 'had no'} effect."
            row = self._update(db, row, {"state": "done", "report": [text, not took_effect]})
            if not took_effect or row.repeat_key is None:
                self._drop_key(db, row)

    def note_turn(
        self, db: sql.Connection, turn: str, waited_for: Collection[str], told_of: Collection[str]
    ) -> None:
        """Note, as a turn is saved, the calls that it waits for and those that it is done with."""
        if waited_for:
            db.execute(calls.update().where(calls.c.id.in_(waited_for)), {"waiting_turn": turn})
        if told_of:
            db.execute(calls.update().where(calls.c.id.in_(told_of)), {"waiting_turn": None})
            spent = (calls.c.id.in_(told_of), calls.c.state.in_([*ENDED, "expired"]))
            db.execute(calls.update().where(*spent), {"awaits_resume": False})

    def note_run(self, run: str, call_id: str, *, is_waiting: bool) -> None:
        """Note that a run waits for a call, or that it has its outcome and waits no more."""
        with self._database.transaction() as db:
            self.note_turn(
                db, run, [call_id] if is_waiting else (), () if is_waiting else [call_id]
            )
            if not is_waiting:
                db.execute(calls.update().where(calls.c.id == call_id), {"report": None})

    def get(self, call_id: str) -> StoredCall | None:
        """Return a call, unless it has been forgotten."""
        with self._transaction() as db:
            return self._get(db, call_id)

    def where(self, *conditions: sql.ColumnElement[bool]) -> list[StoredCall]:
        """Return the calls that meet some conditions, oldest first."""
        with self._transaction() as db:
            query = calls.select().where(calls.c.agent == self._agent, *conditions)
            rows = db.execute(query.order_by(calls.c.position)).all()
            # Only a row that time has changed is locked, so that a list holds up no worker.
            current = (self._get(db, row.id) if self._next_state(row) else row for row in rows)
            return [row for row in current if row is not None]

    def forget(self, db: sql.Connection, caller: str, conversation: str | None) -> None:
        """Delete a caller's calls, or those of one conversation."""
        which = [calls.c.agent == self._agent, calls.c.caller == caller]
        if conversation is not None:
            which.append(calls.c.conversation == conversation)
            # A key is the caller's, and must go on holding in the other conversations.
            keyed = calls.update().where(*which, calls.c.repeat_key.is_not(None))
            db.execute(keyed.values(conversation=None, turn=None, awaits_resume=False, report=None))
        for call_id in db.scalars(calls.delete().where(*which).returning(calls.c.id)):
            self._codec.release(call_id)

    @contextmanager
    def _transaction(self, *caller: str) -> Iterator[sql.Connection]:
        """Begin by clearing what has expired, so that no argument outstays its call."""
        with self._database.transaction(*([self._agent, *caller] if caller else [])) as db:
            due = (calls.c.agent == self._agent, calls.c.expires_at <= self._clock.now())
            query = calls.select().where(*due).limit(_SWEEP_BATCH)
            for row in db.execute(query.with_for_update(skip_locked=True)).all():
                if (row := self._current(db, row)).expires_at and not self._leases.is_held(row):
                    self._drop_key(db, self._update(db, row, _FORGET_ARGUMENTS))
            yield db

    def _same_request(self, db: sql.Connection, call: Mapping[str, Any]) -> StoredCall | None:
        """The application may carry out any request of the caller, and a chat only its own."""
        same = sql.or_(calls.c.key == call["key"], calls.c.given_key == call["given_key"])
        rows = [
            row
            for row in self._select(db, same)
            if (row.agent, row.caller) == (self._agent, call["caller"])
            and call["conversation"] in (None, row.conversation)
            and row.state in _STATES_BY_PREFERENCE
            and not (self._is_due(row) or self._leases.is_held(row))
        ]
        return min(rows, key=lambda row: _STATES_BY_PREFERENCE.index(row.state), default=None)

    def _get(self, db: sql.Connection, call_id: str) -> StoredCall | None:
        rows = self._select(db, calls.c.id == call_id)
        return next((row for row in rows if row.agent == self._agent), None)

    def _select(self, db: sql.Connection, *where: sql.ColumnElement[bool]) -> list[StoredCall]:
        rows = db.execute(calls.select().where(*where).with_for_update()).all()
        return [self._current(db, row) for row in sorted(rows, key=lambda row: row.position)]

    def _current(self, db: sql.Connection, row: StoredCall) -> StoredCall:
        """Return a row after recording what time has done to it."""
        if not (state := self._next_state(row)):
            return row
        self._codec.release(row.id)
        return self._update(db, row, {"state": state, **_FORGET_ARGUMENTS, **RELEASED})

    def _next_state(self, row: StoredCall) -> str:
        if self._leases.is_held(row):
            return ""
        if row.holder and row.state in ("started", "in_doubt"):  # Its worker has died.
            return "in_doubt"
        return "expired" if row.state in ("requested", "approved") and self._is_due(row) else ""

    def _is_due(self, row: StoredCall) -> bool:
        return row.expires_at is not None and row.expires_at <= self._clock.now()

    def _drop_key(self, db: sql.Connection, row: StoredCall) -> None:
        """Stop answering repeats from a row, and delete it unless it is still a record."""
        if self._leases.is_held(row) or (row.state == "approved" and row.ttl_seconds is not None):
            self._update(db, row, {"repeat_key": None})
            return
        self._codec.release(row.id)
        if row.reason is None and row.state != "in_doubt":
            db.execute(calls.delete().where(calls.c.id == row.id))
        else:
            self._update(db, row, {"repeat_key": None, "result": None, "expires_at": None})

    def _insert(self, db: sql.Connection, values: Mapping[str, Any]) -> StoredCall:
        new = {"id": uuid.uuid4().hex, "agent": self._agent, "requested_at": self._clock.now()}
        return db.execute(calls.insert().returning(calls), {**new, **values}).one()

    def _update(self, db: sql.Connection, row: StoredCall, values: Mapping[str, Any]) -> StoredCall:
        return db.execute(calls.update().where(calls.c.id == row.id).returning(calls), values).one()
