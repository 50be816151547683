"""State machines, streams, transcripts and channels."""

import asyncio
import io
import json
import threading

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from annotated_agents import BindingError, ServiceError, ToolTimeoutError
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    Caller,
    ConsoleChannel,
    EventHandler,
    Fallback,
    MemorySpec,
    Resilience,
    Role,
    StateError,
    StateMachine,
    Tool,
    Transition,
    WebSocketChannel,
)
from annotated_agents.roles.channels import channel
from annotated_agents.testing import ScriptedLLM, call

ANN = Caller("ann")


def told(request):
    return request.messages[-1].content


@StateMachine("new")
class Desk(Role):
    def __init__(self):
        self.refunds, self.events = 0, []

    @ActionSpec
    @Transition(allowed_in=["new"], to="verified")
    @Fallback(value="wrong", on=[KeyError])
    def verify(self, pin: str) -> str:
        return {"1234": "right"}[pin]

    @ActionSpec
    @Transition(allowed_in=["verified"], to="refunded")
    def refund(self) -> None:
        self.refunds += 1

    @ActionSpec
    def shortcut(self) -> None:
        self.refund()

    @EventHandler("channel_*")
    def hear(self, event):
        self.events.append((event.name, event.details["sender"], event.details["thread"]))


def test_the_state_decides_what_is_offered_and_is_kept_with_the_conversation(location):
    llm = ScriptedLLM(call("verify", pin="1"), call("verify", pin="1234"), "Ok.", "Ok.", "Ok.")

    def restart():
        return Agent(llm=llm, roles=[Desk()], memory=MemorySpec(path=location))

    for conversation in "112":
        restart().chat("Hi", caller=ANN, conversation=conversation)

    offered = [each.tools[0].name for each in llm.requests]
    assert offered == ["verify", "verify", "refund", "refund", "verify"]
    assert "`verified`" in llm.requests[3].system
    listed = restart().conversations.of(ANN)
    assert [(each.id, each.states["state"]) for each in listed] == [("2", "new"), ("1", "verified")]
    restart().forget(ANN, conversation="1")
    with pytest.raises(StateError, match="not allowed in the state `new`"):
        restart().execute_action("shortcut", caller=ANN, conversation="1")


def test_a_transition_cannot_be_raced(location, at_once):
    desk = Desk()
    agents = [Agent(roles=[desk], memory=MemorySpec(path=location)) for _ in range(4)]
    agents[0].execute_action("verify", {"pin": "1234"}, caller=ANN)
    waiting = iter(agents * 2)
    outcomes = at_once(lambda: next(waiting).execute_action("refund", caller=ANN), 8)

    assert (sum(isinstance(each, StateError) for each in outcomes), desk.refunds) == (7, 1)


def test_an_action_that_succeeds_late_still_moves_on(eventually):
    may_end = threading.Event()

    @StateMachine
    class Slow(Role):
        @ActionSpec
        @Transition(to="done")
        @Resilience(timeout_ms=20)
        def work(self) -> None:
            may_end.wait(10)

    agent = Agent(roles=[Slow()])
    with pytest.raises(ToolTimeoutError):
        agent.execute_action("work")
    may_end.set()
    eventually(lambda: [each.states for each in agent.conversations.of()] == [{"state": "done"}])


@pytest.mark.parametrize(
    ("machine", "transition", "message"),
    [
        (StateMachine("new"), Transition(allowed_in=["nwe"]), "did you mean `new`"),
        (StateMachine("new"), Transition(allowed_in=["end"], to="end"), "not a reachable state"),
        (StateMachine("new"), Transition(), "needs `allowed_in` or `to`"),
        (StateMachine("new"), lambda method: method, "has no action with @Transition"),
        (lambda role: role, Transition(to="end"), "needs @StateMachine"),
    ],
)
def test_a_machine_that_cannot_work_is_refused(machine, transition, message):
    role = machine(type("Desk", (Role,), {"work": transition(ActionSpec(lambda self: None))}))
    with pytest.raises(BindingError, match=message):
        Agent(roles=[role()])


@Tool
@ApprovalRequired(pause=True)
def pay(password: str) -> str:
    return "paid"


async def test_a_stream_has_the_text_the_calls_and_then_the_answer_or_the_pause():
    llm = ScriptedLLM(call("verify", pin="1234"), "Hello.", call("pay", password="s3cret"))
    agent = Agent(llm=llm, roles=[Desk()], tools=[pay])
    events = [each for _ in "12" async for each in agent.astream("Hi", caller=ANN)]

    kinds = ["tool_call", "tool_result", "text", "answer", "tool_call", "pause"]
    assert ([each.kind for each in events], events[3].text.tool_calls[0].name) == (kinds, "verify")
    assert (events[-1].approval.action, "s3cret" in repr(events)) == ("pay", False)
    assert [each.is_paused for each in await agent.conversations.aof(ANN)] == [True]
    assert "paused" in (await agent.conversations.amessages(ANN))[-2].content


async def test_a_stream_raises_the_turns_error_and_closing_it_cancels_the_turn():
    @Tool
    async def wait() -> None:
        await asyncio.Event().wait()

    agent = Agent(llm=ScriptedLLM(ServiceError("down"), call("wait")), tools=[wait])
    with pytest.raises(ServiceError):
        await anext(agent.astream("Hi"))
    events = agent.astream("Wait")
    await anext(events)
    await events.aclose()

    assert "interrupted" in agent.conversations.messages()[2].content


async def test_the_console_shows_answers_and_pauses_but_no_internal_error(capsys, caplog):
    llm = ScriptedLLM(
        told, ServiceError("https://ann:s3cret@model failed"), call("pay", password="x")
    )
    agent = Agent(llm=llm, roles=[desk := Desk()], tools=[pay])
    await ConsoleChannel(agent, thread="t", lines=io.StringIO("\ufeffHi\r\n\nAgain\nPay")).run()

    answer, error, pause = capsys.readouterr().out.splitlines()
    assert (answer, "went wrong" in error, "approval" in pause) == ("Hi", True, True)
    assert "s3cret" not in caplog.text
    names = ["channel_connect", *["channel_message"] * 3, "channel_disconnect"]
    assert desk.events == [(name, "console", "t") for name in names]


def as_user(name):
    return {"additional_headers": {"Authorization": name}, "proxy": None}


def authenticate(headers):
    return Caller(headers["authorization"]) if "authorization" in headers else None


@pytest.mark.parametrize("stays", [True, False])
async def test_a_decision_reaches_its_sender_alone_now_or_on_reconnecting(
    location, monkeypatch, stays
):
    monkeypatch.setattr(channel, "POLL_SECONDS", 0.01)
    llm = ScriptedLLM(call("pay", password="x"), told, lambda request: str(len(request.messages)))
    agent = Agent(llm=llm, tools=[pay], memory=MemorySpec(path=location))
    approvals = Agent(memory=MemorySpec(path=location)).approvals
    async with WebSocketChannel(agent, authenticate) as server:
        url = f"{server.url}/?thread=a%20b"
        ann, bob = await connect(url, **as_user("ann")), await connect(url, **as_user("bob"))
        await ann.send("Pay")
        assert json.loads(await ann.recv())["kind"] == "pause"
        if not stays:
            await ann.close()
            await asyncio.sleep(0.05)
        [request] = await approvals.apending()
        await approvals.aapprove(request.id)
        ann = ann if stays else await connect(url, **as_user("ann"))

        assert json.loads(await ann.recv()) == {"kind": "answer", "text": "paid"}
        await bob.send("Hi")
        assert (json.loads(await bob.recv())["text"], request.conversation) == ("1", "a b")


async def test_a_websocket_refuses_strangers_other_pages_and_what_is_not_short_text():
    async with WebSocketChannel(Agent(llm=ScriptedLLM()), authenticate) as server:
        with pytest.raises(InvalidStatus, match="401"):
            await connect(server.url, proxy=None)
        with pytest.raises(InvalidStatus, match="403"):
            await connect(server.url, origin="https://other.example", **as_user("ann"))
        for message, code in ((b"bytes", "1003"), ("x" * 70_000, "1009")):
            async with connect(server.url, **as_user("ann")) as socket:
                await socket.send(message)
                with pytest.raises(ConnectionClosed, match=code):
                    await socket.recv()
