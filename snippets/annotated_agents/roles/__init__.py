"""Agents made of roles, after the annotations of TnsAI."""

from annotated_agents.roles.agent import Agent
from annotated_agents.roles.specs.action_spec import ActionSpec
from annotated_agents.roles.specs.role_spec import Role, RoleSpec
from annotated_agents.tools.parameters import ToolParam
from annotated_agents.tools.tool import Tool

__all__ = ["ActionSpec", "Agent", "Role", "RoleSpec", "Tool", "ToolParam"]
