"""The stored calls that concern a person: requests, decisions, and calls that are in doubt."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from annotated_agents.core.errors import ArgumentError
from annotated_agents.core.execution import run_async
from annotated_agents.pipeline.origin import AgentName
from annotated_agents.pipeline.parameters import Arguments
from annotated_agents.store.calls import StoredCall
from annotated_agents.store.schema import calls
from annotated_agents.store.store import Store


@dataclass(frozen=True)
class Approval:
    """A stored call, as it is shown to the person who decides on it."""

    id: str
    """Identifies the call to `approve`, `reject`, `resolve` and `resume`."""
    action: str
    """The name of the action or the tool."""
    arguments: Mapping[str, Any]
    """The arguments as JSON data, under the names that the model uses. Secrets are hidden."""
    caller: str
    """The id of the caller."""
    reason: str
    """Why the call needs approval."""
    conversation: str = ""
    """The id of the conversation in which the call was requested, if it has one."""
    state: Literal[
        "requested", "approved", "rejected", "expired", "started", "done", "in_doubt"
    ] = "requested"
    """How far the call had got when it was read."""
    approver: str = ""
    """Who decided, as given to `approve` or `reject`."""
    decided_at: datetime | None = None
    """When the decision was made."""
    note: str = ""
    """The approver's reason."""


def approval_of(row: StoredCall) -> Approval:
    """Return a stored call without its real arguments."""
    return Approval(
        row.id,
        row.action,
        Arguments(row.shown["arguments"], row.shown["aliases"]),
        row.caller or AgentName(row.agent),
        row.reason or "",
        row.conversation or "",
        row.state,
        row.approver or "",
        None if row.decided_at is None else datetime.fromtimestamp(row.decided_at, UTC),
        row.note or "",
    )


class Approvals:
    """The calls that wait for a person, which `Agent.approvals` returns.

    They are kept with the agent's memory, so they survive a restart if that has a `path`.
    Each list has the oldest call first.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def pending(self) -> list[Approval]:
        """Return the requests that wait for a decision."""
        return self._listed(calls.c.state == "requested", state="requested")

    def unresumed(self) -> list[Approval]:
        """Return the requests that have been decided, and that nobody has resumed yet."""
        waiting = (calls.c.awaits_resume.is_(True), calls.c.state != "requested")
        return [
            approval_of(row)
            for row in self._store.calls.where(*waiting)
            if row.state == "approved" or (row.waiting_turn and row.state != "expired")
        ]

    def in_doubt(self) -> list[Approval]:
        """Return the calls that were begun, and of which nobody knows whether they took effect."""
        return self._listed(calls.c.state.in_(["started", "in_doubt"]), state="in_doubt")

    def history(self, caller: str | None = None) -> list[Approval]:
        """Return the calls on which a person has decided, with who did, when and why.

        Args:
            caller: The id of the one caller whose calls to return; by default everyone's.
        """
        which: list[Any] = [calls.c.decided_at.is_not(None)]
        if caller is not None:
            which.append(calls.c.caller == ("" if isinstance(caller, AgentName) else caller))
        return list(map(approval_of, self._store.calls.where(*which)))

    def approve(self, approval_id: str, *, by: str = "", why: str = "") -> None:
        """Allow the requested call one attempt.

        Args:
            approval_id: The id of the request.
            by: Who decides, for `history`.
            why: The reason for the decision, for `history`.
        """
        self._decide(approval_id, True, by, why)

    def reject(self, approval_id: str, *, by: str = "", why: str = "") -> None:
        """Refuse the requested call. It is not requested again until the decision expires.

        Args:
            approval_id: The id of the request.
            by: Who decides, for `history`.
            why: The reason for the decision, for `history`.
        """
        self._decide(approval_id, False, by, why)

    def resolve(self, call_id: str, *, took_effect: bool) -> None:
        """Record what you have found out about a call that was in doubt.

        Args:
            call_id: The id of the call.
            took_effect: If this is false, a call with the same `@Idempotent` key may run again.
        """
        self._store.calls.resolve(str(call_id), took_effect)

    async def apending(self) -> list[Approval]:
        """Do what `pending` does, without blocking the event loop."""
        return await run_async(self._store.run(self.pending))

    async def aunresumed(self) -> list[Approval]:
        """Do what `unresumed` does, without blocking the event loop."""
        return await run_async(self._store.run(self.unresumed))

    async def ain_doubt(self) -> list[Approval]:
        """Do what `in_doubt` does, without blocking the event loop."""
        return await run_async(self._store.run(self.in_doubt))

    async def ahistory(self, caller: str | None = None) -> list[Approval]:
        """Do what `history` does, without blocking the event loop."""
        return await run_async(self._store.run(self.history, caller))

    async def aapprove(self, approval_id: str, *, by: str = "", why: str = "") -> None:
        """Do what `approve` does, without blocking the event loop."""
        await run_async(self._store.run(self.approve, approval_id, by=by, why=why))

    async def areject(self, approval_id: str, *, by: str = "", why: str = "") -> None:
        """Do what `reject` does, without blocking the event loop."""
        await run_async(self._store.run(self.reject, approval_id, by=by, why=why))

    async def aresolve(self, call_id: str, *, took_effect: bool) -> None:
        """Do what `resolve` does, without blocking the event loop."""
        await run_async(self._store.run(self.resolve, call_id, took_effect=took_effect))

    def _decide(self, approval_id: str, is_approved: bool, by: str, why: str) -> None:
        if not all(isinstance(each, str) for each in (approval_id, by, why)):
            raise ArgumentError("the id of a request, `by` and `why` must be text")
        self._store.calls.decide(approval_id, is_approved, by, why)

    def _listed(self, condition: Any, *, state: str) -> list[Approval]:
        """Reading a row brings its state up to date, so the state is checked again afterwards."""
        rows = self._store.calls.where(condition)
        return [approval_of(row) for row in rows if row.state == state]
