"""`@Security`: who may call an action, and what is kept out of its records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.annotation import only
from annotated_agents.core.errors import AccessDeniedError
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.tools.tool import class_of


@dataclass(frozen=True, kw_only=True)
class Security(RoleAnnotation):
    """Restricts who may call. On a method, an option that is left out is taken from its class."""

    places = Place.ROLE | Place.ACTION | Place.TOOL

    allowed_callers: Sequence[str] = ()
    """The caller's id must be one of these."""
    allowed_roles: Sequence[str] = ()
    """The caller must have one of these roles."""
    required_permissions: Sequence[str] = ()
    """The caller must have all of these permissions."""
    mask_fields: Sequence[str] = ()
    """Arguments and fields to keep out of audit logs, traces, events and approvals."""

    def bind_action(self, action: Action) -> None:
        """Add the stage, and keep the action from a model whose caller would be refused."""
        # Were the role's replaced outright, masking one field would open the action to everyone.
        inherited = only(class_of(action.site), Security) or self
        callers = self.allowed_callers or inherited.allowed_callers
        roles = set(self.allowed_roles or inherited.allowed_roles)
        permissions = set(self.required_permissions or inherited.required_permissions)
        masked = {name.casefold() for name in (*self.mask_fields, *inherited.mask_fields)}
        action.mask.add(masked)
        action.mask.add_aliases(action.parameters.aliases.items())
        for parameter in action.signature.parameters.values() if masked else ():
            action.mask.add_aliases_in(parameter.annotation)

        def objection(call: Call) -> str:
            if callers and call.caller.id not in callers:
                return "is not an allowed caller"
            if roles and roles.isdisjoint(call.caller.roles):
                return f"has none of the roles {', '.join(sorted(roles))}"
            lacking = permissions.difference(call.caller.permissions)
            return f"lacks {', '.join(sorted(lacking))}" if lacking else ""

        async def check(call: Call, proceed: Handler) -> Any:
            if reason := objection(call):
                raise AccessDeniedError(f"`{call.action}` is refused: {call.caller.id} {reason}")
            return await proceed(call)

        action.gates.append(lambda call: not objection(call))
        action.wrap(Stage.SECURITY, check)
