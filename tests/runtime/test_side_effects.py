"""Timeouts, retries, approvals and records never repeat, change or use up a call."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator, Iterable, Iterator
from pathlib import Path
from typing import Annotated

import pydantic
import pytest

from annotated_agents import (
    AccessDeniedError,
    ArgumentError,
    BindingError,
    FormatError,
    InDoubtError,
    NoReplyError,
    ServiceError,
    ToolTimeoutError,
)
from annotated_agents.core import http
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    AuditLog,
    Caller,
    Contract,
    EvalMetric,
    EventEmitter,
    Fallback,
    Idempotent,
    InputGuardrail,
    InvariantCheck,
    OutputGuardrail,
    Resilience,
    Retry,
    Role,
    Security,
    State,
    Tool,
    ToolParam,
    Traced,
    WebService,
)
from annotated_agents.testing import Response, ScriptedLLM, WebServer, call
from annotated_agents.workflows import Agent as Step
from annotated_agents.workflows import sequence


def audited():
    return [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]


def test_an_attempt_that_is_still_running_is_not_repeated_and_its_late_result_is_kept(
    agent_with, eventually
):
    runs, may_end = [], threading.Event()

    def charge(self) -> str:
        runs.append(1)
        may_end.wait(10)
        return "receipt"

    agent = agent_with(charge, Idempotent(), AuditLog(), Resilience(timeout_ms=50, retry=Retry()))
    for _ in range(2):
        with pytest.raises(ToolTimeoutError, match="may still finish"):
            agent.execute_action("charge")
    may_end.set()
    eventually(lambda: len(audited()) == 4)

    assert (agent.execute_action("charge"), runs) == ("receipt", [1])
    assert [(line["outcome"], line.get("late")) for line in audited()] == [
        ("started", None),
        ("failed", None),
        ("failed", None),
        ("ok", True),
        ("replayed", None),
    ]


@pytest.mark.parametrize(("marks", "attempts"), [([], 1), ([Idempotent()], 3)])
def test_a_coroutine_that_was_stopped_is_retried_only_if_it_is_idempotent(
    agent_with, marks, attempts
):
    runs = []

    async def sync(self) -> None:
        runs.append(1)
        await asyncio.Event().wait()

    with (
        agent_with(sync, Resilience(timeout_ms=100, retry=Retry()), *marks) as agent,
        pytest.raises(ToolTimeoutError, match="was stopped"),
    ):
        agent.execute_action("sync")

    assert len(runs) == attempts


@pytest.mark.parametrize("kind", ["thread", "coroutine", "client"])
@pytest.mark.parametrize(
    ("marks", "expected"),
    [
        ([Fallback("by_post")], None),
        ([Fallback("by_post"), Idempotent(ttl_seconds=0)], "posted"),
        ([Fallback(value="unknown")], "unknown"),
    ],
)
def test_a_timeout_gets_a_fallback_method_only_if_the_action_is_safe_to_repeat(
    agent_with, kind, marks, expected
):
    may_end = threading.Event()

    def thread(self) -> None:
        may_end.wait(10)

    async def coroutine(self) -> None:
        await asyncio.Event().wait()

    def client(self) -> None:
        raise TimeoutError("the gateway's reply did not come")

    send, fields = locals()[kind], {"by_post": lambda self: "posted"}
    with agent_with(send, Resilience(timeout_ms=100), *marks, fields=fields) as agent:
        if expected:
            assert agent.execute_action(kind) == expected
        else:
            with pytest.raises(TimeoutError):
                agent.execute_action(kind)
    may_end.set()


def test_an_action_that_only_asks_a_model_gets_its_fallback_method_after_a_timeout(agent_with):
    def summarise(self) -> str: ...

    options = {"llm": ScriptedLLM(TimeoutError()), "fields": {"brief": lambda self: "in short"}}
    agent = agent_with(summarise, Fallback("brief"), spec=ActionSpec(type="llm"), **options)
    assert agent.execute_action("summarise") == "in short"


def test_the_next_action_waits_for_an_overrun_and_sees_it_rolled_back():
    may_end = threading.Event()

    @InvariantCheck(rollback=True)
    class Stock(Role):
        items: Annotated[list[str], State]

        @ActionSpec
        @Resilience(timeout_ms=30)
        def add(self) -> None:
            self.items.append("early")
            may_end.wait(10)
            self.items.append("late")

        @ActionSpec
        def count(self) -> int:
            return len(self.items)

    stock = Stock()
    stock.items = []
    agent = Agent(roles=[stock])
    with pytest.raises(ToolTimeoutError):
        agent.execute_action("add")
    threading.Timer(0.05, may_end.set).start()

    assert agent.execute_action("count") == 0


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
@pytest.mark.parametrize("reply", [Response(status=204), Response("Created", 201)])
def test_a_request_that_succeeded_is_not_sent_again(agent_with, method, reply):
    def send(self) -> dict[str, int]: ...

    with WebServer(reply) as server:
        spec = ActionSpec(web_service=WebService(endpoint=server.url, method=method))
        agent = agent_with(send, Resilience(retry=Retry(retry_on=[Exception])), spec=spec)
        with pytest.raises(FormatError, match="the request succeeded") as raised:
            agent.execute_action("send")

    assert (len(server.requests), raised.value.is_retryable) == (1, False)


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (Response(status=402), ServiceError),
        (Response(status=502), InDoubtError),
        (Response(status=303), InDoubtError),
        (Response("a receipt that is too long"), InDoubtError),
    ],
)
def test_a_keyed_post_is_sent_again_only_if_it_was_turned_down(
    agent_with, monkeypatch, reply, error
):
    def send(self, order: str) -> str: ...

    monkeypatch.setattr(http, "MAX_BYTES", 9)
    with WebServer(reply) as server:
        spec = ActionSpec(web_service=WebService(endpoint=server.url, method="POST"))
        agent = agent_with(send, Idempotent(key=["order"]), spec=spec)
        for expected in (ServiceError, error):
            with pytest.raises(expected):
                agent.execute_action("send", {"order": "7"})

    assert len(server.requests) == (1 if error is InDoubtError else 2)


@pytest.mark.parametrize("is_idempotent", [False, True])
def test_a_post_with_no_reply_gets_a_retry_and_a_fallback_only_if_idempotent(
    agent_with, is_idempotent
):
    def send(self) -> str: ...

    marks = [Resilience(retry=Retry(max_attempts=2)), Fallback("queue")]
    with WebServer(Response(delay=10)) as server:
        spec = ActionSpec(
            web_service=WebService(endpoint=server.url, method="POST", timeout_ms=150)
        )
        marks += [Idempotent()] if is_idempotent else []
        agent = agent_with(send, *marks, spec=spec, fields={"queue": lambda self: "queued"})
        if is_idempotent:
            assert agent.execute_action("send") == "queued"
        else:
            with pytest.raises(NoReplyError):
                agent.execute_action("send")

    assert len(server.requests) == 1 + is_idempotent


@pytest.mark.parametrize(
    ("returns", "reply", "expected"),
    [
        (bytes, Response(b"\xff\x00\xfe"), b"\xff\x00\xfe"),
        (bytes | None, Response(b"\xef\xbb\xbf\r\n"), b"\xef\xbb\xbf\r\n"),
        (int | None, Response(status=204), None),
        (str, Response(status=204), ""),
    ],
)
def test_binary_and_empty_replies(agent_with, returns, reply, expected):
    def fetch(self) -> returns: ...

    with WebServer(reply) as server:
        agent = agent_with(fetch, spec=ActionSpec(web_service=WebService(endpoint=server.url)))
        assert agent.execute_action("fetch") == expected


@pytest.mark.parametrize(
    "mark",
    [
        AuditLog(include_result=True),
        Traced(include_args=True),
        EventEmitter(),
        Idempotent(),
        InputGuardrail(max_length=9),
        OutputGuardrail(max_chars=99),
        EvalMetric(score=lambda result: sum(result) > 0),
        Contract(preconditions=["sum(numbers) == 3"], postconditions=["sum(result) == 6"]),
    ],
    ids=lambda mark: type(mark).__name__,
)
def test_no_stage_uses_up_an_iterator(agent_with, mark):
    def double(self, numbers: Iterable[int]) -> Iterator[int]:
        yield from (2 * each for each in numbers)

    agent = agent_with(double, mark)
    for _ in range(2):
        result = agent.execute_action("double", {"numbers": iter([1, 2])})
        assert [next(result), *result] == [2, 4]


def test_each_attempt_gets_all_of_an_iterator_and_a_bad_item_is_an_argument_error(agent_with):
    seen = []

    def load(self, numbers: Iterable[int]) -> None:
        seen.append(list(numbers))
        if len(seen) == 1:
            raise ConnectionError

    agent = agent_with(load, Resilience(retry=Retry()))
    agent.execute_action("load", {"numbers": iter([1, 2])})

    assert seen == [[1, 2], [1, 2]]
    with pytest.raises(ArgumentError):
        agent.execute_action("load", {"numbers": iter([1, "two"])})


async def test_an_async_generator_is_replayed_and_reaches_the_model(agent_with):
    async def lines(self) -> AsyncIterator[str]:
        yield "tea"

    agent = agent_with(lines, Idempotent(), llm=ScriptedLLM(call("lines"), "Tea."))
    for _ in range(2):
        assert [each async for each in await agent.aexecute_action("lines")] == ["tea"]
    assert (await agent.achat("List")).messages[1].content == '["tea"]'


def test_surrogates_and_torn_lines_lose_no_audit_line(agent_with):
    def note(self, data: dict) -> dict:
        raise ValueError("bad \udc80")

    agent = agent_with(note, AuditLog())
    Path("audit.jsonl").write_text('{"torn')
    with pytest.raises(ValueError, match="bad"):
        agent.execute_action("note", {"data": {"\ud800": "\udfff"}}, caller=Caller("\ud800"))

    line = json.loads(Path("audit.jsonl").read_text().splitlines()[1])
    assert line["arguments"] == {"data": {"\ufffd": "\ufffd"}}


def test_an_approval_does_not_cover_an_object_that_changed_afterwards(agent_with):
    class Transfer:
        amount = 0

        def __str__(self):
            return f"{self.amount} euros"

    def send(self, transfer: Transfer) -> int:
        return transfer.amount

    agent = agent_with(send, ApprovalRequired(), spec=ActionSpec(exclude_from_llm=True))
    transfer = Transfer()
    transfer.amount = 5
    with pytest.raises(ApprovalRequiredError) as waiting:
        agent.execute_action("send", {"transfer": transfer})
    agent.approvals.approve(waiting.value.approval.id)

    transfer.amount = 5000
    with pytest.raises(ApprovalRequiredError):
        agent.execute_action("send", {"transfer": transfer})
    transfer.amount = 5
    assert agent.execute_action("send", {"transfer": transfer}) == 5


@pytest.mark.parametrize("name", ["amount", "euros"])
@pytest.mark.parametrize("rename", [ToolParam("euros"), pydantic.Field(alias="euros")])
def test_every_guard_finds_a_renamed_argument_by_either_name(name, rename):
    seen = []

    def note(asked):
        seen.append(asked.arguments[name])
        return True

    @Tool(requires_confirmation=True)
    @ApprovalRequired
    @Security(mask_fields=[name])
    def pay(amount: Annotated[int, rename]) -> None: ...

    llm = ScriptedLLM(call("pay", euros=5), "Waiting.")
    agent = Agent(llm=llm, tools=[pay], tool_call_filter=note, confirm=note)
    agent.chat("Pay")

    assert seen == [5, 5]
    assert agent.approvals.pending()[0].arguments[name] == "***"


def test_a_mask_covers_the_aliases_of_a_nested_field(agent_with):
    class Card(pydantic.BaseModel):
        number: str = pydantic.Field(validation_alias="pan", serialization_alias="cardNo")

    def pay(self, cards: list[Card]) -> list[Card]:
        return cards

    agent = agent_with(pay, AuditLog(include_result=True), Security(mask_fields=["number"]))
    agent.execute_action("pay", {"cards": [{"pan": "4111"}]})

    assert "4111" not in Path("audit.jsonl").read_text()


@Security(required_permissions=["read", "export"])
class Reports:
    @Tool
    def export(self) -> str:
        return "exported"


@pytest.mark.parametrize("source", [Reports(), Reports().export], ids=["object", "method"])
@pytest.mark.parametrize("permissions", [[], ["read"], ["export", "read"]])
def test_a_tools_class_can_require_every_one_of_some_permissions(source, permissions):
    llm = ScriptedLLM(call("export"), "Done.")
    answer = Agent(llm=llm, tools=[source]).chat("Go", caller=Caller("a", permissions=permissions))

    is_allowed = len(permissions) == 2
    assert bool(llm.requests[0].tools) is (answer.messages[1].content == "exported") is is_allowed


def test_required_permissions_name_what_is_lacking(agent_with):
    def export(self) -> None: ...

    agent = agent_with(export, Security(required_permissions=["read", "export"]))
    with pytest.raises(AccessDeniedError, match="lacks export"):
        agent.execute_action("export", caller=Caller("a", permissions=["read"]))


def test_a_guard_that_would_not_be_applied_is_refused():
    class Kit:
        @Tool
        def work(self) -> None: ...

        @InputGuardrail
        def helper(self) -> None: ...

    with pytest.raises(BindingError, match="does nothing on a method that is not a tool"):
        Agent(tools=[Kit()])
    with pytest.raises(BindingError, match="@Contract does nothing on a tool"):
        sequence(Step(lambda: None), tools=[Contract()(Tool(name="work")(lambda: None))])
