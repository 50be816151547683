import asyncio
import re
import threading
from datetime import timedelta
from typing import Annotated
from urllib.parse import parse_qs, urlsplit

import pydantic
import pytest
from ddgs.engines import ENGINES

from annotated_agents import AccessDeniedError, LimitError, ToolTimeoutError
from annotated_agents.models import ToolCall
from annotated_agents.roles import ActionSpec, Agent, AuthorityScope, BuiltInTool, Tool
from annotated_agents.testing import Response, ScriptedLLM, WebServer, call
from annotated_agents.tools import WebSearchTools


def told(step, *tools, **options):
    """Return what the model hears of one call."""
    llm = ScriptedLLM(step, "done")
    Agent(llm=llm, tools=tools, **options).chat("go")
    return llm.requests[1].messages[-1]


@pytest.mark.parametrize(
    "step",
    [
        call("add"),
        call("add", amount="many"),
        call("add", amount="nan"),
        call("add", amount=1, extra=2),
        call("subtract", amount=1),
        ToolCall("add", "{not json"),
    ],
)
def test_a_bad_call_goes_back_to_the_model_and_never_reaches_the_code(step):
    reached = []

    @Tool
    def add(amount: float):
        reached.append(amount)

    message = told(step, add)

    assert (message.is_error, reached) == (True, [])
    assert message.content.startswith("ArgumentError")


def test_names_that_pydantic_reserves_and_secret_defaults():
    @Tool
    def export(schema: str, json: bool = True, api_key: str = "s3cret"):
        return [schema, json, api_key == "s3cret"]

    llm = ScriptedLLM(call("export", schema="public"), "done")
    Agent(llm=llm, tools=[export]).chat("go")

    assert llm.requests[1].messages[-1].content == '["public",true,true]'
    assert "s3cret" not in repr(llm.requests)


def test_a_hidden_action_cannot_be_called_by_name(agent_with):
    def wipe(self, lock: threading.Event):
        raise AssertionError

    llm = ScriptedLLM(call("wipe"), "done")
    agent_with(wipe, spec=ActionSpec(exclude_from_llm=True), llm=llm).chat("go")

    assert "there is no tool `wipe`" in llm.requests[1].messages[-1].content


def test_the_loop_is_bounded():
    llm = ScriptedLLM(*[call("count_text", text="a")] * 9)

    with pytest.raises(LimitError, match="after 3 turns"):
        Agent(llm=llm, tools=[BuiltInTool.UTILITY_TOOLS], max_turns=3).chat("go")
    assert len(llm.requests) == 3


def test_one_budget_covers_validation_too_and_zero_defers_to_the_agent():
    release = threading.Event()
    slow = Annotated[int, pydantic.AfterValidator(lambda value: release.wait(30))]

    @Tool(timeout_ms=10)
    def own(value: slow): ...

    @Tool
    def deferring():
        release.wait(30)

    try:
        assert "more than 10 ms" in told(call("own", value=1), own, tool_timeout_ms=60_000).content
        assert "more than 20 ms" in told(call("deferring"), deferring, tool_timeout_ms=20).content
    finally:
        release.set()
    assert ToolTimeoutError.is_retryable


@pytest.mark.parametrize(
    "confirm", [None, lambda call: None, lambda call: "yes", lambda call: 1 / 0]
)
def test_confirmation_fails_closed(confirm):
    reached = []

    @Tool(requires_confirmation=True)
    def wire():
        reached.append(True)

    assert told(call("wire"), wire, confirm=confirm).is_error
    assert told(
        call("wire"),
        wire,
        confirm=lambda call: True,
        tool_call_filter=confirm or (lambda call: False),
    ).is_error
    assert not reached


def test_an_expired_scope_stops_actions_and_tools(agent_with, clock):
    def find(self):
        return "found"

    records = []
    llm = ScriptedLLM([call("find"), call("count_text", text="")], "done")
    scope = AuthorityScope.unrestricted(timedelta(hours=1))
    agent = agent_with(
        find, llm=llm, tools=[BuiltInTool.UTILITY_TOOLS], scope=scope, liability_sink=records
    )
    assert agent.execute_action("find") == "found"

    clock.advance(3601)
    agent.chat("go")

    assert llm.requests[0].tools == ()
    assert [each.outcome for each in records] == ["ok", "refused", "refused"]
    assert records[0].principal.attests(agent.descriptor)
    with pytest.raises(AccessDeniedError, match="expired"):
        agent.execute_action("find")


def test_async_tools_run_on_the_callers_loop_and_from_plain_code():
    @Tool
    async def loop_id():
        return id(asyncio.get_running_loop())

    def agent():
        return Agent(
            llm=ScriptedLLM(call("loop_id"), lambda r: r.messages[-1].content), tools=[loop_id]
        )

    async def main():
        own = str(id(asyncio.get_running_loop()))
        return await agent().achat("go") == own, agent().chat("go") == own

    assert asyncio.run(main()) == (True, False)
    assert agent().chat("go").isdigit()


@pytest.mark.parametrize(
    "expression",
    [
        "__import__('os')",
        "9 ** 9 ** 9",
        "3999999 ** 3999999",
        "round(1, -999999999)",
        "matches('a', 'a')",
        "().__class__",
        "'a' * 10 ** 9",
    ],
)
def test_the_calculator_only_calculates(expression):
    assert told(call("calculate", expression=expression), BuiltInTool.UTILITY_TOOLS).is_error


@pytest.mark.parametrize(
    ("step", "answer"),
    [
        (call("calculate", expression="round(2 ** 0.5, 2) + max(1, 2)"), "3.41"),
        (call("count_text", text="two words\n"), '{"characters":10,"words":2,"lines":1}'),
        (call("current_time"), r"\d{4}-.*\+00:00"),
    ],
)
def test_the_utility_kit(step, answer):
    assert re.fullmatch(answer, told(step, BuiltInTool.UTILITY_TOOLS).content)


def test_brave_search_quotes_the_query_and_keeps_the_key_out_of_errors(monkeypatch):
    monkeypatch.setenv("BRAVE_API_KEY", "brave-s3cret")
    answers = iter(
        [
            {"web": {"results": [{"title": "T", "url": "U", "description": "D"}]}},
            Response("bad key brave-s3cret", 401),
        ]
    )
    with WebServer(lambda request: next(answers)) as server:
        tools = WebSearchTools(brave_endpoint=server.url)
        found, refused = (told(call("brave_search", query="a&count=99"), tools) for _ in range(2))

    assert found.content == '[{"title":"T","url":"U","snippet":"D"}]'
    assert parse_qs(urlsplit(server.requests[0].path).query) == {
        "q": ["a&count=99"],
        "count": ["5"],
    }
    assert server.requests[0].headers["x-subscription-token"] == "brave-s3cret"
    assert "401 bad key ***" in refused.content


def test_duckduckgo_through_the_real_client(monkeypatch):
    page = '<div class="result__body"><h2>Owls</h2><a href="https://owls.test/">They hunt at night</a></div>'
    with WebServer(page) as server:
        # The other engines go, so that no version of ddgs can fall back on a real host.
        engine = ENGINES["text"]["duckduckgo"]
        monkeypatch.setitem(ENGINES, "text", {"duckduckgo": engine})
        monkeypatch.setattr(engine, "search_url", server.url)
        message = told(call("duckduckgo", query="owls"), BuiltInTool.WEB_SEARCH_TOOLS)

    assert (
        message.content
        == '[{"title":"Owls","url":"https://owls.test/","snippet":"They hunt at night"}]'
    )
    sent = server.requests[0]  # Some releases of ddgs use GET, and others POST.
    assert parse_qs(sent.body or sent.path.partition("?")[2])["q"] == ["owls"]
