"""The base class of the annotations that only `roles.Agent` binds."""

from collections.abc import Mapping
from dataclasses import dataclass

from annotated_agents.core.annotation import Site
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.annotation import ActionAnnotation, Place
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.binding.role import Role

__all__ = ["Place", "Role", "RoleAnnotation", "actions_of", "is_on_role"]


@dataclass(frozen=True)
class RoleAnnotation(ActionAnnotation):
    """An annotation that may need the parts of the agent. A subclass defines the hooks it needs."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Hook: called once for the decorated class or method, after every action is declared."""

    def bind_role_action(self, action: Action, parts: Parts) -> None:
        """Hook: like `bind_action`, for an annotation that also needs the parts of the agent."""


def is_on_role(site: Site) -> bool:
    """Return whether an annotation is on a role, as opposed to the agent."""
    return isinstance(site.owner, Role)


def actions_of(role: object, actions: Mapping[str, Action]) -> dict[str, Action]:
    """Return one role's actions, by name."""
    return {name: each for name, each in actions.items() if each.site.owner is role}
