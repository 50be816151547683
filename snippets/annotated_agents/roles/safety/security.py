"""`@Security`: who may call an action, and what is kept out of its records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.annotation import only
from annotated_agents.core.errors import AccessDeniedError
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage


@dataclass(frozen=True, kw_only=True)
class Security(RoleAnnotation):
    """Checks the `Caller`. On an action, a member that is left out is taken from the role's."""

    places = Place.ROLE | Place.ACTION

    allowed_callers: Sequence[str] = ()
    """The caller's id must be one of these."""
    allowed_roles: Sequence[str] = ()
    """The caller must have one of these roles."""
    required_permissions: Sequence[str] = ()
    """The caller must have all of these."""
    mask_fields: Sequence[str] = ()
    """Arguments and fields to keep out of audit logs, traces, events and approvals."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add the stage, and keep the action from a model whose caller would be refused."""
        # Were the role's replaced outright, masking one field would open the action to everyone.
        inherited = only(type(action.site.owner), Security) or self
        callers = self.allowed_callers or inherited.allowed_callers
        roles = set(self.allowed_roles or inherited.allowed_roles)
        permissions = set(self.required_permissions or inherited.required_permissions)
        masked = {name.casefold() for name in (*self.mask_fields, *inherited.mask_fields)}
        action.mask.add(masked)
        for pair in action.parameters.aliases.items():
            if masked.intersection(map(str.casefold, pair)):
                action.mask.add(pair)

        def objection(call: Call) -> str:
            if callers and call.caller.id not in callers:
                return "is not an allowed caller"
            if roles and roles.isdisjoint(call.caller.roles):
                return f"has none of the roles {', '.join(sorted(roles))}"
            lacking = permissions.difference(call.caller.permissions)
            return f"lacks {', '.join(sorted(lacking))}" if lacking else ""

        def check(call: Call, proceed: Handler) -> Any:
            if reason := objection(call):
                raise AccessDeniedError(f"`{call.action}` is refused: {call.caller.id} {reason}")
            return proceed(call)

        action.gates.append(lambda call: not objection(call))
        action.wrap(Stage.SECURITY, check)
