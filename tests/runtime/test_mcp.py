"""MCP's sessions, content and names, against a small server of revision 2025-11-25."""

import re
from contextlib import ExitStack

import pytest

from annotated_agents import ArgumentError, ServiceError
from annotated_agents.models import Attachment
from annotated_agents.roles import ActionSpec, Agent, LLMSpec, MCPTool, Resilience, Retry, Role
from annotated_agents.testing import FakeClock, ModelServer, Response, ScriptedLLM, WebServer, call

TEXT = {"type": "text", "text": "Found."}


class Server(WebServer):
    def __init__(self, names=("find",), schema=None, **outcome):
        super().__init__(self.answer)
        self.tools = [
            {"name": each, "inputSchema": {"type": "object", **(schema or {})}} for each in names
        ]
        self.outcome, self.session, self.calls = outcome or {"result": {"content": [TEXT]}}, 0, []

    def answer(self, request):
        if request.method != "POST" or "id" not in request.body:
            return Response(status=202 if request.method == "POST" else 405)
        envelope = {"jsonrpc": "2.0", "id": request.body["id"]}
        match request.body["method"], request.headers.get("mcp-session-id"):
            case "initialize", _:
                about = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
                about["serverInfo"] = {"name": "test", "version": "1"}
                headers = {"Mcp-Session-Id": str(self.session)}
                return Response(envelope | {"result": about}, headers=headers)
            case _, None:
                return Response(envelope | {"error": {"code": -32600, "message": "No"}}, 400)
            case _, session if session != str(self.session):
                return Response(status=404)
            case "tools/list", _:
                return envelope | {"result": {"tools": self.tools}}
        self.calls.append(request.body["params"]["name"])
        return envelope | self.outcome


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def build(*servers, **options):
            methods = {
                f"server{number}": Resilience(retry=Retry())(
                    ActionSpec(mcp_tool=MCPTool(server=stack.enter_context(each).url))(
                        lambda self: None
                    )
                )
                for number, each in enumerate(servers)
            }
            role = type("Desk", (Role,), methods)()
            return stack.enter_context(Agent(roles=[role], clock=FakeClock(), **options))

        yield build


async def test_an_expired_session_is_opened_again_and_the_call_is_made_once(connect):
    agent = connect(server := Server())
    server.session += 1

    assert await agent.aexecute_action("server0", {"tool": "find"}) == "Found."
    assert server.calls == ["find"]


def test_invalid_parameters_are_not_retried(connect):
    agent = connect(server := Server(error={"code": -32602, "message": "Name an item"}))
    with pytest.raises(ServiceError, match="Name an item"):
        agent.execute_action("server0", {"tool": "find"})

    assert server.calls == ["find"]


def test_every_kind_of_content_reaches_code_and_the_model(connect):
    content = [
        TEXT,
        {"type": "image", "mimeType": "image/png", "data": "UE5H"},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "In bin 7"}},
        {"type": "resource", "resource": {"uri": "file:///b", "blob": "UERG", "mimeType": "a/b"}},
        {"type": "resource_link", "uri": "file:///c", "name": "Map"},
    ]
    server = Server(result={"content": content, "structuredContent": {"shelf": 12}})
    with ModelServer(call("find"), "Done.") as model:
        agent = connect(server, llm=LLMSpec(provider="ollama", model="m", endpoint=model.url))
        result = agent.execute_action("server0", {"tool": "find"})
        agent.chat("Find it")

    assert result.structured == {"shelf": 12}
    assert result.attachments == (Attachment("image/png", "UE5H"), Attachment("a/b", "UERG"))
    *_, told, images = model.requests[1].body["messages"]
    assert all(each in told["content"] for each in ("In bin 7", "file:///c", '{"shelf":12}'))
    assert images["content"][1]["image_url"]["url"] == "data:image/png;base64,UE5H"


def test_dotted_long_and_colliding_names_each_reach_their_own_tool(connect):
    names = ["a.b", "a_b", "x" * 70 + "1", "x" * 70 + "2", "find"]
    llm = ScriptedLLM(lambda request: [call(each.name) for each in request.tools], "Done.")
    connect(first := Server(names), second := Server(), llm=llm).chat("Call them all")

    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", each.name) for each in llm.requests[0].tools)
    assert (first.calls, second.calls) == (names, ["find"])


@pytest.mark.parametrize(
    ("pattern", "good", "bad"), [(r"^\p{Lu}+$", "É", "é"), (r"^(?<n>\d)$", "1", "٣")]
)
def test_patterns_are_ecma_262(connect, pattern, good, bad):
    agent = connect(Server(schema={"properties": {"code": {"pattern": pattern}}}))

    assert agent.execute_action("server0", {"tool": "find", "arguments": {"code": good}})
    with pytest.raises(ArgumentError):
        agent.execute_action("server0", {"tool": "find", "arguments": {"code": bad}})
