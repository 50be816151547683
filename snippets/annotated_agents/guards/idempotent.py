"""`@Idempotent`: a repeated call gets the first one's result."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from annotated_agents.core.errors import InDoubtError, StoreError, ToolTimeoutError
from annotated_agents.core.execution import poll
from annotated_agents.guards.guard import Guard
from annotated_agents.guards.recording import Claim, columns_of, keep_record, key_of
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.annotation import Place
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.store.calls import StoredCall

_log = logging.getLogger("annotated_agents")


@dataclass(frozen=True, kw_only=True)
class Idempotent(Guard):
    """Answers a repeated call with the recorded result of the first.

    With `key`, the action takes effect at most once for each caller and key. Without `key`, it is
    safe to repeat, and only an immediate repeat is answered from the record.
    """

    places = Place.ROLE | Place.ACTION | Place.TOOL

    ttl_seconds: float = 3600
    """How long a result is kept, and so how long a key holds."""
    key: Sequence[str] = ()
    """The parameters whose values a caller may use only once."""

    def bind_action(self, action: Action) -> None:
        """Add the stages."""
        for name in self.key:
            action.site.require_known(self, "key", name, action.signature.parameters, "a parameter")
        action.is_idempotent |= not self.key
        action.replays_latest = not self.key and self.ttl_seconds > 0
        keep_record(action)
        action.wrap(Stage.KEPT_RESULT, _keep_result)
        action.wrap(Stage.IDEMPOTENCY, partial(self._once, action))

    async def _once(self, action: Action, call: Call, proceed: Handler) -> Any:
        claim: Claim = call.progress.claim
        row = await poll(partial(self._claim, action, call))
        if row.holder != claim.holder:
            return _replayed(call, row)
        claim.id, claim.is_keyed, claim.keep_seconds = row.id, bool(self.key), self.ttl_seconds
        return await proceed(call)

    async def _claim(self, action: Action, call: Call) -> StoredCall | None:
        """Return this call's row or an earlier call's, or None while that one is running."""
        origin, claim = call.origin, call.progress.claim
        store, named = origin.host.store, {name: call.arguments[name] for name in self.key}
        if not self.key:
            named = {"arguments": call.arguments, "in": origin.conversation}
        # The key of a user cannot be that of the agent itself, although their ids can be equal.
        key = key_of(call, {**named, "": call.caller.is_agent})
        columns = columns_of(action, call) | {"repeat_key": key}
        row = await store.run(
            store.calls.claim_key, columns, claim.holder, claim.id, only_latest=not self.key
        )
        is_running = row.holder != claim.holder and store.leases.is_held(row)
        if is_running and row.state == "in_doubt":
            raise ToolTimeoutError(
                f"the same call of `{call.action}` timed out, and may still finish"
            )
        return None if is_running else row


def outdate_on_other_calls(actions: Sequence[Action]) -> None:
    """A call may change what another action of its object last set or read, so it ends a replay."""

    async def outdate(others: list[str], call: Call) -> None:
        store = call.origin.host.store
        try:
            await store.run(store.calls.outdate, others)
        except StoreError as fault:
            _log.error("the call of `%s` could not be recorded: %s", call.action, fault)

    async def around(others: list[str], call: Call, proceed: Handler) -> Any:
        await outdate(others, call)  # The worker may die before the call ends.
        try:
            return await proceed(call)
        finally:
            await outdate(others, call)

    replaying = [each for each in actions if each.replays_latest]
    for action in actions:
        if others := [
            each.name for each in replaying if each is not action and _share_state(each, action)
        ]:
            action.wrap(Stage.EFFECT, partial(around, others))


def _share_state(one: Action, other: Action) -> bool:
    """Methods share their object's state, and plain functions may share anything."""
    return one.site.owner is other.site.owner or not (one.site.method or other.site.method)


async def _keep_result(call: Call, proceed: Handler) -> Any:
    """Keep the action's own result for repeats, as the output guardrails have left it."""

    def keep(result: Any) -> Any:
        call.progress.claim.result.append(result)
        return result

    try:
        result = await proceed(call)
        return result if call.progress.substitute else keep(result)
    finally:
        call.progress.after_overrun(lambda ended: keep(ended.result()))


def _replayed(call: Call, row: StoredCall) -> Any:
    earlier = f"`{call.action}` has been called with the same key (`{row.id}`)"
    if row.state == "in_doubt":
        raise InDoubtError(f"{earlier}, and may have taken effect")
    if row.result is None:
        raise InDoubtError(f"{earlier}, and ran without giving a result")
    try:
        result = call.origin.host.store.codec.read(row.result, row.id)
    except StoreError as error:
        raise InDoubtError(f"{earlier}, and succeeded, but {error}") from None
    call.progress.substitute = "replayed"
    return result
