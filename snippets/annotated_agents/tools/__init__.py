"""The tools, and their dispatcher, that the three families share."""

from annotated_agents.tools.parameters import ToolParam
from annotated_agents.tools.tool import Tool

__all__ = ["Tool", "ToolParam"]
