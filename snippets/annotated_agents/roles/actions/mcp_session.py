"""The connection to an MCP server, which any thread and any event loop can use."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from annotated_agents.core.annotation import suggestion
from annotated_agents.core.errors import (
    AgentError,
    ArgumentError,
    FormatError,
    NoReplyError,
    ServiceError,
    ToolTimeoutError,
)
from annotated_agents.core.execution import LoopThread, check_cancelled, join, start_task, wait
from annotated_agents.core.extras import import_extra
from annotated_agents.core.secrets import redact
from annotated_agents.core.values import as_data, valid_unicode
from annotated_agents.models.messages import ToolSpec
from annotated_agents.models.shapes import Shape
from annotated_agents.pipeline.call import Call
from annotated_agents.roles.actions.mcp_results import value_of

_CONNECT_SECONDS = 30
_MAX_PAGES = 100
_BAD_REQUEST_CODES = (-32600, -32601, -32602)
"""The errors of JSON-RPC that the same request would get again."""


class _Connection:
    """One session. A single task opens and closes it, as the SDK requires."""

    def __init__(self) -> None:
        self.ready: Future[None] = Future()
        self.closing = asyncio.Event()
        self.is_lost = False
        self.client: Any = None
        self.tools: dict[str, ToolSpec] = {}


class MCPSession:
    """Connects on first use, and again once the connection is lost or the session has expired."""

    def __init__(
        self,
        target: Callable[[], Any],
        place: str,
        *,
        wanted: Sequence[str],
        note: str,
        secrets: Sequence[str],
    ) -> None:
        self._sdk = import_extra("mcp", "mcp")
        self._errors = import_extra("mcp.shared.exceptions", "mcp")
        self._target, self._place = target, place
        self._wanted, self._note, self._secrets = wanted, note, secrets
        self._lock = threading.Lock()
        self._thread: LoopThread | None = None
        self._connection: _Connection | None = None
        self._tasks: dict[asyncio.Task[Any], _Connection] = {}

    async def list_tools(self) -> Sequence[ToolSpec]:
        """Return the server's tools, connecting to it if need be."""
        return list((await self._connect())[0].tools.values())

    async def call(self, call: Call, timeout_ms: int) -> Any:
        """Call the tool that an action's arguments name, and return its result."""
        try:
            result = await self._send(call, timeout_ms)
        except _SessionExpiredError:  # The server did not look at the request.
            result = await self._send(call, timeout_ms)
        value = value_of(result, self._secrets)
        if result.is_error:
            raise ServiceError(f"`{call.arguments['tool']}` failed: {value or ''}", status=400)
        call.progress.is_committed = call.progress.has_returned = True
        return value

    def close(self) -> None:
        """Disconnect, and end the server if it was started for this session."""
        with self._lock:
            thread, self._thread, self._connection = self._thread, None, None
        if thread:
            thread.close()

    async def _send(self, call: Call, timeout_ms: int) -> Any:
        name, arguments = call.arguments["tool"], call.arguments["arguments"]
        connection, loop = await self._connect()
        if name not in connection.tools:
            raise ArgumentError(f"there is no tool `{name}`{suggestion(name, connection.tools)}")
        try:
            Shape(connection.tools[name].parameters, self._place).validate(arguments)
        except FormatError as error:
            raise ArgumentError(f"bad arguments: {error}") from None
        check_cancelled()
        call.progress.arguments = call.arguments
        sent = valid_unicode(as_data(arguments))
        try:
            return await join(
                start_task(loop, connection.client.call_tool(name, sent, timeout_ms / 1000))
            )
        except Exception as error:
            cause = _first_cause(error)
        code, problem = getattr(cause, "code", None), self._describe(cause)
        is_expired = isinstance(cause, self._sdk.SessionNotFoundError)
        is_lost = isinstance(cause, self._errors.ConnectionClosedError)
        if is_expired or is_lost:
            connection.is_lost = True
            loop.call_soon_threadsafe(connection.closing.set)
        if is_expired:
            raise _SessionExpiredError(problem)
        if code in _BAD_REQUEST_CODES:
            raise ServiceError(problem, status=400)
        if isinstance(cause, self._errors.RequestTimeoutError):
            call.progress.is_in_doubt = True
            raise ToolTimeoutError(f"`{name}` took more than {timeout_ms} ms, and may still finish")
        # The SDK reports a reply that it cannot read as a parse error.
        if is_lost or code in (None, self._sdk.types.PARSE_ERROR):
            call.progress.is_in_doubt = True
            raise NoReplyError(problem)
        raise ServiceError(problem, status=500)

    async def _connect(self) -> tuple[_Connection, asyncio.AbstractEventLoop]:
        with self._lock:
            if self._thread is None or not self._thread.is_alive:
                self._thread, self._connection = LoopThread(self._disconnect), None
            loop = self._thread.loop
            if self._connection is None or self._connection.is_lost:
                self._connection = _Connection()
                start_task(loop, self._serve(self._connection))
            connection = self._connection
        await wait(connection.ready)
        connection.ready.result()
        return connection, loop

    async def _serve(self, connection: _Connection) -> None:
        task = asyncio.current_task()
        assert task is not None
        self._tasks[task] = connection
        cause: BaseException = ConnectionError("the agent has stopped")
        try:
            client = self._sdk.Client(self._target(), read_timeout_seconds=_CONNECT_SECONDS)
            async with client as connection.client:
                connection.tools = await self._list(connection.client)
                connection.ready.set_result(None)
                await connection.closing.wait()
        except Exception as error:  # Once it was ready, the call that it broke reports this.
            cause = _first_cause(error)
        finally:
            connection.is_lost = True
            del self._tasks[task]
            if not connection.ready.done():
                is_ours = isinstance(cause, AgentError)
                connection.ready.set_exception(
                    cause if is_ours else ServiceError(self._describe(cause))
                )

    async def _disconnect(self) -> None:
        for task, connection in list(self._tasks.items()):
            connection.closing.set()
            if connection.ready.done():
                await task

    async def _list(self, client: Any) -> dict[str, ToolSpec]:
        tools: dict[str, ToolSpec] = {}
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                description = f"{tool.description or ''}\n{self._note}".strip()
                tools[tool.name] = ToolSpec(tool.name, description, tool.input_schema)
            if (cursor := page.next_cursor) is None:
                break
        else:
            raise ServiceError(f"{self._place}: the MCP server lists over {_MAX_PAGES} pages")
        for name in self._wanted:
            if name not in tools:
                problem = f"names `{name}`, which the server lacks{suggestion(name, tools)}"
                raise ServiceError(f"{self._place}: @MCPTool.tools {problem}", status=404)
        return {name: tools[name] for name in self._wanted or tools}

    def _describe(self, cause: BaseException) -> str:
        problem = redact(f"{type(cause).__name__}: {cause}", self._secrets)
        return f"{self._place}: the MCP server failed: {problem}"


class _SessionExpiredError(ServiceError):
    """The server no longer knows the session."""


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
