"""A keyed call acts at most once, and a repeat of an idempotent call gets its result."""

import dataclasses
import datetime
import decimal
import enum
import threading
import uuid
import zoneinfo
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pydantic
import pytest

from annotated_agents import (
    InDoubtError,
    NoReplyError,
    ServiceError,
    StoreError,
    ToolTimeoutError,
)
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    Caller,
    Contract,
    ContractError,
    FailureAction,
    Fallback,
    GuardrailError,
    Idempotent,
    MemorySpec,
    OutputFormatSpec,
    OutputGuardrail,
    Resilience,
    Retry,
    Role,
)

ANN = Caller("ann")


def refund(agent, caller=ANN):
    return agent.execute_action("refund", {"order": "7"}, caller=caller)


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
    [
        *(TimeoutError(), NoReplyError("lost"), ConnectionResetError(), caused_by(ReadTimeout())),
        ServiceError("the gateway timed out", 504),
    ],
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


@pytest.mark.parametrize(
    "fault", [KeyError("no such order"), ServiceError("declined", 402), ServiceError("down")]
)
def test_a_plain_failure_frees_a_key_and_a_refused_result_does_not(worker, done, fault):
    agent = worker(Idempotent(key=["order"]), Contract(postconditions=["False"]), faults=[fault])
    for error in (type(fault), ContractError, InDoubtError):
        with pytest.raises(error):
            refund(agent)
    assert len(done) == 2


def test_a_keyed_call_is_retried_if_its_service_was_not_reached(worker):
    faults = [ServiceError("no connection"), ServiceError("busy", 503)]
    agent = worker(Idempotent(key=["order"]), Resilience(retry=Retry()), faults=faults)
    assert refund(agent) == "refund 3"


CARD = "4111111111111111"
CLEANING = OutputGuardrail(block_patterns=[r"\d{16}"], on_failure=FailureAction.SANITIZE)


@pytest.fixture
def payer(agent_with, done):
    """Build a call of another worker's keyed action, whose result holds a card number."""

    def build(*annotations, before_returning=int):
        def pay(self, order: str) -> dict[str, str]:
            done.append(order)
            before_returning()
            return {"card": CARD}

        marks = (Idempotent(key=["order"]), *annotations)
        agent = agent_with(pay, *marks, memory=MemorySpec(path="m.db"))
        return lambda: agent.execute_action("pay", {"order": "7"})

    return build


@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([CLEANING], {"card": "[removed]"}),
        ([OutputGuardrail(max_chars=9, on_failure="truncate"), OutputFormatSpec()], '{"card":"'),
    ],
)
def test_a_result_is_stored_as_the_guardrail_left_it(payer, done, marks, expected):
    assert [payer(*marks)() for _ in range(2)] == [expected] * 2
    assert (done, CARD.encode() in Path("m.db").read_bytes()) == (["7"], False)


def test_a_blocked_result_is_not_stored_and_still_holds_its_key(payer, done):
    pay = payer(OutputGuardrail(block_patterns=[CARD]))
    with pytest.raises(GuardrailError):
        pay()
    assert CARD.encode() not in Path("m.db").read_bytes()
    with pytest.raises(InDoubtError):
        pay()
    assert done == ["7"]


def test_a_late_result_is_formatted_and_cleaned_before_it_is_stored(payer, eventually):
    may_end, replayed = threading.Event(), []
    marks = (CLEANING, OutputFormatSpec(), Resilience(timeout_ms=50))
    pay = payer(*marks, before_returning=lambda: may_end.wait(10))
    with pytest.raises(ToolTimeoutError):
        pay()
    may_end.set()

    def is_replayed():
        with suppress(ToolTimeoutError):
            replayed.append(pay())
        return replayed

    eventually(is_replayed)
    assert replayed == ['{"card":"[removed]"}']
    assert CARD.encode() not in Path("m.db").read_bytes()


def test_a_new_guardrail_checks_a_result_that_was_stored_before_it(payer):
    payer()()
    assert payer(CLEANING)() == {"card": "[removed]"}


@pytest.mark.parametrize("is_shared", [False, True])
def test_without_a_key_no_write_is_dropped_and_no_read_is_stale(location, is_shared):
    class Ticket(Role):
        status, writes = "", 0

        @ActionSpec
        @Idempotent
        def set(self, status: str) -> None:
            self.status, self.writes = status, self.writes + 1

        @ActionSpec
        def close(self) -> None:
            self.status = "closed"

    ticket, memory = Ticket(), MemorySpec(path=location) if is_shared else None
    agent = Agent(roles=[ticket], memory=memory)
    other = Agent(roles=[ticket], memory=memory) if is_shared else agent
    for between in (
        lambda: other.execute_action("set", {"status": "closed"}),
        lambda: other.execute_action("set", {"status": "closed"}, caller=ANN),
        lambda: other.execute_action("close"),
    ):
        between()
        before = ticket.writes
        for _ in range(2):
            agent.execute_action("set", {"status": "open"})
        assert (ticket.status, ticket.writes) == ("open", before + 1)


@pytest.mark.parametrize("is_shared", [False, True])
def test_without_a_key_a_read_that_overlaps_a_write_is_not_replayed(location, is_shared):
    class Ticket(Role):
        status = "open"

        @ActionSpec
        @Idempotent
        def get(self) -> str:
            return self.status

        @ActionSpec
        def close(self) -> None:
            assert agent.execute_action("get") == "open"
            self.status = "closed"

    agent = Agent(roles=[Ticket()], memory=MemorySpec(path=location) if is_shared else None)
    agent.execute_action("close")
    assert agent.execute_action("get") == "closed"


class Payment(pydantic.BaseModel):
    pin: pydantic.SecretStr
    reference: uuid.UUID = pydantic.Field(default_factory=uuid.uuid4)
    cents: pydantic.Json[int]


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
