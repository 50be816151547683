"""Keep a call in the stored table, from its claim to its end, so that it never acts twice."""

import logging
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from annotated_agents.core.digest import digest
from annotated_agents.core.errors import AccessDeniedError, StoreError
from annotated_agents.core.values import walk
from annotated_agents.guards.doubt import may_have_been_served, was_cut_short
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.pipeline.reports import report_of

_log = logging.getLogger("annotated_agents")


@dataclass
class Claim:
    """A call's hold on its row. The stages of approval and of `@Idempotent` fill it in."""

    holder: str
    id: str = ""
    """The id of the row, once the call has one."""
    is_approved: bool = False
    """A person has agreed to one attempt."""
    is_keyed: bool = False
    """It has a key that allows one effect."""
    keep_seconds: float | None = None
    """How long repeats are answered from the row."""
    result: list[Any] = field(default_factory=list)
    """The result for those repeats, once there is one."""
    is_in_doubt: bool = False


def keep_record(action: Action) -> None:
    """Add the stages that record the start and the end of each call that claims a row."""
    action.lists_iterators = action.is_guarded = True
    if not action.has_stage(Stage.RECORD):
        action.wrap(Stage.RECORD, partial(_record, action))
        action.announce_effects()
        action.wrap(Stage.EFFECT, _watch)


def columns_of(action: Action, call: Call) -> dict[str, Any]:
    """Return what every stored call holds."""
    sent = action.parameters.by_alias(call.arguments)
    if not isinstance(shown := action.mask.data(sent), dict):  # One of the values contains itself.
        shown = {name: action.mask.data({name: each}, sent) for name, each in sent.items()}
    return {
        "caller": call.origin.stored_caller,
        "conversation": call.origin.conversation,
        "turn": call.origin.turn,
        "action": call.action,
        "shown": {"arguments": shown, "aliases": action.parameters.aliases},
    }


def key_of(call: Call, arguments: Mapping[str, Any]) -> str:
    """Return the key that two calls share if they have the same action, caller and arguments."""
    return digest([call.action, call.caller.id, arguments])


def given_key_of(call: Call) -> str:
    """Return the key of the arguments as they were given, before any default was generated."""
    given = call.progress.given or {}
    is_used_up = any(isinstance(each, Iterator) for each in walk(given))
    return key_of(call, call.arguments if is_used_up else given)


def is_in_doubt(call: Call) -> bool:
    """Return whether a call that must act at most once may have acted, or may yet."""
    claim: Claim | None = call.progress.claim
    if claim is None or not (claim.is_approved or claim.is_keyed):
        return False
    return claim.is_in_doubt or call.progress.overrun is not None


async def _record(action: Action, call: Call, proceed: Handler) -> Any:
    store, progress = call.origin.host.store, call.progress
    progress.claim = claim = Claim(store.leases.new_holder())

    async def start() -> None:
        if not await store.run(store.calls.start, claim.id, claim.holder, claim.keep_seconds):
            raise AccessDeniedError(f"`{call.action}` was withdrawn before it began")

    def finish_late(ended: Future[Any]) -> Any:
        error = ended.exception()
        _end(action, call, None if error else ended.result(), error)
        return ended.result()

    progress.before_effect += (start,)
    try:
        result = await proceed(call)
    except BaseException as error:
        await store.run(_end, action, call, None, error, is_running=bool(progress.overrun))
        raise
    else:
        await store.run(_end, action, call, result, None, is_running=bool(progress.overrun))
        return result
    finally:
        progress.after_overrun(finish_late)


async def _watch(call: Call, proceed: Handler) -> Any:
    """Note how an attempt ends, before a retry or a fallback can hide it."""
    progress = call.progress
    claim: Claim = progress.claim
    claim.is_in_doubt = False
    try:
        return await proceed(call)
    except BaseException as error:
        if progress.arguments is not None:
            # An approval is spent whatever the error, but a key would be free for a second effect.
            is_open = was_cut_short(error) or (claim.is_keyed and may_have_been_served(error))
            claim.is_in_doubt = progress.is_in_doubt or is_open
            progress.is_spent = claim.is_approved or (claim.is_keyed and claim.is_in_doubt)
        raise


def _end(
    action: Action,
    call: Call,
    result: Any,
    error: BaseException | None,
    *,
    is_running: bool = False,
) -> None:
    store, progress = call.origin.host.store, call.progress
    claim: Claim = progress.claim
    try:
        if claim.id and is_running:
            store.calls.doubt(claim.id, claim.holder)
        elif claim.id and progress.arguments is None and not progress.substitute:
            store.calls.release(claim.id, claim.holder)
        elif claim.id:
            report = [report_of(action, call, result, error), error is not None]
            store.calls.end(claim.id, claim.holder, {**_outcome(call), "report": report}, result)
    except StoreError as fault:  # The row stays in doubt, and the caller still gets the result.
        _log.error("the end of `%s` could not be recorded: %s", call.action, fault)
    finally:
        if not is_running:
            store.leases.drop(claim.holder)


def _outcome(call: Call) -> dict[str, Any]:
    claim: Claim = call.progress.claim
    outcome: dict[str, Any] = {"state": "in_doubt" if claim.is_in_doubt else "done"}
    has_acted = claim.is_in_doubt or call.progress.has_returned or call.progress.is_committed
    if claim.keep_seconds is not None and (claim.result or (claim.is_keyed and has_acted)):
        outcome["expires_at"] = call.origin.host.clock.now() + claim.keep_seconds
        return outcome | ({"result": claim.result[0]} if claim.result else {})
    if not (claim.is_approved or claim.is_keyed):  # It is safe to repeat, so no doubt matters.
        outcome["state"] = "done"
    return outcome | {"repeat_key": None}
