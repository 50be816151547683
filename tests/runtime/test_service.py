"""Conversations, paused turns, restarts and the other things that a service needs."""

import asyncio
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from annotated_agents import AgentError, ArgumentError, BindingError, ServiceError
from annotated_agents.models import Attachment, Message, ToolCall, Usage
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    AuthorityScope,
    Caller,
    FailureAction,
    GuardrailError,
    InputGuardrail,
    MemorySpec,
    OutputGuardrail,
    Providers,
    Role,
    Security,
    Tool,
    VectorMemory,
)
from annotated_agents.store import leases
from annotated_agents.testing import ScriptedLLM, call

ANN = Caller("ann", roles=["customer"])
STORED = Path(__file__).parent / "stored"


def contents(request):
    return [each.content for each in request.messages]


def results(request):
    return ", ".join(each.content for each in request.messages if each.role == "tool")


@pytest.fixture
def restart(done, clock, location):
    class Shop(Role):
        @ActionSpec
        def log(self, text: str) -> str:
            done.append(text)
            return text

        @ActionSpec
        @ApprovalRequired(pause=True, ttl_seconds=60)
        @Security(allowed_roles=["customer"])
        def refund(self, amount: int) -> str:
            done.append(amount)
            return f"refunded {amount}"

    def build(*replies, **options):
        memory = MemorySpec(path=location)
        return Agent(
            llm=ScriptedLLM(*replies), roles=[Shop()], memory=memory, clock=clock, **options
        )

    return build


@pytest.fixture
def paused(restart):
    batch = [call("log", text="before"), call("refund", amount=5), call("log", text="after")]
    with pytest.raises(ApprovalRequiredError) as waiting:
        restart(batch).chat("Refund me", caller=ANN, conversation="ticket")
    return waiting.value.approval


def test_a_turn_goes_on_where_it_stopped_after_each_restart(restart, paused, done):
    assert (done, paused.conversation) == (["before"], "ticket")
    assert restart().approvals.pending() == [paused]
    with pytest.raises(ApprovalRequiredError):
        restart().resume(paused.id, caller=ANN)
    restart().approvals.approve(paused.id)

    assert restart(results).resume(paused.id, caller=ANN) == "before, refunded 5, after"
    with pytest.raises(ArgumentError, match="already been resumed"):
        restart(results).resume(paused.id, caller=ANN)
    assert done == ["before", 5, "after"]
    assert (
        restart(results).chat("?", caller=ANN, conversation="ticket") == "before, refunded 5, after"
    )


def test_of_many_agents_that_resume_at_once_one_does(restart, paused, done, at_once):
    restart().approvals.approve(paused.id)
    outcomes = at_once(lambda: restart("Done.").resume(paused.id, caller=ANN), 8)

    assert outcomes.count("Done.") == done.count(5) == 1


def test_a_resume_that_fails_after_the_call_can_be_repeated(restart, paused, done):
    restart().approvals.approve(paused.id)
    with pytest.raises(ServiceError):
        restart(ServiceError("down")).resume(paused.id, caller=ANN)

    assert restart("Done.").resume(paused.id, caller=ANN) == "Done."
    assert done == ["before", 5, "after"]


async def test_the_model_is_told_of_a_rejection(restart, paused, done):
    agent = restart(results)
    await agent.approvals.areject((await agent.approvals.apending())[0].id)

    assert "`refund` was rejected" in await agent.aresume(paused.id, caller=ANN)
    assert 5 not in done


def test_an_expired_approval_is_requested_again(restart, paused, clock):
    restart().approvals.approve(paused.id)
    clock.advance(61)
    with pytest.raises(ApprovalRequiredError) as again:
        restart().resume(paused.id, caller=ANN)
    restart().approvals.approve(again.value.approval.id)

    assert "refunded 5" in restart(results).resume(again.value.approval.id, caller=ANN)


def test_only_its_caller_resumes_a_turn_and_with_the_rights_that_it_has_now(restart, paused, done):
    restart().approvals.approve(paused.id)
    with pytest.raises(ArgumentError):
        restart().resume(paused.id, caller=Caller("bob", roles=["customer"]))

    assert "has none of the roles" in restart(results).resume(paused.id, caller=Caller("ann"))
    assert 5 not in done


def test_the_conversation_can_go_on_while_a_turn_is_paused(restart, paused):
    ticket = {"caller": ANN, "conversation": "ticket"}
    assert "paused" in restart(results).chat("Any news?", **ticket)
    restart().approvals.approve(paused.id)
    restart("Refunded.").resume(paused.id, caller=ANN)

    assert restart(lambda request: contents(request)[-2]).chat("Thanks", **ticket) == "Refunded."


def test_forgetting_a_caller_drops_its_paused_turn(restart, paused):
    restart().forget(ANN)
    with pytest.raises(ArgumentError):
        restart().resume(paused.id, caller=ANN)


def test_parallel_calls_pause_for_each_approval_and_keep_their_order(restart, done):
    agent = restart(
        [call("refund", amount=1), call("log", text="x"), call("refund", amount=2)],
        results,
        parallel_tool_calls=True,
    )
    with pytest.raises(ApprovalRequiredError):
        agent.chat("Refund both", caller=ANN)
    first, second = agent.approvals.pending()
    agent.approvals.approve(second.id)
    with pytest.raises(ApprovalRequiredError):
        agent.resume(second.id, caller=ANN)
    agent.approvals.approve(first.id)

    assert agent.resume(first.id, caller=ANN) == "refunded 1, x, refunded 2"
    assert len(done) == 3


@pytest.mark.parametrize("is_async", [False, True])
async def test_parallel_calls_overlap_and_keep_their_order(is_async):
    turns = [threading.Event() for _ in range(4)]
    turns[3].set()

    @Tool
    def work(number: int) -> int:
        assert turns[number + 1].wait(5)
        turns[number].set()
        return number

    llm = ScriptedLLM([call("work", number=each) for each in range(3)], results)
    agent = Agent(llm=llm, tools=[work], parallel_tool_calls=True)

    assert (
        await (agent.achat("Go") if is_async else asyncio.to_thread(agent.chat, "Go")) == "0, 1, 2"
    )


async def test_no_id_reaches_another_conversation(location):
    keys = [
        ("a", ""),
        ("Agent", "a"),
        ("a", "b:c"),
        ("a:b", "c"),
        ("a", "%"),
        ("a\0b", ""),
        ("a", "\0b"),
    ]
    keys += [("\ud800", ""), ("\ud801", ""), ("a", "\ud800"), ("A", ""), ("1", ""), ("1.0", "")]
    llm = ScriptedLLM(*[lambda request: str(len(request.messages))] * 99)
    agent = Agent(llm=llm, memory=MemorySpec(path=location))

    async def lengths():
        return [
            await agent.achat("Hi", caller=Caller(who), conversation=name) for who, name in keys
        ]

    assert set(await lengths()) == {"1"}
    await agent.aforget(Caller("a"), conversation="%")
    assert await lengths() == ["1" if key == ("a", "%") else "3" for key in keys]
    await agent.aforget(Caller("a"))
    assert await lengths() == ["1" if who == "a" else "5" for who, _ in keys]


def test_guardrails_on_the_chat_keep_text_from_the_model_the_stream_and_the_memory():
    @InputGuardrail(block_patterns=[r"\d{4}"], on_failure=FailureAction.SANITIZE)
    @OutputGuardrail(block_patterns=["secret"])
    class Careful(Agent): ...

    shown, llm = [], ScriptedLLM("The secret is out.", "Hello.")
    agent = Careful(llm=llm)
    with pytest.raises(GuardrailError):
        agent.chat("Tell me", on_text=shown.append)
    agent.chat("My PIN is 1234", on_text=shown.append)

    assert (shown, contents(llm.requests[1])) == (["Hello."], ["My PIN is [removed]"])


def test_a_tool_and_a_filter_take_effect_in_the_middle_of_a_turn():
    @Tool
    def extra() -> str:
        return "ran"

    @Tool
    def unlock() -> None:
        agent.add_tools(extra)

    @Tool
    def lock() -> None:
        agent.tool_call_filter = lambda asked: "locked"

    llm = ScriptedLLM(call("unlock"), [call("extra"), call("lock"), call("extra")], results)
    agent = Agent(llm=llm, tools=[unlock, lock])

    assert agent.chat("Go") == "null, ran, null, AccessDeniedError: `extra` was blocked: locked"
    with pytest.raises(BindingError, match="is taken"):
        agent.add_tools(extra)


def test_an_added_tool_is_held_to_the_scope_and_recorded():
    records, llm = [], ScriptedLLM(call("extra"), "No.")
    agent = Agent(llm=llm, scope=AuthorityScope(tools=[]), liability_sink=records)
    agent.add_tools(Tool(name="extra")(lambda: None))
    agent.chat("Go")

    assert (llm.requests[0].tools, records[0].outcome) == ((), "refused")


def test_vector_memory_indexes_each_exchange_once_and_notices_another_process_forgetting():
    added = []

    class First:
        def add(self, texts):
            added.extend(texts)

        def search(self, query, top_k):
            return [0]

    def build():
        memory = MemorySpec(window=2, path="memory.db", vector=VectorMemory(provider="first"))
        return Agent(llm=llm, memory=memory, providers=Providers(indexes={"first": First}))

    llm = ScriptedLLM(*["ok"] * 9)
    agent = build()
    for question in "abcde":
        agent.chat(question)
    assert added == ["a\nok", "b\nok", "c\nok"]

    build().forget()
    for question in "xyz":
        agent.chat(question)
    assert contents(llm.requests[-1]) == ["x", "ok", "y", "ok", "z"]


def load(name):
    with closing(sqlite3.connect("memory.db")) as db:
        db.executescript((STORED / name).read_text())


@pytest.mark.parametrize("location", ["memory.db"])
def test_format_1_is_migrated_once_however_many_agents_open_it(restart, at_once):
    load("memory-format-1.sql")
    assert all(isinstance(each, Agent) for each in at_once(restart, 8))

    assert restart(results).chat("Again") == "bad"
    assert restart(results).chat("Another", conversation="other") == ""


@pytest.mark.parametrize("location", ["memory.db"])
def test_format_2_opens_whole(restart, done):
    load("memory-format-2.sql")
    shop = restart()
    [approval] = shop.approvals.pending()
    assert (approval.arguments, approval.caller) == ({"amount": 5}, "ann")
    shop.approvals.approve(approval.id)

    answer = restart("Done.").resume(approval.id, caller=ANN)
    assert (done, answer.usage) == ([5], Usage(10, 4))
    assert answer.messages[:2] == (
        Message(
            "assistant",
            tool_calls=(ToolCall("look", {}, "c1"), ToolCall("refund", {"amount": 5}, "c2")),
            provider_data={"openai": {"reasoning": "Hm."}},
        ),
        Message(
            "tool", "[image]", tool_call_id="c1", attachments=(Attachment("image/png", "UE5H"),)
        ),
    )


async def test_questions_take_turns_for_longer_than_a_lease(location, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.6)
    has_begun = asyncio.Event()

    @Tool
    async def ship() -> str:
        has_begun.set()
        await asyncio.sleep(0.9)
        return "shipped"

    llm = ScriptedLLM(call("ship"), "It has shipped.", "Yes.")
    one, other = (Agent(llm=llm, tools=[ship], memory=MemorySpec(path=location)) for _ in "12")
    first = asyncio.create_task(one.achat("Ship it", caller=ANN))
    await has_begun.wait()
    await other.achat("Really?", caller=ANN)
    await first

    assert [each.content for each in llm.requests[2].messages[2:4]] == [
        "shipped",
        "It has shipped.",
    ]


def test_an_action_can_ask_a_question_in_its_own_conversation(refunding):
    @Tool
    def consult() -> str:
        return agent.chat("Inner")

    llm = ScriptedLLM(call("consult"), lambda request: str(len(request.messages)), refunding)
    agent = Agent(llm=llm, tools=[consult])

    assert agent.chat("Outer", caller=ANN) == "1"


async def test_stop_waits_for_calls_and_takes_no_new_one():
    has_begun, may_end = asyncio.Event(), asyncio.Event()

    class Desk(Role):
        @ActionSpec
        async def work(self) -> str:
            has_begun.set()
            await may_end.wait()
            return await agent.aexecute_action("finish")

        @ActionSpec
        def finish(self) -> str:
            return "finished"

    agent = Agent(roles=[Desk()])
    working = asyncio.create_task(agent.aexecute_action("work"))
    await has_begun.wait()
    stopping = asyncio.create_task(agent.astop())
    await asyncio.sleep(0.02)
    with pytest.raises(AgentError, match="is stopping"):
        await agent.aexecute_action("finish")
    may_end.set()

    assert await asyncio.gather(working, stopping) == ["finished", None]
