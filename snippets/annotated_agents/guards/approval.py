"""`@ApprovalRequired` and `confirm`: a person agrees to each call."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from annotated_agents.core.errors import AccessDeniedError, ArgumentError, PauseError
from annotated_agents.core.execution import invoke
from annotated_agents.guards.approvals import Approval, approval_of
from annotated_agents.guards.guard import Guard
from annotated_agents.guards.recording import columns_of, given_key_of, keep_record, key_of
from annotated_agents.models.messages import ToolCall
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.annotation import Place
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.store.calls import StoredCall


class ApprovalRequiredError(PauseError):
    """A call waits for a person. Once it is approved, resume it or make the call again.

    Args:
        approval: The request that waits.
    """

    pauses_chat = False
    """Whether a chat stops at this call until `Agent.resume` is called."""

    def __init__(self, approval: Approval) -> None:
        super().__init__(f"`{approval.action}` waits for a person's approval: {approval.reason}")
        self.approval, self.request_id = approval, approval.id


class SpentError(ArgumentError):
    """Another worker has taken the request that was to be carried out."""


@dataclass(frozen=True, kw_only=True)
class ApprovalRequired(Guard):
    """Runs an action or a tool only once a person has approved that call, and then only once."""

    places = Place.ACTION | Place.TOOL
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"ttl_seconds": (0.001, math.inf)}

    reason: str = "Sensitive operation"
    """The explanation that is shown to the person who decides."""
    ttl_seconds: float = 900
    """How long a request waits, and then how long the decision lasts."""
    pause: bool = False
    """Stops a chat at the call until `Agent.resume`. By default the model is told, and goes on."""

    def bind_action(self, action: Action) -> None:
        """Add the stage."""

        async def check(call: Call, proceed: Handler) -> Any:
            host, claim = call.origin.host, call.progress.claim
            request = columns_of(action, call) | {
                "key": key_of(call, call.arguments),
                "given_key": given_key_of(call),
                "arguments": dict(call.arguments),
                "reason": self.reason,
                "ttl_seconds": self.ttl_seconds,
            }
            store = host.store
            row = await store.run(store.calls.request, request, claim.holder, call.resumed)
            if row.state == "requested":
                waiting = ApprovalRequiredError(approval_of(row))
                waiting.pauses_chat = self.pause
                raise waiting
            if row.state == "rejected":
                raise rejection_of(row)
            if row.holder != claim.holder:
                raise SpentError(f"the request `{row.id}` has already been carried out")
            claim.id, claim.is_approved = row.id, True
            if row.key == request["key"]:
                return await proceed(call)
            if row.arguments is None:
                problem = "has masked arguments and is from an earlier release; make the call again"
                raise ArgumentError(f"the request `{row.id}` {problem}")
            # A default was generated afresh, or extracted afresh. What was approved is what runs.
            return await proceed(call.with_arguments(store.codec.read(row.arguments, row.id)))

        keep_record(action)
        action.wrap(Stage.APPROVAL, check)


def rejection_of(row: StoredCall) -> AccessDeniedError:
    """Return the error for a call that a person has rejected."""
    return AccessDeniedError(f"`{row.action}` was rejected")


def require_confirmation(action: Action) -> None:
    """Add the stage that asks `confirm`. That is an approval which is decided on the spot."""

    async def check(call: Call, proceed: Handler) -> Any:
        store, claim = call.origin.host.store, call.progress.claim
        if (confirm := call.origin.confirm) is None:
            raise AccessDeniedError(f"`{action.name}` needs confirmation, and no one can give it")
        shown = action.parameters.by_alias(copied(call.arguments))
        answer = await invoke(
            confirm, ToolCall(action.name, shown, getattr(call.tool_call, "id", ""))
        )
        # A call that also needs an approval is stored as that request.
        if not action.has_stage(Stage.APPROVAL):
            decided = columns_of(action, call) | {"reason": "Confirmation", "approver": "confirm"}
            row = await store.run(store.calls.add_decided, decided, claim.holder, answer is True)
            if answer is True:
                claim.id, claim.is_approved = row.id, True
        require_consent(answer, f"`{action.name}` was not confirmed")
        return await proceed(call)

    keep_record(action)
    action.wrap(Stage.CONFIRMATION, check)


def copied(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy, so that a hook cannot change the values that it has agreed to."""
    try:
        return copy.deepcopy(dict(arguments))
    except TypeError:  # Code has passed something like a connection.
        return dict(arguments)


def require_consent(answer: Any, refusal: str) -> None:
    """Only True is consent, so a hook that forgets to return a value blocks the call."""
    if answer is not True:
        raise AccessDeniedError(f"{refusal}: {answer}" if isinstance(answer, str) else refusal)
