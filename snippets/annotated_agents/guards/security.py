"""`@Security`: who may call an action, what it can reach, and what is kept out of its records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.errors import AccessDeniedError
from annotated_agents.guards.guard import Guard
from annotated_agents.guards.sandbox import Sandbox
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.annotation import Place
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.pipeline.origin import Origin


@dataclass(frozen=True, kw_only=True)
class Security(Guard):
    """Restricts who may call. A caller must satisfy every one that a method has or inherits."""

    places = Place.ROLE | Place.ACTION | Place.TOOL
    identified_by = None

    allowed_callers: Sequence[str] = ()
    """The caller's id must be one of these. The agent's own name stands for the agent itself."""
    allowed_roles: Sequence[str] = ()
    """The caller must have one of these roles."""
    required_permissions: Sequence[str] = ()
    """The caller must have all of these permissions."""
    mask_fields: Sequence[str] = ()
    """Further arguments and fields to keep out of records and error text."""
    sandbox: Sandbox | None = None
    """Runs the method in a child process, with limits on time, memory, files and network."""

    def bind_action(self, action: Action) -> None:
        """Add the stage, and keep the action from a model whose caller would be refused."""

        async def check(call: Call, proceed: Handler) -> Any:
            if reason := objection(self, call.origin):
                raise AccessDeniedError(f"`{call.action}` is refused: {call.caller.id} {reason}")
            return await proceed(call)

        if self.sandbox:
            self.sandbox.enclose(action)
        action.mask.add(self.mask_fields)
        action.gates.append(lambda call: not objection(self, call.origin))
        action.wrap(Stage.SECURITY, check)


def objection(security: Security, origin: Origin) -> str:
    """Return why a caller is refused, or empty text if it is not."""
    caller, callers, roles = origin.caller, security.allowed_callers, set(security.allowed_roles)
    is_impostor = caller.id == origin.host.name and not caller.is_agent
    if callers and (is_impostor or caller.id not in callers):
        return "is not an allowed caller"
    if roles and roles.isdisjoint(caller.roles):
        return f"has none of the roles {', '.join(sorted(roles))}"
    lacking = set(security.required_permissions).difference(caller.permissions)
    return f"lacks {', '.join(sorted(lacking))}" if lacking else ""
