"""Agents that plan their way to a goal, after the annotations of Embabel."""

from annotated_agents.core.goap import Step, plan
from annotated_agents.planning.context import Context, ToolGroupError
from annotated_agents.planning.declarations import AchievesGoal, Action, Agent, Condition
from annotated_agents.planning.diagram import draw
from annotated_agents.planning.process import Result, arun, run

__all__ = [
    "AchievesGoal",
    "Action",
    "Agent",
    "Condition",
    "Context",
    "Result",
    "Step",
    "ToolGroupError",
    "arun",
    "draw",
    "plan",
    "run",
]
