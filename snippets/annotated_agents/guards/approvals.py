"""The requests for approval of one agent, and the decisions on them."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import ArgumentError
from annotated_agents.core.execution import Runner
from annotated_agents.pipeline.parameters import Arguments
from annotated_agents.store.database import Database, storable


@dataclass(frozen=True)
class Approval:
    """A call that a person is asked to agree to."""

    id: str
    """Identifies the request to `approve`, `reject` and `Agent.resume`."""
    action: str
    """The name of the action or the tool."""
    arguments: Mapping[str, Any]
    """The arguments as JSON data, under the names that the model uses. Masked fields are hidden."""
    caller: str
    """The id of the caller."""
    reason: str
    """Why the call needs approval."""
    conversation: str = ""
    """The id of the conversation in which the call was first requested, if it has one."""


class ApprovalStore:
    """Requests by the call that they cover. Each method is one transaction, and may block."""

    def __init__(self, database: Database, agent: str, clock: Clock) -> None:
        self.database, self._agent, self._clock = database, storable(agent), clock

    def pending(self) -> list[Approval]:
        """Return the requests that wait, oldest first."""
        select = "SELECT request FROM approvals WHERE agent = ? AND is_approved IS NULL"
        with self._without_expired() as db:
            rows = db.execute(f"{select} ORDER BY rowid", (self._agent,)).fetchall()
        return [_approval(text) for (text,) in rows]

    def decide(self, approval_id: str, is_approved: bool) -> None:
        """Record a decision. An approval can be withdrawn until it is used, a rejection cannot."""
        with self._without_expired() as db:
            changed = db.execute(
                """UPDATE approvals SET is_approved = ?, expires_at = ? + ttl_seconds
                WHERE id = ? AND agent = ? AND is_approved IS NOT 0""",
                (is_approved, self._clock.now(), storable(approval_id), self._agent),
            ).rowcount
        if not changed:
            raise ArgumentError(
                f"the request `{approval_id}` is unknown, expired, used or rejected"
            )

    def redeem(
        self, call: str, request: Approval, aliases: Mapping[str, str], ttl_seconds: float
    ) -> Approval | bool:
        """Return the decision on a call, using up an approval, or else the request that waits."""
        select = "SELECT id, request, is_approved FROM approvals WHERE agent = ? AND call = ?"
        with self._without_expired() as db:
            if found := db.execute(select, (self._agent, call)).fetchone():
                approval_id, text, is_approved = found
                if is_approved:
                    db.execute("DELETE FROM approvals WHERE id = ?", (approval_id,))
                return _approval(text) if is_approved is None else bool(is_approved)
            text = json.dumps({**vars(request), "aliases": aliases}, default=str)
            db.execute(
                "INSERT INTO approvals VALUES (?, ?, ?, ?, ?, ?, NULL)",
                (request.id, self._agent, call, text, ttl_seconds, self._clock.now() + ttl_seconds),
            )
        return _approval(text)

    @contextmanager
    def _without_expired(self) -> Iterator[sqlite3.Connection]:
        with self.database.transaction() as db:
            delete = "DELETE FROM approvals WHERE agent = ? AND expires_at <= ?"
            db.execute(delete, (self._agent, self._clock.now()))
            yield db


class Approvals:
    """The calls that wait for a person, which `Agent.approvals` returns.

    They are kept with the agent's memory, so they survive a restart if that has a `path`.
    """

    def __init__(self, store: ApprovalStore, runner: Runner) -> None:
        self._store, self._runner = store, runner

    def pending(self) -> list[Approval]:
        """Return the requests that wait for a decision, oldest first."""
        return self._store.pending()

    def approve(self, approval_id: str) -> None:
        """Allow the requested call to run once."""
        self._store.decide(approval_id, True)

    def reject(self, approval_id: str) -> None:
        """Refuse the requested call. It is not requested again until the decision expires."""
        self._store.decide(approval_id, False)

    async def apending(self) -> list[Approval]:
        """Do what `pending` does, without blocking the event loop."""
        return await self._runner.run_async(self._store.database.run(self.pending))

    async def aapprove(self, approval_id: str) -> None:
        """Do what `approve` does, without blocking the event loop."""
        await self._runner.run_async(self._store.database.run(self.approve, approval_id))

    async def areject(self, approval_id: str) -> None:
        """Do what `reject` does, without blocking the event loop."""
        await self._runner.run_async(self._store.database.run(self.reject, approval_id))


def _approval(text: str) -> Approval:
    fields = json.loads(text)
    arguments = Arguments(fields.pop("arguments"), fields.pop("aliases"))
    return Approval(arguments=arguments, **fields)
