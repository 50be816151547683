"""The tools, and their dispatcher, that the three families share."""

from annotated_agents.tools.builtin import BuiltInTool
from annotated_agents.tools.builtin.web_search import WebSearchTools
from annotated_agents.tools.example import ToolExample
from annotated_agents.tools.parameters import ToolParam
from annotated_agents.tools.tool import Tool
from annotated_agents.tools.toolbox import Execution

__all__ = ["BuiltInTool", "Execution", "Tool", "ToolExample", "ToolParam", "WebSearchTools"]
