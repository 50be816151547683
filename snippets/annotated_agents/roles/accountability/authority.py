"""What an agent may do, and until when."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from annotated_agents.core.errors import AccessDeniedError
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage
from annotated_agents.tools.toolbox import Function


@dataclass(frozen=True, kw_only=True)
class AuthorityScope:
    """Limits that are fixed before an agent runs. `None` is no limit."""

    actions: Collection[str] | None = None
    tools: Collection[str] | None = None
    """Plain and built-in tools, and those of MCP servers."""
    expires_at: datetime | None = None

    def __post_init__(self) -> None:
        if isinstance(self.actions, str) or isinstance(self.tools, str):
            raise TypeError("a scope's actions and tools are lists of names, not text")

    @classmethod
    def unrestricted(cls, duration: timedelta) -> Self:
        """Return a scope that allows everything, from now for a time."""
        return cls(expires_at=datetime.now(UTC) + duration)

    def objection(self, now: float, *, action: str | None = None, tool: str | None = None) -> str:
        """Say why a call is outside the scope, or nothing if it is inside."""
        if self.expires_at and now >= self.expires_at.timestamp():
            return f"the agent's authority expired at {self.expires_at.isoformat()}"
        for name, allowed in ((action, self.actions), (tool, self.tools)):
            if name is not None and allowed is not None and name not in allowed:
                return f"`{name}` is outside the agent's authority"
        return ""


def enforce(scope: AuthorityScope, assembly: Assembly, tools: Sequence[Function]) -> list[Function]:
    """Put every action within a scope, and return the tools within it."""
    for action in assembly.actions.values():
        _limit_action(scope, assembly, action)
    return [_limit_tool(scope, assembly, tool) for tool in tools]


def _limit_action(scope: AuthorityScope, assembly: Assembly, action: Action) -> None:
    def objection(call: Call) -> str:
        tool = str(call.arguments.get("tool")) if action.served_tools else None
        return scope.objection(assembly.clock.now(), action=action.name, tool=tool)

    def authorise(call: Call, proceed: Handler) -> Any:
        if reason := objection(call):
            raise AccessDeniedError(reason)
        return proceed(call)

    action.gates.append(lambda call: not objection(call))
    action.wrap(Stage.AUTHORITY, authorise)


def _limit_tool(scope: AuthorityScope, assembly: Assembly, tool: Function) -> Function:
    def objection() -> str:
        return scope.objection(assembly.clock.now(), tool=tool.spec.name)

    def run(arguments: Mapping[str, Any]) -> Any:
        if reason := objection():
            raise AccessDeniedError(reason)
        return tool.run(arguments)

    return replace(tool, run=run, is_offered=lambda: not objection())
