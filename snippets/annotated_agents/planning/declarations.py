"""The four annotations. What they mean is decided together, in `domain`."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotated_agents.core.annotation import Decorator


@dataclass(frozen=True, kw_only=True)
class Agent(Decorator):
    """Marks a class whose actions are planned towards one goal."""

    name: str = ""
    """What the log, the report and the diagram call it; by default the name of the class."""
    description: str = ""
    """What it does. It opens the log, and the system prompt of its actions."""


@dataclass(frozen=True, kw_only=True)
class Action(Decorator):
    """Marks a method that needs the types of its parameters, and makes its return type."""

    pre: Sequence[str] = ()
    """Conditions that must be true for it to run."""
    post: Sequence[str] = ()
    """Conditions that it is expected to make true. This is a promise, and is not checked."""
    can_rerun: bool = False
    """Lets it run again when a plan needs it."""
    cost: float = 0.0
    """The plan with the lowest total is chosen."""


@dataclass(frozen=True, kw_only=True)
class AchievesGoal(Decorator):
    """Marks the one action whose result ends the run."""

    description: str = ""
    """What reaching the goal means, for the log, the report and the diagram."""


@dataclass(frozen=True, kw_only=True)
class Condition(Decorator):
    """Marks a method that says whether something is true of the values so far."""

    name: str = ""
    """What `pre` and `post` call it; by default the name of the method."""
    cost: float = 0.0
    """Of the conditions that a plan depends on, the cheapest is evaluated first."""
