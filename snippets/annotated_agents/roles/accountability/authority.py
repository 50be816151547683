"""What an agent may do, and until when."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import AccessDeniedError
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage


@dataclass(frozen=True, kw_only=True)
class AuthorityScope:
    """Limits on what an agent may call, which are fixed before it runs."""

    actions: Collection[str] | None = None
    """The names of the actions that the agent may perform; by default all."""
    tools: Collection[str] | None = None
    """The tools that it may call, MCP tools included; by default none if `actions` is set."""
    expires_at: datetime | None = None
    """The time from which the agent may call nothing at all."""

    def __post_init__(self) -> None:
        if isinstance(self.actions, str) or isinstance(self.tools, str):
            raise TypeError("a scope's actions and tools are lists of names, not text")

    @classmethod
    def unrestricted(cls, duration: timedelta) -> Self:
        """Return a scope that allows everything, from now until `duration` has passed."""
        return cls(expires_at=datetime.now(UTC) + duration)

    def objection(self, now: float, *, action: str | None = None, tool: str | None = None) -> str:
        """Return why a call is outside the scope, or empty text if it is inside."""
        if self.expires_at and now >= self.expires_at.timestamp():
            return f"the agent's authority expired at {self.expires_at.isoformat()}"
        tools = () if self.tools is None and self.actions is not None else self.tools
        for name, allowed in ((action, self.actions), (tool, tools)):
            if name is not None and allowed is not None and name not in allowed:
                return f"`{name}` is outside the agent's authority"
        return ""


def enforce(scope: AuthorityScope, action: Action, clock: Clock) -> None:
    """Refuse the calls of an action or a tool that are outside a scope, and do not offer it."""

    def objection(call: Call) -> str:
        if action.tool:
            return scope.objection(clock.now(), tool=action.name)
        tool = str(call.arguments.get("tool")) if action.server else None
        return scope.objection(clock.now(), action=action.name, tool=tool)

    async def authorise(call: Call, proceed: Handler) -> Any:
        if reason := objection(call):
            raise AccessDeniedError(reason)
        return await proceed(call)

    action.is_guarded = True
    action.gates.append(lambda call: not objection(call))
    action.wrap(Stage.AUTHORITY, authorise)
