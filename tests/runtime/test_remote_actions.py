import socket
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import psutil
import pytest
import uvicorn
from mcp import types
from mcp.server import MCPServer
from mcp.server.lowlevel import Server

from annotated_agents import ArgumentError, BindingError, FormatError, ServiceError
from annotated_agents.roles import (
    ActionSpec,
    ActionType,
    AgentState,
    AuthorityScope,
    GuardrailError,
    InputGuardrail,
    LLMParams,
    LLMSpec,
    MCPTool,
    OutputFormatSpec,
    Resilience,
    Retry,
    Tool,
    WebService,
)
from annotated_agents.testing import ModelServer, Response, ScriptedLLM, WebServer, call


@pytest.mark.parametrize(
    "text", ["a/b", "../admin", "a?b=c#d", "a&b=c", "%2e%2e", "ü 空", "{other}", "a\r\nHost: x"]
)
def test_an_argument_stays_text_in_the_path_and_the_query(agent_with, text):
    def find(self, name: str, other: str, tags: list[str], absent: int | None = None): ...

    with WebServer("ok") as server:
        spec = ActionSpec(web_service=WebService(endpoint=server.url + "/items/{name}?v=1"))
        agent_with(find, spec=spec).execute_action(
            "find", {"name": text, "other": text, "tags": ["x", "y"]}
        )

    sent = urlsplit(server.requests[0].path)
    assert [unquote(part) for part in sent.path.split("/")] == ["", "items", text]
    assert parse_qs(sent.query) == {"v": ["1"], "other": [text], "tags": ["x", "y"]}


@pytest.mark.parametrize("text", ["", ".", ".."])
def test_an_argument_cannot_climb_the_path(agent_with, text):
    def find(self, name: str): ...

    spec = ActionSpec(web_service=WebService(endpoint="http://127.0.0.1:1/items/{name}"))

    with pytest.raises(ArgumentError, match="would change the path"):
        agent_with(find, spec=spec).execute_action("find", {"name": text})


def test_only_faults_that_may_pass_are_retried_and_the_answer_is_typed(agent_with, monkeypatch):
    @dataclass
    class Price:
        pence: int

    def price(self) -> Price: ...

    monkeypatch.setenv("TOKEN", "t0ken")
    answers = iter(
        [
            Response(status=503),
            {"pence": "7"},
            Response("no t0ken", 404),
            {"pence": "x"},
            b"x" * 10_000_001,
        ]
    )
    with WebServer(lambda request: next(answers)) as server:
        spec = ActionSpec(
            web_service=WebService(endpoint=server.url + "/?key=k3y", auth_token_env="TOKEN")
        )
        agent = agent_with(price, Resilience(retry=Retry(max_attempts=2)), spec=spec)
        assert agent.execute_action("price") == Price(7)
        with pytest.raises(ServiceError, match=r"/ answered 404 no \*\*\*$"):
            agent.execute_action("price")
        with pytest.raises(ServiceError, match="more than 10,000,000 bytes"):
            agent.execute_action("price")


def test_a_model_gets_one_correction(agent_with):
    def count(self, text: str) -> int: ...

    llm = ScriptedLLM("```json\n3\n```", "several", "a few")
    agent = agent_with(count, spec=ActionSpec(type=ActionType.LLM), llm=llm)

    assert agent.execute_action("count", {"text": "a b c"}) == 3
    with pytest.raises(FormatError, match="not JSON"):
        agent.execute_action("count", {"text": "a b c"})


def test_extraction_is_guarded_on_both_sides_and_skipped_when_not_needed(agent_with):
    def book(self, wish: str, city: str):
        return city

    llm = ScriptedLLM('{"city": "Atlantis"}')
    agent = agent_with(
        book, LLMParams(names=["city"]), InputGuardrail(block_patterns=["Atlantis"]), llm=llm
    )

    assert agent.execute_action("book", {"wish": "anywhere", "city": "Oslo"}) == "Oslo"
    for wish in ("Atlantis", "the sunken city"):
        with pytest.raises(GuardrailError):
            agent.execute_action("book", {"wish": wish})
    assert len(llm.requests) == 1


def paged_server(reached):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}

    async def list_tools(_context, params):
        page = int(params.cursor) if params and params.cursor else 0
        tools = [types.Tool(name=f"tool{page}", input_schema=schema)]
        return types.ListToolsResult(tools=tools, next_cursor=str(page + 1) if page < 2 else None)

    async def call_tool(_context, params):
        reached.append(params.name)
        content = [types.TextContent(text=f"{params.name} got {params.arguments['n']}")]
        return types.CallToolResult(content=content, is_error=params.arguments["n"] < 0)

    return Server("paged", on_list_tools=list_tools, on_call_tool=call_tool)


def served(agent_with, server, *annotations, **options):
    def depot(self): ...

    return agent_with(
        depot, *annotations, spec=ActionSpec(mcp_tool=MCPTool(server=server)), **options
    )


def test_every_page_of_tools_is_offered_within_the_scope_and_arguments_are_checked(agent_with):
    reached = []
    steps = [
        call("tool2", n=1),
        call("tool0", n="x"),
        call("tool1", n=1),
        call("tool0", n=-1),
        call("depot"),
    ]
    llm = ScriptedLLM(steps, "done")
    scope = AuthorityScope(tools=["tool0", "tool2"])
    with served(agent_with, paged_server(reached), llm=llm, scope=scope) as agent:
        agent.chat("go")

    assert [tool.name for tool in llm.requests[0].tools] == ["tool0", "tool2"]
    told = [each.content.partition(":")[0] for each in llm.requests[1].messages[2:]]
    assert told == [
        "tool2 got 1",
        "ArgumentError",
        "AccessDeniedError",
        "ServiceError",
        "ArgumentError",
    ]
    assert reached == ["tool2", "tool0"]


def test_a_servers_tool_may_not_take_a_name(agent_with):
    @Tool
    def tool1(): ...

    agent = served(agent_with, paged_server([]), tools=[tool1])
    with pytest.raises(BindingError, match="`tool1` is taken"):
        agent.start()
    assert agent.state == AgentState.FAILED


def test_a_server_over_http(agent_with):
    server = MCPServer("depot")
    server.add_tool(lambda item: f"3 of {item}", name="stock")
    web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=web.run, args=[[listener]])).start()
        try:
            while not web.started and thread.is_alive():
                time.sleep(0.01)
            with served(agent_with, f"http://127.0.0.1:{listener.getsockname()[1]}/mcp") as agent:
                assert (
                    agent.execute_action("depot", {"tool": "stock", "arguments": {"item": "tea"}})
                    == "3 of tea"
                )
        finally:
            web.should_exit = True
            thread.join()


def test_a_command_is_reused_restarted_after_a_crash_and_ended_with_the_agent(agent_with):
    Path("a depot.py").write_text(
        "import os\nfrom mcp.server import MCPServer\nserver = MCPServer('depot')\n"
        "server.add_tool(lambda: os.getpid(), name='pid')\nserver.add_tool(lambda: os._exit(1), name='crash')\nserver.run()"
    )
    with served(agent_with, [sys.executable, Path("a depot.py")]) as agent:
        first, again = (agent.execute_action("depot", {"tool": "pid"}) for _ in range(2))
        with pytest.raises(ServiceError, match="the MCP server failed"):
            agent.execute_action("depot", {"tool": "crash"})
        second = agent.execute_action("depot", {"tool": "pid"})

    assert first == again != second
    assert not psutil.pid_exists(int(second))


def test_a_command_that_does_not_exist_is_named(agent_with):
    with pytest.raises(
        ServiceError, match=r"Desk\.depot: the MCP server failed: .*no-such-program"
    ):
        served(agent_with, "no-such-program").start()


def test_an_output_format_validates_code_and_model_alike(agent_with):
    schema = {"type": "object", "properties": {"stars": {"type": "integer"}}, "required": ["stars"]}

    def local(self, stars: str):
        return {"stars": int(stars) if stars.isdigit() else stars}

    def rate(self) -> str: ...

    agent = agent_with(local, OutputFormatSpec(schema=schema))
    assert agent.execute_action("local", {"stars": "4"}) == '{"stars":4}'
    with pytest.raises(FormatError, match=r"`local` does not fit: \$\.stars: fails `type`"):
        agent.execute_action("local", {"stars": "many"})

    with ModelServer("{}", '{"stars": 5}') as server:
        llm, spec = (
            LLMSpec(provider="openai_compatible", endpoint=server.url, model="m"),
            ActionSpec(type=ActionType.LLM),
        )
        with agent_with(rate, OutputFormatSpec(schema=schema), spec=spec, llm=llm) as agent:
            assert agent.execute_action("rate") == '{"stars":5}'
    assert server.requests[0].body["response_format"]["json_schema"]["schema"] == schema


def test_a_service_that_has_gone_is_a_retryable_error(agent_with):
    def ping(self): ...

    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        spec = ActionSpec(
            web_service=WebService(endpoint=f"http://127.0.0.1:{unheard.getsockname()[1]}/?key=k3y")
        )
        with pytest.raises(ServiceError, match=r"^GET http://127.0.0.1:\d+/ failed") as raised:
            agent_with(ping, spec=spec).execute_action("ping")

    assert raised.value.is_retryable
