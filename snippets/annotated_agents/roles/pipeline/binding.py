"""The base of the annotations that stand above an agent, a role or a role's method."""

from dataclasses import dataclass
from enum import Flag, auto
from typing import ClassVar

from annotated_agents.core.annotation import Decorator, Site
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly


class Place(Flag):
    """Where an annotation may stand."""

    AGENT = auto()
    ROLE = auto()
    ACTION = auto()
    METHOD = auto()
    """A method of a role or an agent that is not an action."""


@dataclass(frozen=True)
class RoleAnnotation(Decorator):
    """A subclass overrides one of the two hooks, or both."""

    places: ClassVar[Place]

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Add to the agent. This is called once, after every action has been declared."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add stages to an action: the one below this annotation, or each one of its role.

        A role's annotation yields to an action's own of the same type, unless it is repeatable.
        """
