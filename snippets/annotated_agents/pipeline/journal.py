"""The journal of a run, by which a workflow or a plan goes on after a pause.

A resumed run starts from the top. Each step, model reply and call that had ended is not done again,
but gives what the journal holds. Only a run that has paused is ever written to the store.
"""

import contextvars
import threading
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from annotated_agents.core.digest import digest
from annotated_agents.core.errors import AgentError, ArgumentError, InDoubtError, PauseError
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.origin import Origin, acting_from
from annotated_agents.store.calls import RUN, StoredCall
from annotated_agents.store.turns import Turn

_Value = TypeVar("_Value")


class Journal:
    """What one run has done. Its entries form a tree, in which an ended part has no branches."""

    def __init__(self, origin: Origin, turn: Turn) -> None:
        self.origin, self.turn = origin, turn
        self.lock = threading.RLock()
        self.holder = ""
        """The holder of the run's lease, once the run is in the store."""
        stored: Any = (
            origin.host.store.codec.read(turn.journal, turn.id) if turn.journal else ({}, None)
        )
        self.entries: dict[str, Any] = stored[0]
        self.restored: Any = stored[1]
        """What `checkpoint` returned when the run was last saved, or None for a new run."""
        self.checkpoint: Callable[[], Any] = dict
        """Returns whatever else the run needs in order to go on."""
        self.can_go_on = True
        """Whether a run that has failed for a passing reason may be resumed again."""

    async def save(self) -> None:
        """Write the journal, if the run is in the store."""
        if self.holder:
            await self.origin.host.store.run(self._write)

    def _write(self) -> None:
        store, turn = self.origin.host.store, self.turn
        with self.lock:
            store.codec.release(turn.id)
            turn.journal = store.codec.write((self.entries, self.checkpoint()), turn.id)
            store.turns.save(self.origin.key, turn, self.holder, as_latest=False)


class Slot:
    """The place of one part of a run in its journal, and of the parts within that one."""

    def __init__(self, journal: Journal, entry: dict[str, Any]) -> None:
        self.journal, self.entry = journal, entry
        self._counts: Counter[str] = Counter()

    def next(self, label: str) -> "Slot":
        """Return the place of the next part within this one that has a label."""
        with self.journal.lock:
            self._counts[label] += 1
            parts = self.entry.setdefault("parts", {})
            return Slot(self.journal, parts.setdefault(f"{self._counts[label]} {label}", {}))

    def has_passed_over(self, prefix: str) -> bool:
        """Return whether an earlier attempt had a part whose label begins so, and this has not."""
        with self.journal.lock:
            numbered = (key.split(" ", 1) for key in self.entry.get("parts", ()))
            return any(
                label.startswith(prefix) and int(number) > self._counts[label]
                for number, label in numbered
            )

    def note(self, *, is_final: bool = False, **facts: Any) -> None:
        """Add to the entry, or with `is_final` replace it and all the parts within it."""
        with self.journal.lock:
            if is_final:
                self.entry.clear()
            self.entry.update(facts)

    async def once(self, work: Callable[[], Awaitable[_Value]]) -> _Value:
        """Return the result of some work, which is done unless the journal has it."""
        if "result" not in self.entry:
            with within(self):
                self.note(result=await work(), is_final=True)
            await self.journal.save()
        result: _Value = self.entry["result"]
        return result

    async def apart(self, work: Callable[[str], Awaitable[_Value]]) -> _Value:
        """Do what `once` does, for work that keeps its own record of how far it has got.

        The work is given the id of the request that it last paused for, or empty text.
        """

        async def attempt() -> _Value:
            try:
                with within(None):
                    return await work(self.entry.get("waits") or "")
            except PauseError as pause:
                self.note(waits=pause.request_id)
                self.journal.turn.approvals.append(pause.request_id)
                raise

        return await self.once(attempt)


_current: contextvars.ContextVar[Slot | None] = contextvars.ContextVar("slot", default=None)
current_slot = _current.get


@contextmanager
def within(slot: Slot | None) -> Iterator[None]:
    """Enter a part of the run, or with None leave the run's journal altogether."""
    token = _current.set(slot)
    try:
        yield
    finally:
        _current.reset(token)


def next_slot(label: str) -> Slot | None:
    """Return the place of the next part that has a label, or None outside a run."""
    return slot.next(label) if (slot := _current.get()) else None


async def once(label: str, work: Callable[[], Awaitable[_Value]]) -> _Value:
    """Return the result of some work, which within a run is not done a second time."""
    slot = next_slot(label)
    return await (slot.once(work) if slot else work())


def journaled(run: Handler, call: Call, *, is_step: bool = False) -> Awaitable[Any]:
    """Make a call of an action or a tool, which within a run is not made a second time."""
    if (outer := _current.get()) is None:
        return run(call)
    name = f"call {call.action} "
    slot = outer.next(name if is_step else name + digest(call.arguments))
    if slot.journal.holder and not slot.entry and outer.has_passed_over(name):
        problem = "with other arguments than before the pause, and might so act twice"
        raise ArgumentError(f"the resumed step calls `{call.action}` {problem}")
    if call.origin.conversation is None:
        call.origin = replace(call.origin, conversation=slot.journal.turn.id)
    return _call_once(slot, run, call, is_step=is_step)


async def _call_once(slot: Slot, run: Handler, call: Call, *, is_step: bool) -> Any:
    entry, journal, store = slot.entry, slot.journal, call.origin.host.store
    if "result" in entry or "error" in entry:
        call.progress.is_from_journal = True
        call.progress.arguments = call.arguments if entry["has_begun"] else None
    else:
        request = entry.get("waits")
        try:
            outcome: dict[str, Any] = {"result": await _attempt(slot, run, call)}
        except PauseError as pause:
            # If the function had begun, it was a call of its own that needed approval.
            waits = None if call.progress.arguments is not None else pause.request_id
            slot.note(waits=waits, is_started=False)
            journal.turn.approvals.append(pause.request_id)
            if waits:
                await store.run(store.calls.note_run, journal.turn.id, waits, is_waiting=True)
            raise
        except BaseException as error:
            is_unspent = call.progress.arguments is None and _is_passing(error)
            if is_unspent or is_step:
                slot.note(is_started=False)
            if (is_unspent and request) or is_step or not isinstance(error, Exception):
                raise
            outcome = {"error": error}
        slot.note(**outcome, has_begun=call.progress.arguments is not None, is_final=True)
        await journal.save()
        if request:
            await store.run(store.calls.note_run, journal.turn.id, request, is_waiting=False)
    if "error" in entry:
        raise entry["error"]
    return entry["result"]


async def _attempt(slot: Slot, run: Handler, call: Call) -> Any:
    if request := slot.entry.get("waits"):
        row = await call.origin.host.store.when_idle(request)
        if row and row.state in ("done", "in_doubt"):
            return _outcome_of(row, call)
        call.resumed = request
    elif slot.entry.get("is_started"):
        raise InDoubtError(f"`{call.action}` was interrupted, and may have taken effect")
    else:
        slot.note(is_started=True)
        await slot.journal.save()
    with within(slot), acting_from(call.origin):
        return await run(call)


def _outcome_of(row: StoredCall, call: Call) -> Any:
    """Return the result of a request that ran while the run itself was not there to see it."""
    call.progress.arguments = call.arguments
    match row.report:
        case [_, False, result]:
            return call.origin.host.store.codec.read(result, row.id)
        case [text, *_] if row.state == "done":
            raise InDoubtError(f"`{row.action}` has been carried out, and gave no result: {text}")
    raise InDoubtError(f"`{row.action}` was interrupted, and may have taken effect")


def _is_passing(error: BaseException | None) -> bool:
    """Return whether an error, or one that caused it, might not happen again."""
    if error is None or not isinstance(error, Exception):
        return error is not None
    return (isinstance(error, AgentError) and error.is_retryable) or _is_passing(error.__cause__)


@asynccontextmanager
async def run_with_journal(origin: Origin, approval: str | None) -> AsyncIterator[Journal | None]:
    """Begin a run, or with the id of a request resume one, and store it if it pauses.

    A run that a step of another run starts is a part of that one, and has no journal of its own.
    """
    store = origin.host.store
    if approval is None and (outer := next_slot(f"run {origin.host.name}")):
        origin.conversation = outer.journal.turn.id
        with within(outer), acting_from(origin):
            yield None
    elif approval is None:
        turn = Turn([])
        turn.id = origin.conversation = origin.turn = RUN + turn.id
        journal = Journal(origin, turn)
        try:
            with within(Slot(journal, journal.entries)), acting_from(origin):
                yield journal
        except PauseError:
            async with store.holding(origin.key) as journal.holder:
                turn.state = "paused"
                await journal.save()
            raise
    else:
        missing = ArgumentError(
            f"the caller `{origin.caller.id}` has no run that waits for `{approval}`"
        )
        if not (
            key := await store.run(store.turns.run_waiting_for, origin.stored_caller, approval)
        ):
            raise missing
        origin.conversation = origin.turn = key.conversation
        async with store.holding(key) as holder:
            if not (stored := await store.run(store.turns.waiting_for, key, approval)):
                raise missing
            async with _resumed(Journal(origin, stored), holder) as journal:
                yield journal


@asynccontextmanager
async def _resumed(journal: Journal, holder: str) -> AsyncIterator[Journal]:
    store, turn = journal.origin.host.store, journal.turn
    journal.holder, turn.state, is_over = holder, "running", True
    try:
        with within(Slot(journal, journal.entries)), acting_from(journal.origin):
            yield journal
    except BaseException as error:
        is_over = not isinstance(error, PauseError) and not (
            journal.can_go_on and _is_passing(error)
        )
        raise
    finally:
        if is_over:
            store.codec.release(turn.id)
            await store.run(store.turns.delete, turn.id)
        else:
            turn.state, turn.approvals = "paused", list(dict.fromkeys(turn.approvals))
            await journal.save()
