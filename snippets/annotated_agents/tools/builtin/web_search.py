"""Search the web, through Brave or DuckDuckGo."""

import json
import os
from importlib.util import find_spec
from typing import Annotated

import pydantic

from annotated_agents.core.errors import AgentError
from annotated_agents.core.extras import import_extra
from annotated_agents.core.http import exchange
from annotated_agents.tools.tool import Tool, offered_when

_Count = Annotated[int, pydantic.Field(ge=1, le=20)]
_TIMEOUT_MS = 10_000


class WebSearchTools:
    """Tools that search the web. Each is offered to the model only if it can work.

    Brave needs a key in the environment, and DuckDuckGo needs the `search` extra.

    Args:
        brave_endpoint: The URL of Brave's search API.
        brave_key_env: The environment variable that holds the key for Brave.
    """

    def __init__(
        self,
        *,
        brave_endpoint: str = "https://api.search.brave.com/res/v1/web/search",
        brave_key_env: str = "BRAVE_API_KEY",
    ) -> None:
        self._endpoint = brave_endpoint
        self._key_env = brave_key_env

    @Tool(description="Search the web with Brave")
    @offered_when(lambda tools: bool(tools._key()), "the environment variable {0._key_env}")
    def brave_search(self, query: str, count: _Count = 5) -> list[dict[str, str]]:
        """Return the title, address and snippet of each result."""
        if not (key := self._key()):
            raise AgentError(f"Brave Search needs the environment variable {self._key_env}")
        reply = exchange(
            "GET",
            self._endpoint,
            query={"q": query, "count": count},
            headers={"Accept": "application/json", "X-Subscription-Token": key},
            timeout_ms=_TIMEOUT_MS,
            secret=key,
        )
        results = (json.loads(reply.body).get("web") or {}).get("results", [])
        return [
            {"title": each["title"], "url": each["url"], "snippet": each.get("description", "")}
            for each in results
        ]

    @Tool(description="Search the web with DuckDuckGo")
    @offered_when(lambda _tools: find_spec("ddgs") is not None, 'pip install "./snippets[search]"')
    def duckduckgo(self, query: str, count: _Count = 5) -> list[dict[str, str]]:
        """Return the title, address and snippet of each result."""
        search = import_extra("ddgs", "search").DDGS(timeout=_TIMEOUT_MS // 1000)
        return [
            {"title": each["title"], "url": each["href"], "snippet": each["body"]}
            for each in search.text(query, max_results=count, backend="duckduckgo")
        ]

    def _key(self) -> str:
        return os.environ.get(self._key_env, "").strip()
