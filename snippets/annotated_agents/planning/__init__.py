"""Agents that plan their way to a goal, after the annotations of Embabel."""

from annotated_agents.core.goap import Step, plan
from annotated_agents.planning.budget import Budget
from annotated_agents.planning.context import Context, PromptRunner, ToolGroupError
from annotated_agents.planning.declarations import AchievesGoal, Action, Agent, Condition
from annotated_agents.planning.diagram import draw
from annotated_agents.planning.process import Result
from annotated_agents.planning.running import approvals, arun, run
from annotated_agents.planning.tool_groups import CoreToolGroups

__all__ = [
    "AchievesGoal",
    "Action",
    "Agent",
    "Budget",
    "Condition",
    "Context",
    "CoreToolGroups",
    "PromptRunner",
    "Result",
    "Step",
    "ToolGroupError",
    "approvals",
    "arun",
    "draw",
    "plan",
    "run",
]
