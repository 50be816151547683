"""An approved call acts at most once, and the store says what became of it."""

import json
import sqlite3
import uuid
from contextlib import closing, suppress
from pathlib import Path

import pydantic
import pytest

from annotated_agents import (
    AccessDeniedError,
    ArgumentError,
)
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    Caller,
    Fallback,
    Idempotent,
    MemorySpec,
    RateLimit,
    Resilience,
    Retry,
    Role,
    Security,
    Tool,
    UnavailableError,
)
from annotated_agents.testing import ScriptedLLM, call

ANN = Caller("ann")
STORED = Path(__file__).parent / "stored"


def requested(work, *arguments, **keywords):
    with pytest.raises(ApprovalRequiredError) as waiting:
        work(*arguments, **keywords)
    return waiting.value.approval.id


def refund(agent, caller=ANN):
    return agent.execute_action("refund", {"order": "7"}, caller=caller)


@pytest.mark.parametrize("pause", [False, True])
@pytest.mark.parametrize("first", ["resume", "chat", "execute_action"])
def test_however_an_approval_is_carried_out_it_acts_once(worker, done, pause, first):
    agent = worker(ApprovalRequired(pause=pause))
    with suppress(ApprovalRequiredError):
        agent.chat("Refund 7", caller=ANN)
    [request] = agent.approvals.pending()
    agent.approvals.approve(request.id, by="sam", why="It leaks")
    assert [each.id for each in agent.approvals.unresumed()] == [request.id]

    other = worker(ApprovalRequired(pause=pause))
    ways = {
        "resume": lambda: other.resume(request.id, caller=ANN),
        "chat": lambda: other.chat("Refund 7", caller=ANN),
        "execute_action": lambda: refund(other),
    }
    assert ways[first]() == "refund 1"
    if pause and first != "resume":
        assert agent.resume(request.id, caller=ANN) == "refund 1"
    with pytest.raises(ArgumentError, match="already been resumed"):
        agent.resume(request.id, caller=ANN)
    [decided] = agent.approvals.history()
    assert (decided.approver, decided.note, decided.state) == ("sam", "It leaks", "done")
    assert (done, agent.approvals.unresumed(), agent.approvals.pending()) == (["7"], [], [])


def test_another_conversation_or_caller_cannot_spend_an_approval(worker, done):
    agent = worker(ApprovalRequired(pause=True))
    agent.approvals.approve(approval := requested(agent.chat, "Go", caller=ANN, conversation="1"))

    assert requested(agent.chat, "Go", caller=ANN, conversation="2") != approval
    assert requested(agent.chat, "Go", caller=Caller("bob"), conversation="1") != approval
    assert done == []


def test_two_turns_that_wait_for_one_request_can_both_be_finished(worker, done):
    agent = worker(ApprovalRequired(pause=True))
    [approval] = {requested(agent.chat, "Refund 7") for _ in range(2)}
    agent.approvals.approve(approval)

    caller = Caller(agent.approvals.history()[0].caller)
    assert [agent.resume(approval, caller=caller) for _ in range(2)] == ["refund 1"] * 2


def test_a_request_that_code_made_is_resumed_without_the_model(worker):
    agent = worker(ApprovalRequired(), llm=ScriptedLLM())
    agent.approvals.approve(approval := requested(refund, agent))
    assert agent.resume(approval, caller=ANN) == "refund 1"

    agent.approvals.reject(approval := requested(refund, agent))
    with pytest.raises(AccessDeniedError, match="rejected"):
        agent.resume(approval, caller=ANN)


def test_a_request_from_inside_an_action_is_resumed_by_itself(done, refunding):
    class Orders(Role):
        @ActionSpec(exclude_from_llm=True)
        @ApprovalRequired(pause=True)
        def pay(self, token: str) -> str:
            done.append(token)
            return "paid"

        @ActionSpec
        def refund(self, order: str) -> None:
            self.pay("t0ken")

    agent = Agent(llm=ScriptedLLM(*[refunding] * 3), roles=[Orders()])
    agent.chat("Refund 7", caller=ANN)
    [request] = agent.approvals.pending()
    agent.approvals.approve(request.id)

    assert (agent.resume(request.id, caller=ANN), done) == ("paid", ["t0ken"])


@pytest.mark.parametrize("fault", [ValueError(), TimeoutError()])
def test_an_approval_covers_one_attempt(worker, done, fault):
    agent = worker(ApprovalRequired(), Idempotent(), Resilience(retry=Retry()), faults=[fault])
    agent.approvals.approve(requested(refund, agent))
    with pytest.raises(type(fault)):
        refund(agent)

    requested(refund, agent)
    assert (done, len(agent.approvals.in_doubt())) == (["7"], isinstance(fault, TimeoutError))


def test_a_call_that_never_began_spends_nothing(worker, clock):
    agent = worker(ApprovalRequired(pause=True), Resilience(rate_limit=RateLimit(max_calls=1)))
    agent.approvals.approve(requested(refund, agent))
    refund(agent)
    agent.approvals.approve(approval := requested(agent.chat, "Refund 7", caller=ANN))
    with pytest.raises(UnavailableError):
        refund(agent)
    assert "UnavailableError" in agent.resume(approval, caller=ANN)

    clock.advance(1)
    assert agent.resume(approval, caller=ANN) == "refund 2"


def test_a_fallback_spends_the_approval_that_it_stands_in_for(worker):
    limit = Resilience(rate_limit=RateLimit(max_calls=1))
    agent = worker(ApprovalRequired(), limit, Fallback(value="queued"))
    for expected in ("refund 1", "queued"):
        agent.approvals.approve(requested(refund, agent))
        assert refund(agent) == expected
    requested(refund, agent)


class Payment(pydantic.BaseModel):
    pin: pydantic.SecretStr
    reference: uuid.UUID = pydantic.Field(default_factory=uuid.uuid4)
    cents: pydantic.Json[int]


@pytest.mark.parametrize("way", ["resume", "execute_action"])
def test_what_was_approved_is_what_runs_and_its_secret_is_then_gone(agent_with, way):
    def build():
        def pay(self, payment: Payment) -> str:
            assert (payment.pin.get_secret_value(), payment.cents) == ("made-up-pin", 5)
            return str(payment.reference)

        return agent_with(pay, ApprovalRequired(), memory=MemorySpec(path="m.db"))

    arguments = {"payment": {"pin": "made-up-pin", "cents": "5"}}
    approval = requested(build().execute_action, "pay", arguments)
    [request] = build().approvals.pending()
    build().approvals.approve(approval)
    ran = build().resume(approval) if way == "resume" else build().execute_action("pay", arguments)

    assert ran == request.arguments["payment"]["reference"]
    assert b"made-up-pin" not in Path("m.db").read_bytes()


@pytest.mark.parametrize("ending", ["reject", "expire", "forget"])
def test_a_request_that_will_never_run_keeps_no_real_argument(agent_with, clock, ending):
    def log_in(self, password: str) -> None: ...

    agent = agent_with(log_in, ApprovalRequired(), memory=MemorySpec(path="m.db"))
    approval = requested(agent.execute_action, "log_in", {"password": "made-up"}, caller=ANN)
    {
        "reject": lambda: agent.approvals.reject(approval),
        "expire": lambda: clock.advance(900),
        "forget": lambda: agent.forget(ANN),
    }[ending]()

    assert agent.approvals.pending() == []
    assert b"made-up" not in Path("m.db").read_bytes()


def test_a_confirmation_is_stored_as_a_decision():
    answers = iter([True, False])
    wipe = Tool(name="wipe", requires_confirmation=True)(lambda: None)
    llm = ScriptedLLM(call("wipe"), call("wipe"), "Done.")
    agent = Agent(llm=llm, tools=[wipe], confirm=lambda asked: next(answers))
    agent.chat("Wipe")

    states = [(each.approver, each.state) for each in agent.approvals.history()]
    assert states == [("confirm", "done"), ("confirm", "rejected")]


@pytest.mark.parametrize("sample", ["memory-format-2-without-caller.sql", "memory-format-3.sql"])
def test_a_stored_file_opens_with_its_turns_and_decisions(agent_with, done, sample):
    """Each sample has a paused turn, an approval and a rejection, all made with no caller."""
    with closing(sqlite3.connect("m.db")) as db:
        db.executescript((STORED / sample).read_text())

    def send(self, amount: int, card: str) -> str:
        done.append((amount, card))
        return "sent"

    llm = ScriptedLLM(
        *[lambda request: json.dumps([each.content for each in request.messages])] * 3
    )
    marks = (ApprovalRequired(pause=True), Security(mask_fields=["card"]))
    agent = agent_with(send, *marks, llm=llm, memory=MemorySpec(path="m.db"))
    [paused] = agent.approvals.pending()
    agent.approvals.approve(paused.id)

    assert json.loads(agent.resume(paused.id)) == ["I am Zoë", "Hello.", "Send 1", "", "sent"]
    assert agent.execute_action("send", {"amount": 2, "card": "4111"}) == "sent"
    with pytest.raises(AccessDeniedError, match="rejected"):
        agent.execute_action("send", {"amount": 3, "card": "4111"})
    assert done == [(1, "4111"), (2, "4111")]
    assert json.loads(agent.chat("Hi", caller=Caller("Agent"))) == ["Hi"]
