"""One connection to an MCP server, which synchronous code can use from any thread."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from annotated_agents.core.annotation import suggestion
from annotated_agents.core.errors import (
    AgentError,
    ArgumentError,
    FormatError,
    ServiceError,
    ToolTimeoutError,
)
from annotated_agents.core.extras import import_extra
from annotated_agents.core.secrets import redact
from annotated_agents.models.messages import ToolSpec
from annotated_agents.models.shapes import Shape

_CONNECT_SECONDS = 30
_MAX_PAGES = 100


class MCPSession:
    """Connects on first use, and again after the connection is lost."""

    def __init__(
        self, target: Callable[[], Any], place: str, wanted: Sequence[str], secrets: Sequence[str]
    ) -> None:
        self._sdk = import_extra("mcp", "mcp")
        self._target = target
        self._place = place
        self._wanted = wanted
        self._secrets = secrets
        self._lock = threading.RLock()
        self._stack: ExitStack | None = None
        self._listed: dict[str, Any] = {}

    def tools(self, note: str) -> list[ToolSpec]:
        """Return the server's tools, each with `note` after its own description."""
        self._connect()
        return [
            ToolSpec(name, f"{tool.description or ''}\n{note}".strip(), tool.input_schema)
            for name, tool in self._listed.items()
        ]

    def call(self, name: str, arguments: Mapping[str, Any], timeout_ms: int) -> Any:
        """Return what a tool gives: its text or, if it has none, its structured content."""
        self._connect()
        if name not in self._listed:
            raise ArgumentError(f"there is no tool `{name}`{suggestion(name, self._listed)}")
        try:
            Shape(self._listed[name].input_schema, self._place).validate(arguments)
        except FormatError as error:
            raise ArgumentError(f"bad arguments: {error}") from None
        work = partial(self._client.call_tool, name, dict(arguments), timeout_ms / 1000)
        with self._translating(f"`{name}` took more than {timeout_ms} ms; it may be tried again"):
            result = self._portal.call(work)
        parts = (getattr(each, "text", f"[{each.type}]") for each in result.content)
        text = redact("\n".join(parts), self._secrets)
        if result.is_error:
            raise ServiceError(f"`{name}` failed: {text}", status=400)
        return text or result.structured_content

    def close(self) -> None:
        """Disconnect, and end a server that we started."""
        with self._lock:
            stack, self._stack = self._stack, None
            if stack:
                with suppress(Exception):  # A broken connection has been reported by its call.
                    stack.close()

    def _connect(self) -> None:
        with self._lock:
            if self._stack:
                return
            self._stack = stack = ExitStack()
            try:
                with self._translating(f"{self._place}: the MCP server did not answer"):
                    portals = import_extra("anyio.from_thread", "mcp")
                    self._portal = stack.enter_context(portals.start_blocking_portal())
                    client = self._sdk.Client(self._target(), read_timeout_seconds=_CONNECT_SECONDS)
                    self._client = stack.enter_context(
                        self._portal.wrap_async_context_manager(client)
                    )
                    self._listed = self._list()
            except BaseException:
                self.close()
                raise

    def _list(self) -> dict[str, Any]:
        tools: dict[str, Any] = {}
        cursor = None
        for _ in range(_MAX_PAGES):
            page = self._portal.call(partial(self._client.list_tools, cursor=cursor))
            tools |= {tool.name: tool for tool in page.tools}
            if not (cursor := page.next_cursor):
                break
        else:
            raise ServiceError(f"{self._place}: the MCP server lists over {_MAX_PAGES} pages")
        for name in self._wanted:
            if name not in tools:
                problem = f"names `{name}`, which the server lacks{suggestion(name, tools)}"
                raise ServiceError(f"{self._place}: @MCPTool.tools {problem}", status=404)
        return {name: tools[name] for name in self._wanted or tools}

    @contextmanager
    def _translating(self, on_timeout: str) -> Iterator[None]:
        try:
            yield
        except AgentError:
            raise
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            code = getattr(cause, "code", None)
            if code == self._sdk.types.REQUEST_TIMEOUT:
                raise ToolTimeoutError(on_timeout) from None
            if code in (None, self._sdk.types.CONNECTION_CLOSED):
                self.close()
            problem = redact(f"{type(cause).__name__}: {cause}", self._secrets)
            raise ServiceError(f"{self._place}: the MCP server failed: {problem}") from None
