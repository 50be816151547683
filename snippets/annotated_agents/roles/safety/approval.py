"""`@ApprovalRequired`: a person agrees to each call."""

import math
import threading
import uuid
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import AccessDeniedError, ArgumentError, RefusalError
from annotated_agents.core.values import fingerprint
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage


@dataclass(frozen=True)
class Approval:
    """What a person is asked to agree to."""

    id: str
    action: str
    arguments: Mapping[str, Any]
    """With the masked fields hidden."""
    caller: str
    reason: str


class ApprovalRequiredError(RefusalError):
    """The call waits for a person. Once it is approved, make it again."""

    def __init__(self, approval: Approval) -> None:
        super().__init__(f"`{approval.action}` waits for a person's approval: {approval.reason}")
        self.approval = approval


@dataclass(frozen=True, kw_only=True)
class ApprovalRequired(RoleAnnotation):
    """Runs an action once for each approval of that caller and those very arguments."""

    places = Place.ACTION
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"ttl_seconds": (0.001, math.inf)}

    reason: str = "Sensitive operation"
    """Is shown to the person who decides."""
    ttl_seconds: float = 900
    """How long a request waits, and then how long the decision lasts."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add the stage."""
        approvals = Approvals.of(assembly)

        def check(call: Call, proceed: Handler) -> Any:
            shown = action.mask.data(call.arguments)
            request = Approval(uuid.uuid4().hex, call.action, shown, call.caller.id, self.reason)
            key = (call.action, call.caller.id, fingerprint(call.arguments))
            approvals._redeem(key, request, self.ttl_seconds)
            return proceed(call)

        action.wrap(Stage.APPROVAL, check)


@dataclass
class _Entry:
    approval: Approval
    ttl_seconds: float
    expires_at: float
    is_approved: bool | None = None


class Approvals:
    """The requests of one agent. They last as long as it does."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._entries: dict[Hashable, _Entry] = {}
        self._lock = threading.Lock()

    @classmethod
    def of(cls, assembly: Assembly) -> "Approvals":
        """Return an agent's."""
        return assembly.provide(cls, lambda: cls(assembly.clock))

    def pending(self) -> list[Approval]:
        """Return the requests that wait, oldest first."""
        with self._lock:
            return [each.approval for each in self._live().values() if each.is_approved is None]

    def approve(self, approval_id: str) -> None:
        """Let the call through, once."""
        self._decide(approval_id, is_approved=True)

    def reject(self, approval_id: str) -> None:
        """Refuse the call, without asking again until the decision expires."""
        self._decide(approval_id, is_approved=False)

    def _decide(self, approval_id: str, *, is_approved: bool) -> None:
        with self._lock:
            for entry in self._live().values():
                if entry.approval.id == approval_id and entry.is_approved is not False:
                    entry.is_approved = is_approved
                    entry.expires_at = self._clock.now() + entry.ttl_seconds
                    return
        raise ArgumentError(f"the request `{approval_id}` is unknown, expired, used or rejected")

    def _redeem(self, key: Hashable, request: Approval, ttl_seconds: float) -> None:
        with self._lock:
            fresh = _Entry(request, ttl_seconds, self._clock.now() + ttl_seconds)
            entry = self._live().setdefault(key, fresh)
            if entry.is_approved is None:
                raise ApprovalRequiredError(entry.approval)
            if not entry.is_approved:
                raise AccessDeniedError(f"`{request.action}` was rejected")
            del self._entries[key]

    def _live(self) -> dict[Hashable, _Entry]:
        now = self._clock.now()
        self._entries = {key: each for key, each in self._entries.items() if now < each.expires_at}
        return self._entries
