"""Agents that are composed into workflows, after the annotation of LangChain4j."""

from annotated_agents.workflows.agent import Agent, Prompt
from annotated_agents.workflows.compensation import CompensateFor
from annotated_agents.workflows.errors import AgentInvocationError, MissingArgumentError
from annotated_agents.workflows.patterns import conditional, loop, parallel, sequence
from annotated_agents.workflows.recovery import Failure, Recovery
from annotated_agents.workflows.scope import Scope, TypedKey
from annotated_agents.workflows.supervisor import supervisor
from annotated_agents.workflows.tool_calls import Tools
from annotated_agents.workflows.workflow import Result, Workflow

__all__ = [
    "Agent",
    "AgentInvocationError",
    "CompensateFor",
    "Failure",
    "MissingArgumentError",
    "Prompt",
    "Recovery",
    "Result",
    "Scope",
    "Tools",
    "TypedKey",
    "Workflow",
    "conditional",
    "loop",
    "parallel",
    "sequence",
    "supervisor",
]
