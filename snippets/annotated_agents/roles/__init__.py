"""Agents made of roles, after the annotations of TnsAI."""

from annotated_agents.roles.agent import Agent
from annotated_agents.roles.guards import *  # noqa: F403
from annotated_agents.roles.knowledge import *  # noqa: F403
from annotated_agents.roles.pipeline.call import Caller
from annotated_agents.roles.specs.action_spec import ActionSpec
from annotated_agents.roles.specs.agent_spec import AgentSpec
from annotated_agents.roles.specs.role_spec import Role, RoleSpec
from annotated_agents.tools import Tool, ToolParam

__all__ = ["ActionSpec", "Agent", "AgentSpec", "Caller", "Role", "RoleSpec", "Tool", "ToolParam"]
