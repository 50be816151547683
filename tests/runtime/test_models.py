import traceback
from contextlib import closing
from pathlib import Path

import pytest

from annotated_agents import BindingError, BindingWarning, LimitError, ServiceError
from annotated_agents.models import Message, Request, ToolCall
from annotated_agents.roles import Agent, LLMSpec, Provider, Role, RoleSpec, Tool
from annotated_agents.testing import ModelServer, Response, ScriptedLLM, call

KEY = "sk-very-s3cret"
both = pytest.mark.parametrize("provider", [Provider.OPENAI, Provider.ANTHROPIC])
either_way = pytest.mark.parametrize("streaming", [False, True])


@pytest.fixture(autouse=True)
def _keys(monkeypatch, _apart_from_the_machine):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)


@Tool(description="Add")
def add(a: int, b: int) -> int:
    return a + b


def chat(server, *, on_text=None, **members):
    with Agent(llm=LLMSpec(model="m", endpoint=server.url, **members), tools=[add]) as agent:
        return agent.chat("go", on_text=on_text)


@both
@either_way
def test_a_batch_of_tool_calls_through_the_real_sdk(provider, streaming):
    pieces = []
    with ModelServer([call("add", a=1, b=2), call("add", a="x", b=2)], "It is 3") as server:
        assert (
            chat(server, provider=provider, streaming=streaming, on_text=pieces.append) == "It is 3"
        )

    assert pieces == (["It", " is", " 3"] if streaming else ["It is 3"])
    sent = server.requests[1].body["messages"]
    if provider == Provider.OPENAI:
        assert [each["id"] for each in sent[1]["tool_calls"]] == [
            each["tool_call_id"] for each in sent[2:]
        ]
        assert sent[2]["content"] == "3"
    else:
        assert [each["role"] for each in sent] == ["user", "assistant", "user"]
        assert [each["id"] for each in sent[1]["content"]] == [
            each["tool_use_id"] for each in sent[2]["content"]
        ]
        assert [each["is_error"] for each in sent[2]["content"]] == [False, True]


@either_way
def test_broken_json_from_the_model_goes_back_to_it(streaming):
    with ModelServer(ToolCall("add", '{"a": 1,'), "Sorry") as server:
        chat(server, streaming=streaming)

    assert "must be a JSON object" in server.requests[1].body["messages"][-1]["content"]


@both
@either_way
def test_a_failure_is_one_attempt_and_holds_no_key(provider, streaming):
    with (
        ModelServer(Response({"error": {"message": f"bad key {KEY}"}}, 500)) as server,
        pytest.raises(ServiceError) as raised,
    ):
        chat(server, provider=provider, streaming=streaming)

    assert len(server.requests) == 1
    assert (raised.value.status, raised.value.is_retryable) == (500, True)
    assert raised.value.__context__ is None
    assert KEY not in "".join(traceback.format_exception(raised.value))


@both
@either_way
@pytest.mark.parametrize("page", ["<html>Welcome</html>", {"hello": "world"}])
def test_a_server_of_another_kind_is_an_error_not_an_empty_answer(provider, streaming, page):
    with ModelServer(Response(page)) as server, pytest.raises(ServiceError):
        chat(server, provider=provider, streaming=streaming)


def test_no_fallback_once_half_an_answer_has_been_shown():
    half = 'data: {"choices": [{"index": 0, "delta": {"content": "Hal"}}]}\n\n'
    with (
        ModelServer(Response(half), "Whole") as server,
        pytest.raises(ServiceError, match="ended before"),
    ):
        chat(server, streaming=True, fallback_model="other", on_text=print)

    assert len(server.requests) == 1


def test_anthropic_gets_what_it_can_honour_and_warns_of_the_rest():
    with (
        ModelServer("Hi") as server,
        pytest.warns(BindingWarning, match="presence_penalty is not sent"),
    ):
        chat(
            server,
            provider=Provider.ANTHROPIC,
            temperature=0,
            top_p=0.5,
            presence_penalty=1,
            system_prompt="Be brief",
        )

    body = server.requests[0].body
    assert {key: body[key] for key in body.keys() - {"messages", "tools"}} == {
        "model": "m",
        "max_tokens": 4096,
        "temperature": 0,
        "top_p": 0.5,
        "system": "Be brief",
    }


@pytest.mark.parametrize("provider", [Provider.OLLAMA, Provider.OPENAI_COMPATIBLE])
def test_a_local_server_gets_no_key_and_the_older_name_for_length(provider):
    with ModelServer("Hi") as server:
        chat(server, provider=provider, max_tokens=9)

    assert KEY not in repr(server.requests)
    assert server.requests[0].body["max_tokens"] == 9


def test_a_requests_temperature_beats_the_specs():
    with ModelServer("Hi") as server:
        spec = LLMSpec(model="m", endpoint=server.url, temperature=1)
        with closing(spec.connect()) as client:
            client.complete(Request((Message("user", "go"),), temperature=0))

    assert server.requests[0].body["temperature"] == 0


def test_a_key_in_place_of_a_variables_name_is_not_repeated():
    with pytest.raises(BindingError) as raised:
        Agent(llm=LLMSpec(model="m", api_key_env=KEY))

    assert KEY not in str(raised.value)


def test_configuration_as_windows_saves_it_and_for_one_agent_only():
    with ModelServer("a", "b") as server:
        Path("m.toml").write_bytes(
            b'\xef\xbb\xbf[shop]\r\n\tmodel = "small"\r\nprovider = "Ollama"\r\n'
        )
        for name in ("shop", "other"):
            with Agent(
                name=name, llm=LLMSpec(model="large", endpoint=server.url), llm_config="m.toml"
            ) as agent:
                agent.chat("go")

    assert [each.body["model"] for each in server.requests] == ["small", "large"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[Agent]\nmodle = "x"',
            r"m.toml: \[Agent\] has the unknown key `modle`; did you mean `model`",
        ),
        ('model = "x"', "must be in the table of an agent"),
        ('[Agent]\nmodel = ""', "model is empty"),
        ("[Agent", "m.toml: cannot be read as TOML"),
        ("[Agent]\ntemperature = 9", "temperature must be from 0 to 2"),
    ],
)
def test_bad_configuration(text, message):
    Path("m.toml").write_text(text)

    with pytest.raises(BindingError, match=message):
        Agent(llm=LLMSpec(model="m", endpoint="http://127.0.0.1:1"), llm_config="m.toml")


def test_a_question_that_cannot_fit_is_refused_before_it_is_sent():
    llm = ScriptedLLM()

    with pytest.raises(LimitError, match="max_context_tokens is 10"):
        Agent(llm=llm, max_context_tokens=10).chat("word " * 100)
    assert not llm.requests


def test_configuration_alone_can_give_the_model_and_a_roles_idle_one_warns():
    with ModelServer("Hi") as server:
        config = {"Agent": {"model": "m", "endpoint": server.url}}
        with Agent(llm_config=config) as agent:
            assert agent.chat("go") == "Hi"

        spec = LLMSpec(model="m", endpoint=server.url)
        roles = [RoleSpec(llm=spec)(type(name, (Role,), {}))() for name in ("First", "Second")]
        with pytest.warns(BindingWarning, match="Second: @LLMSpec is never called"):
            Agent(roles=roles).stop()


def test_a_change_of_provider_sends_neither_key_to_the_other_server(monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "sk-shop")
    with ModelServer("Hi") as server:
        llm = LLMSpec(model="m", endpoint=server.url, api_key_env="SHOP_KEY")
        with Agent(llm=llm, llm_config={"Agent": {"provider": "ollama"}}) as agent:
            agent.chat("Hi")
        with pytest.raises(BindingError, match="must also give `endpoint`"):
            Agent(llm=llm, llm_config={"Agent": {"provider": "anthropic"}})

    assert "sk-shop" not in str(server.requests[0].headers)
