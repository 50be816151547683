"""The base class of the annotations that decorate an agent, a role, an action or a tool."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Flag, auto
from typing import ClassVar

from annotated_agents.core.annotation import Decorator, Site
from annotated_agents.pipeline.action import Action


class Role:
    """The base class of a role, whose `@ActionSpec` methods an agent can perform."""


class Place(Flag):
    """The kinds of class and method that an annotation may decorate."""

    AGENT = auto()
    ROLE = auto()
    ACTION = auto()
    METHOD = auto()
    """A method of a role or an agent that is not an action."""
    TOOL = auto()
    """A tool, or a class that has tools."""


@dataclass(frozen=True)
class RoleAnnotation(Decorator):
    """An annotation that `roles.Agent` binds. A subclass defines one of two hooks, or both.

    `bind(site, …)` is called once, after every action has been declared. `bind_action(action, …)`
    is called for the decorated action or tool, or for each one of the decorated class. An action's
    own annotation replaces its class's annotation of the same type, unless it is repeatable.

    A hook's other parameters name what it needs, such as `clock`. They are the fields of
    `AgentParts`, and are passed by name, as pytest passes fixtures.
    """

    places: ClassVar[Place]


def is_on_role(site: Site) -> bool:
    """Return whether an annotation is on a role, as opposed to the agent."""
    return isinstance(site.owner, Role)


def actions_of(role: object, actions: Mapping[str, Action]) -> dict[str, Action]:
    """Return one role's actions, by name."""
    return {name: each for name, each in actions.items() if each.site.owner is role}
