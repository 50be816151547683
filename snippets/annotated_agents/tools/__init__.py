"""Tools, their dispatcher and the tool loop, which roles, planning and workflows share."""

from annotated_agents.pipeline.parameters import ToolParam
from annotated_agents.tools.builtin import BuiltInTool
from annotated_agents.tools.builtin.knowledge import KnowledgeTools
from annotated_agents.tools.builtin.web_search import WebSearchTools
from annotated_agents.tools.example import ToolExample
from annotated_agents.tools.tool import Tool
from annotated_agents.tools.toolbox import Execution, RichText

__all__ = [
    "BuiltInTool",
    "Execution",
    "KnowledgeTools",
    "RichText",
    "Tool",
    "ToolExample",
    "ToolParam",
    "WebSearchTools",
]
