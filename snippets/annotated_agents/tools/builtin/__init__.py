"""The kits of tools that ship with the package."""

from enum import Enum

from annotated_agents.tools.builtin.knowledge import KnowledgeTools
from annotated_agents.tools.builtin.utility import UtilityTools
from annotated_agents.tools.builtin.web_search import WebSearchTools


class BuiltInTool(Enum):
    """A kit of tools that ships with the package. Pass it in `tools`, beside your own."""

    WEB_SEARCH_TOOLS = WebSearchTools
    UTILITY_TOOLS = UtilityTools
    KNOWLEDGE_TOOLS = KnowledgeTools
