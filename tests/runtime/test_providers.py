"""What providers really send, and what they accept, through the real SDKs."""

import json
import random
import re

import pytest

from annotated_agents import AgentError, IncompleteAnswerError, ServiceError
from annotated_agents.models import Message, Request, Usage
from annotated_agents.roles import Agent, LLMSpec, MemorySpec, Retry, Tool
from annotated_agents.testing import ModelServer, Response, call

both = pytest.mark.parametrize("provider", ["openai", "anthropic"])
either_way = pytest.mark.parametrize("streaming", [False, True])
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("LOCAL_KEY", "local")


@pytest.fixture
def runs():
    return []


@pytest.fixture
def chat(runs, clock):
    @Tool
    def wipe(disk: str = "all") -> str:
        runs.append(disk)
        return "wiped"

    def ask(server, provider="openai", tools=(wipe,), memory=None, **members):
        llm = LLMSpec(
            provider=provider, model="m", endpoint=server.url, api_key_env="LOCAL_KEY", **members
        )
        with Agent(llm=llm, tools=tools, memory=memory, clock=clock) as agent:
            return agent.chat("Go")

    return ask


def stream(*events):
    lines = (f"event: {each.get('type', '')}\ndata: {json.dumps(each)}\n\n" for each in events)
    return Response("".join(lines), headers={"Content-Type": "text/event-stream"})


def openai_events(reason, *deltas):
    return [
        *({"choices": [{"delta": each}]} for each in deltas),
        {"choices": [{"finish_reason": reason}]},
    ]


def anthropic_events(reason, *blocks):
    events = [{"type": "message_start", "message": {}}]
    for index, block in enumerate(blocks):
        opening = {key: "" if key in ("thinking", "signature") else v for key, v in block.items()}
        events.append({"type": "content_block_start", "index": index, "content_block": opening})
        events += (
            {
                "type": "content_block_delta",
                "index": index,
                "delta": {"type": f"{key}_delta", key: block[key]},
            }
            for key in ("thinking", "signature")
            if key in block
        )
    return [
        *events,
        {"type": "message_delta", "delta": {"stop_reason": reason}},
        {"type": "message_stop"},
    ]


def wiping(provider, streaming, reason):
    """A reply that thinks, and then calls the tool."""
    if provider == "anthropic":
        blocks = [THINKING, {"type": "tool_use", "id": "c1", "name": "wipe", "input": {}}]
        whole = {"content": blocks, "stop_reason": reason}
        return stream(*anthropic_events(reason, *blocks)) if streaming else Response(whole)
    sent = {"reasoning_content": "Hm.", "tool_calls": [{"id": "c1", "function": {"name": "wipe"}}]}
    whole = {"choices": [{"message": sent, "finish_reason": reason}]}
    return stream(*openai_events(reason, sent)) if streaming else Response(whole)


@either_way
@pytest.mark.parametrize(
    ("provider", "reason"),
    [
        ("openai", "length"),
        ("openai", "content_filter"),
        ("anthropic", "max_tokens"),
        ("anthropic", "refusal"),
        ("anthropic", "model_context_window_exceeded"),
    ],
)
def test_an_unfinished_reply_runs_nothing_and_is_no_answer(chat, runs, provider, streaming, reason):
    with (
        ModelServer(wiping(provider, streaming, reason)) as server,
        pytest.raises(IncompleteAnswerError) as raised,
    ):
        chat(server, provider, streaming=streaming, retry=Retry())

    assert (raised.value.reason, runs, len(server.requests)) == (reason, [], 1)


@both
@either_way
def test_reasoning_goes_back_unchanged_even_after_a_restart(chat, provider, streaming):
    memory = MemorySpec(path="memory.db")
    with ModelServer(wiping(provider, streaming, "tool_use"), "Done.", "Yes.") as server:
        for _ in range(2):
            chat(server, provider, memory=memory, streaming=streaming)

    for request in server.requests[1:]:
        turn = request.body["messages"][1]
        assert turn.get("reasoning_content") == "Hm." or turn["content"][0] == THINKING


@both
@either_way
def test_the_model_call_is_retried_when_the_server_says_and_no_tool_runs_again(
    chat, runs, clock, provider, streaming
):
    busy = Response({"error": {"message": "Busy"}}, 429, {"Retry-After": "12"})
    broken = stream({"type": "error", "error": {"type": "overloaded_error"}})
    with ModelServer(call("wipe"), busy, broken, "Done.") as server:
        assert chat(server, provider, streaming=streaming, retry=Retry()) == "Done."

    assert (runs, clock.sleeps) == (["all"], [12, 2])


def test_a_bad_request_and_an_endless_wait_are_not_retried(chat):
    for reply in (Response({}, 400), Response({}, 429, {"Retry-After": "86400"})):
        with ModelServer(reply, "Done.") as server, pytest.raises(ServiceError):
            chat(server, retry=Retry())


@pytest.mark.parametrize("provider", ["openai", "openai_compatible", "ollama", "anthropic"])
def test_nothing_from_a_providers_variables_reaches_another_server(chat, monkeypatch, provider):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "private")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Team: private\nAuthorization: private")
    with ModelServer("Hello.") as server:
        chat(server, provider)

    assert "private" not in str(server.requests[0].headers)
    assert "local" in str(server.requests[0].headers)


@pytest.mark.parametrize("marks", [{}, {"index": 0}, {"id": "same"}])
def test_streamed_calls_stay_distinct_with_no_index_or_id_of_their_own(chat, runs, marks):
    deltas = [
        {"tool_calls": [{"function": function, **marks}]}
        for disk in "ab"
        for function in ({"name": "wipe", "arguments": '{"disk":'}, {"arguments": f'"{disk}"}}'})
    ]
    with ModelServer(stream(*openai_events("tool_calls", *deltas)), "Done.") as server:
        answer = chat(server, streaming=True)

    assert runs == ["a", "b"]
    assert len({each.id for each in answer.tool_calls}) == 2


def damaged(data, chance):
    if chance.random() < 0.1:
        return chance.choice([None, 7, "text", [], {}, [None], True])
    if isinstance(data, dict):
        return {key: damaged(each, chance) for key, each in data.items() if chance.random() > 0.05}
    return [damaged(each, chance) for each in data] if isinstance(data, list) else data


@both
@either_way
def test_a_damaged_reply_is_a_well_formed_message_or_one_of_our_errors(provider, streaming):
    chance, sound = random.Random(1), wiping(provider, streaming, "tool_use")

    def reply(_request):
        if not streaming:
            return Response(
                json.dumps(damaged(sound.body, chance)),
                headers={"Content-Type": "application/json"},
            )
        text = re.sub(
            "(?m)^data: (.*)",
            lambda found: f"data: {json.dumps(damaged(json.loads(found[1]), chance))}",
            sound.body,
        )
        return Response(text, headers=sound.headers)

    failures = 0
    with ModelServer(*[reply] * 40) as server:
        options = {"endpoint": server.url, "api_key_env": "LOCAL_KEY", "streaming": streaming}
        client = LLMSpec(provider=provider, model="m", **options).connect()
        for _ in range(40):
            try:
                message = client.complete(Request((Message("user", "Go"),)))
            except AgentError:
                failures += 1
            else:
                assert all(isinstance(each.name, str) for each in message.tool_calls)
        client.close()

    assert 0 < failures < 40


def test_tuples_and_non_ascii_parameters_are_offered_in_a_form_that_providers_accept(chat):
    @Tool
    def move(größe: tuple[int, str], 名前: str) -> str:  # noqa: N803
        return f"{größe} {名前}"

    def answer(request):
        properties = request.tools[0].parameters["properties"]
        assert all(re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII) for name in properties)
        assert "items" in next(iter(properties.values()))
        return call("move", **dict(zip(properties, ([1, "a"], "b"), strict=True)))

    with ModelServer(answer, lambda request: request.messages[-1].content) as server:
        assert chat(server, tools=[move]) == "(1, 'a') b"


@both
@either_way
def test_a_turns_usage_adds_up_its_model_calls(chat, provider, streaming):
    with ModelServer(call("wipe"), "Done.") as server:
        answer = chat(server, provider, streaming=streaming)

    first, second = (each.usage for each in answer.messages if each.role == "assistant")
    assert Usage() != first != second
    assert answer.usage == first + second
    assert [each.name for each in answer.tool_calls] == ["wipe"]


@both
def test_a_model_servers_function_sees_the_request_as_a_scripted_model_would(chat, provider):
    def describe(request):
        return f"{request.system} {[(each.role, each.content) for each in request.messages]}"

    with ModelServer(call("wipe"), describe) as server:
        answer = chat(server, provider, system_prompt="Be brief.")

    assert answer == "Be brief. [('user', 'Go'), ('assistant', ''), ('tool', 'wiped')]"
