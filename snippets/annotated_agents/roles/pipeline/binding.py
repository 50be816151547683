"""An earlier import path of `annotated_agents.roles.binding.annotation`."""

from annotated_agents.roles.binding.annotation import Place, RoleAnnotation

__all__ = ["Place", "RoleAnnotation"]
