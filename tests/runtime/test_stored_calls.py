"""An approved or keyed call acts at most once, and the store says what became of it."""

import asyncio
import dataclasses
import datetime
import decimal
import enum
import json
import sqlite3
import threading
import uuid
import zoneinfo
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import pydantic
import pytest

from annotated_agents import (
    AccessDeniedError,
    AgentError,
    ArgumentError,
    InDoubtError,
    NoReplyError,
    StoreError,
)
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    Caller,
    Contract,
    ContractError,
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
from annotated_agents.store import leases
from annotated_agents.testing import ScriptedLLM, call

ANN = Caller("ann")
STORED = Path(__file__).parent / "stored"


def refunding(request):
    last = request.messages[-1]
    return last.content if last.role == "tool" else call("refund", order="7")


def requested(work, *arguments, **keywords):
    with pytest.raises(ApprovalRequiredError) as waiting:
        work(*arguments, **keywords)
    return waiting.value.approval.id


@pytest.fixture
def done():
    return []


@pytest.fixture
def worker(agent_with, done, location):
    """Build another agent on the same store, whose `refund` raises the given errors in turn."""

    def build(*annotations, faults=(), **options):
        def refund(self, order: str) -> str:
            done.append(order)
            if len(done) <= len(faults):
                raise faults[len(done) - 1]
            return f"refund {len(done)}"

        options = {"llm": ScriptedLLM(*[refunding] * 30), **options}
        return agent_with(refund, *annotations, memory=MemorySpec(path=location), **options)

    return build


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


def test_a_request_from_inside_an_action_is_resumed_by_itself(done):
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


def test_a_key_holds_across_workers_and_conversations_until_it_expires(worker, clock, at_once):
    keyed = Idempotent(key=["order"], ttl_seconds=60)
    workers = [worker(keyed) for _ in range(8)]
    waiting = iter(workers)

    assert at_once(lambda: refund(next(waiting)), 8) == ["refund 1"] * 8
    assert workers[0].chat("Refund 7", caller=ANN, conversation="new") == "refund 1"
    assert refund(workers[0], Caller("bob")) == "refund 2"
    clock.advance(60)
    assert refund(workers[1]) == "refund 3"


class ReadTimeout(Exception):  # noqa: N818
    """As an HTTP client names it."""


def caused_by(cause):
    error = RuntimeError("the gateway failed")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    "fault",
    [TimeoutError(), NoReplyError("lost"), ConnectionResetError(), caused_by(ReadTimeout())],
)
@pytest.mark.parametrize("took_effect", [False, True])
def test_a_keyed_call_in_doubt_waits_for_a_person(worker, done, fault, took_effect):
    marks = (Idempotent(key=["order"]), Resilience(retry=Retry()), Fallback("again"))
    agent = worker(*marks, faults=[fault], fields={"again": lambda self: done.append("again")})
    with pytest.raises(type(fault)):
        refund(agent)
    with pytest.raises(InDoubtError):
        refund(agent)

    [doubted] = agent.approvals.in_doubt()
    agent.approvals.resolve(doubted.id, took_effect=took_effect)
    with suppress(InDoubtError):
        refund(agent)
    assert (len(done), agent.approvals.in_doubt()) == (1 if took_effect else 2, [])


def test_a_plain_failure_frees_a_key_and_a_refused_result_does_not(worker, done):
    agent = worker(
        Idempotent(key=["order"]), Contract(postconditions=["False"]), faults=[KeyError()]
    )
    for error in (KeyError, ContractError, InDoubtError):
        with pytest.raises(error):
            refund(agent)
    assert len(done) == 2


def test_without_a_key_no_write_is_dropped_and_no_read_is_stale(location):
    class Ticket(Role):
        status, writes = "", 0

        @ActionSpec
        @Idempotent
        def set(self, status: str) -> None:
            self.status, self.writes = status, self.writes + 1

        @ActionSpec
        def close(self) -> None:
            self.status = "closed"

    agent = Agent(roles=[ticket := Ticket()], memory=MemorySpec(path=location))
    for between in (
        lambda: agent.execute_action("set", {"status": "closed"}),
        lambda: agent.execute_action("set", {"status": "closed"}, caller=ANN),
        lambda: agent.execute_action("close"),
    ):
        between()
        before = ticket.writes
        for _ in range(2):
            agent.execute_action("set", {"status": "open"})
        assert (ticket.status, ticket.writes) == ("open", before + 1)


class Colour(enum.Enum):
    RED = 1


class Point(NamedTuple):
    x: int


@dataclasses.dataclass(frozen=True)
class Receipt:
    lines: dict


@pytest.mark.parametrize(
    "result",
    [
        None,
        [1, 2.5, True, "\ud800\0", (1,), {2}, b"\xff", float("inf")],
        Receipt({Colour.RED: Point(1), "type": decimal.Decimal("1.10")}),
        Payment(pin="1", cents="5"),
        datetime.datetime(2030, 1, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Oslo")),
        [datetime.date(2030, 1, 1), datetime.timedelta(1, 2, 3), Path("a")],
    ],
    ids=lambda result: type(result).__name__,
)
def test_another_worker_replays_a_result_with_its_types(agent_with, location, result):
    def build(value):
        def get(self, order: str):
            return value

        return agent_with(get, Idempotent(key=["order"]), memory=MemorySpec(path=location))

    build(result).execute_action("get", {"order": "7"})
    replayed = build("again").execute_action("get", {"order": "7"})

    assert (replayed, repr(replayed)) == (result, repr(result))


def test_a_result_that_cannot_be_stored_still_holds_its_key(agent_with):
    def build():
        def get(self, order: str):
            return threading.Lock()

        return agent_with(get, Idempotent(key=["order"]), memory=MemorySpec(path="m.db"))

    first = build()
    assert first.execute_action("get", {"order": "7"}) is first.execute_action(
        "get", {"order": "7"}
    )
    with pytest.raises(InDoubtError, match=r"succeeded, but .* cannot restore"):
        build().execute_action("get", {"order": "7"})


def test_a_call_that_cannot_be_recorded_does_not_run(agent_with, done):
    def charge(self, order: str) -> None:
        done.append(order)

    agent = agent_with(charge, Idempotent(key=["order"]), memory=MemorySpec(path="m.db"))
    Path("m.db").write_text("no database " * 99)
    with pytest.raises(StoreError, match="not a database"):
        agent.execute_action("charge", {"order": "7"})
    assert done == []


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


def test_an_action_can_ask_a_question_in_its_own_conversation():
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
