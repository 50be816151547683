"""`@ApprovalRequired`: a person agrees to each call."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from annotated_agents.core.errors import AccessDeniedError, RefusalError
from annotated_agents.core.fingerprints import digest
from annotated_agents.guards.approvals import Approval, ApprovalStore
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation


class ApprovalRequiredError(RefusalError):
    """A call waits for a person. Once it is approved, make the call again or resume the chat.

    Args:
        approval: The request that waits.
    """

    pauses_chat = False
    """Whether a chat stops at this call until `Agent.resume` is called."""

    def __init__(self, approval: Approval) -> None:
        super().__init__(f"`{approval.action}` waits for a person's approval: {approval.reason}")
        self.approval = approval


@dataclass(frozen=True, kw_only=True)
class ApprovalRequired(RoleAnnotation):
    """Runs an action or a tool once for each approval of the same caller and the same arguments."""

    places = Place.ACTION | Place.TOOL
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"ttl_seconds": (0.001, math.inf)}

    reason: str = "Sensitive operation"
    """The explanation that is shown to the person who decides."""
    ttl_seconds: float = 900
    """How long a request waits, and then how long the decision lasts."""
    pause: bool = False
    """Stops a chat at the call until `Agent.resume`. By default the model is told, and goes on."""

    def bind_action(self, action: Action, approvals: ApprovalStore) -> None:
        """Add the stage."""
        aliases = action.parameters.aliases

        async def check(call: Call, proceed: Handler) -> Any:
            sent = action.parameters.by_alias(call.arguments)
            shown = action.mask.data(sent)
            if not isinstance(shown, dict):  # One of the values contains itself.
                shown = {name: action.mask.data({name: each}, sent) for name, each in sent.items()}
            request = Approval(
                uuid.uuid4().hex, call.action, shown, call.caller.id, self.reason, call.conversation
            )
            key = digest([call.action, call.caller.id, call.arguments])
            decision = await approvals.database.run(
                approvals.redeem, key, request, aliases, self.ttl_seconds
            )
            if isinstance(decision, Approval):
                waiting = ApprovalRequiredError(decision)
                waiting.pauses_chat = self.pause
                raise waiting
            if not decision:
                raise AccessDeniedError(f"`{call.action}` was rejected")
            return await proceed(call)

        action.lists_iterators = True
        action.wrap(Stage.APPROVAL, check)
