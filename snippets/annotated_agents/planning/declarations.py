"""The four annotations. What they mean is decided together, in `domain`."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotated_agents.core.annotation import Decorator


@dataclass(frozen=True, kw_only=True)
class Agent(Decorator):
    """Marks a class whose actions are planned towards one goal."""

    name: str = ""
    """The agent's name in the log, the report and the diagram; by default its class's name."""
    description: str = ""
    """What the agent does. This starts the log, and is the system prompt of its actions."""


@dataclass(frozen=True, kw_only=True)
class Action(Decorator):
    """Marks a method as a step, which needs its parameters' types and makes its return type."""

    pre: Sequence[str] = ()
    """Conditions that must be true for the action to run."""
    post: Sequence[str] = ()
    """Conditions that the action is expected to make true. The planner relies on them."""
    can_rerun: bool = False
    """Lets the action run again when a plan needs it."""
    cost: float = 0.0
    """The action's cost. The plan with the lowest total is chosen."""


@dataclass(frozen=True, kw_only=True)
class AchievesGoal(Decorator):
    """Marks the one action whose result ends the run."""

    description: str = ""
    """What reaching the goal means, for the log, the report and the diagram."""


@dataclass(frozen=True, kw_only=True)
class Condition(Decorator):
    """Marks a method that says whether something is true of the values so far."""

    name: str = ""
    """The condition's name in `pre` and `post`; by default the name of the method."""
    cost: float = 0.0
    """Of the conditions that a plan depends on, the cheapest is evaluated first."""
