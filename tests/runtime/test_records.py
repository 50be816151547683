"""Records tell the truth and keep no secret, and only a finished answer is an answer."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import pydantic
import pytest
from typing_extensions import TypeAliasType

from annotated_agents import (
    AgentError,
    IncompleteAnswerError,
    NoReplyError,
    ServiceError,
    workflows,
)
from annotated_agents.models import Message
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    AuditLog,
    Contract,
    ContractError,
    FailureAction,
    GuardrailError,
    InputGuardrail,
    LLMSpec,
    MCPTool,
    MemorySpec,
    OutputFormatSpec,
    OutputGuardrail,
    Retry,
    State,
    Tool,
)
from annotated_agents.testing import ModelServer, Response, ScriptedLLM, WebServer, call

SECRET = "4111222233334444"
Hidden = TypeAliasType("Hidden", pydantic.SecretStr)


def audited():
    return [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]


def told(request):
    return request.messages[-1].content


class Login(pydantic.BaseModel):
    word: pydantic.SecretStr = pydantic.Field(alias="w")


@dataclass
class Account:
    logins: list[Login]


@pytest.mark.parametrize(
    ("hint", "value"),
    [
        (pydantic.SecretStr, SECRET),
        (Hidden | None, SECRET),
        (list[pydantic.SecretBytes], [SECRET]),
        (Account, {"logins": [{"w": SECRET}]}),
        (dict, {"apiKey": SECRET}),
        (dict, {"headers": {"Authorization": SECRET}}),
        (dict, {"new_password": SECRET}),
        (str, f"postgresql://ann:{SECRET}@db/shop"),
        (str, f"redis://:p@{SECRET}@cache"),
        (str, f"https://example.com/?page=1&access_token={SECRET}"),
    ],
    ids=str,
)
def test_a_secret_needs_no_declaration_to_be_hidden(agent_with, hint, value):
    def connect(self, to: hint, max_tokens: int) -> None:
        raise ValueError(f"cannot reach {value}")

    llm = ScriptedLLM(call("connect", to=value, max_tokens=9), "Wait.", told)
    agent = agent_with(connect, AuditLog(), ApprovalRequired(), llm=llm)
    agent.chat("Connect")
    [request] = agent.approvals.pending()
    agent.approvals.approve(request.id)
    answer = agent.resume(request.id)

    assert (request.arguments["max_tokens"], "cannot reach" in answer) == (9, True)
    assert SECRET not in repr([request, answer, audited()])


@pytest.mark.parametrize("on_failure", list(FailureAction))
def test_blocked_input_is_not_recorded(agent_with, on_failure):
    def note(self, text: str, number: int = 0) -> None: ...

    agent = agent_with(
        note, AuditLog(), InputGuardrail(block_patterns=[r"\d{16}"], on_failure=on_failure)
    )
    with pytest.raises(GuardrailError):
        agent.execute_action("note", {"text": f"card {SECRET}", "number": int(SECRET)})

    assert audited()[0]["arguments"] == {"text": "card [removed]", "number": "[removed]"}


@pytest.mark.parametrize("on_failure", [FailureAction.REJECT, FailureAction.SANITIZE])
@pytest.mark.parametrize("make", [ValueError, KeyError, lambda text: OSError(5, text)])
def test_an_error_passes_the_output_guardrail(agent_with, on_failure, make):
    def pay(self) -> None:
        raise make(f"{SECRET} is declined") from ValueError(SECRET)

    rail = OutputGuardrail(block_patterns=[r"\d{16}"], on_failure=on_failure)
    with pytest.raises((ValueError, KeyError, GuardrailError)) as raised:
        agent_with(pay, rail, AuditLog()).execute_action("pay")

    error = raised.value
    assert SECRET not in repr([str(error), error.__cause__, error.__context__, audited()])
    assert ("declined" in str(error)) == (on_failure == FailureAction.SANITIZE)


@pytest.mark.parametrize(
    "guard", [OutputGuardrail(max_chars=1), Contract(postconditions=["result == ''"])]
)
def test_a_call_whose_result_is_refused_is_known_to_have_run(agent_with, guard):
    def pay(self) -> str:
        assert [each["outcome"] for each in audited()] == ["started"]
        return "paid"

    answer = agent_with(pay, guard, AuditLog(), llm=ScriptedLLM(call("pay"), told)).chat("Pay")

    assert [each["outcome"] for each in audited()] == ["started", "withheld"]
    assert answer.endswith("The call itself did run.")


def test_a_call_that_cannot_be_audited_neither_runs_nor_spends_its_approval(agent_with, caplog):
    def pay(self) -> str:
        return "paid"

    agent = agent_with(pay, AuditLog(), ApprovalRequired())
    with pytest.raises(ApprovalRequiredError) as waiting:
        agent.execute_action("pay")
    agent.approvals.approve(waiting.value.approval.id)
    Path("audit.jsonl").unlink()
    Path("audit.jsonl").mkdir()
    with caplog.at_level(logging.ERROR), pytest.raises(IsADirectoryError):
        agent.execute_action("pay")
    Path("audit.jsonl").rmdir()

    assert agent.execute_action("pay") == "paid"


@pytest.mark.parametrize("fault", [None, KeyError()])
@pytest.mark.parametrize("is_on_field", [False, True])
def test_a_broken_invariant_is_rolled_back(agent_with, fault, is_on_field):
    def pay(self) -> None:
        self.cash, self.paid = self.cash - 80, True
        if fault:
            raise fault

    rule = ["cash >= 0"]
    cash = Annotated[int, State(invariants=rule if is_on_field else ())]
    hints = {"cash": cash, "paid": Annotated[bool, State]}
    fields = {"cash": 50, "paid": False, "__annotations__": hints}
    fields["look"] = ActionSpec(lambda self: (self.cash, self.paid))
    agent = agent_with(pay, Contract(invariants=() if is_on_field else rule), fields=fields)
    with pytest.raises((ContractError, KeyError)):
        agent.execute_action("pay")

    assert agent.execute_action("look") == (50, False)


def stream(reason, *deltas):
    chunks = [{"delta": each} for each in deltas] + [{"delta": {}, "finish_reason": reason}]
    text = "".join(f"data: {json.dumps({'choices': [each]})}\n\n" for each in chunks)
    return Response(text, headers={"Content-Type": "text/event-stream"})


def served_by(server, **options):
    return LLMSpec(provider="openai_compatible", endpoint=server.url, model="m", **options)


@pytest.mark.parametrize("reason", ["abort", "a_new_reason", None])
def test_a_call_in_an_unfinished_reply_does_not_run(reason):
    runs = []
    message = {"tool_calls": [{"id": "1", "function": {"name": "wipe", "arguments": ""}}]}
    reply = Response({"choices": [{"message": message, "finish_reason": reason}]})
    wipe = Tool(name="wipe")(lambda: runs.append(1))
    with (
        ModelServer(reply) as server,
        Agent(llm=served_by(server), tools=[wipe]) as agent,
        pytest.raises(IncompleteAnswerError),
    ):
        agent.chat("Go")
    assert runs == []


def test_a_client_of_your_own_is_held_to_its_finish_reason():
    class CutOff:
        def complete(self, request):
            return Message("assistant", SECRET, finish_reason="length")

    careful = OutputGuardrail(block_patterns=[SECRET])(type("Careful", (Agent,), {}))
    with pytest.raises(IncompleteAnswerError) as raised:
        careful(llm=CutOff()).chat("Go")
    assert raised.value.text == ""


def test_a_draft_that_does_not_fit_is_not_shown():
    counter, shown = OutputFormatSpec(schema=int)(type("Counter", (Agent,), {})), []
    counter(llm=ScriptedLLM("many", "3")).chat("How many?", on_text=shown.append)

    step = workflows.Agent(workflows.Prompt("How many?")(lambda: None))
    step.__annotations__["return"] = int
    workflows.sequence(step, llm=ScriptedLLM("many", "4"), on_text=shown.append).run()
    assert shown == ["3", "4"]


def test_half_an_answer_that_was_shown_is_remembered():
    with (
        ModelServer(stream("abort", {"content": "It is"}), "Yes.") as server,
        Agent(llm=served_by(server, streaming=True), memory=MemorySpec(path="m.db")) as agent,
    ):
        with pytest.raises(IncompleteAnswerError):
            agent.chat("Where is it?", on_text=lambda piece: None)
        agent.chat("Go on")

    question, draft, _ = (each["content"] for each in server.requests[1].body["messages"])
    assert (question, draft.splitlines()[0]) == ("Where is it?", "It is")


def test_reasoning_in_fragments_goes_back_whole_and_is_not_the_answer():
    def fragment(index, **fields):
        return {"reasoning_details": [{"type": "reasoning.text", "index": index, **fields}]}

    asking = {"tool_calls": [{"index": 0, "id": "1", "function": {"name": "look"}}]}
    parts = [fragment(0, text="a"), fragment(0, text="b", signature="s"), fragment(1, text="c")]
    chunks = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "Seen."}]
    with (
        ModelServer(
            stream("tool_calls", *parts, asking), stream("stop", {"content": chunks})
        ) as server,
        Agent(llm=served_by(server, streaming=True), tools=[Tool(name="look")(lambda: 1)]) as agent,
    ):
        assert agent.chat("Look") == "Seen."

    sent = server.requests[1].body["messages"][1]["reasoning_details"]
    assert [(each["text"], each.get("signature")) for each in sent] == [("ab", "s"), ("c", None)]


@pytest.mark.parametrize(
    ("status", "headers", "sleeps"),
    [
        (409, {}, [1]),
        (400, {"x-should-retry": "true"}, [1]),
        (500, {"x-should-retry": "false"}, []),
        (429, {"retry-after-ms": "2500", "retry-after": "9"}, [2.5]),
    ],
)
def test_a_server_decides_whether_and_when_to_retry(clock, status, headers, sleeps):
    with (
        ModelServer(Response("no", status, headers), Response("no", 400)) as server,
        Agent(llm=served_by(server, retry=Retry()), clock=clock) as agent,
        pytest.raises(ServiceError),
    ):
        agent.chat("Go")
    assert clock.sleeps == sleeps


@pytest.mark.parametrize(
    ("outcome", "is_in_doubt"),
    [
        ({"code": -32000, "message": "No"}, False),
        ({"code": -32001, "message": "No"}, False),
        (None, True),
    ],
)
def test_only_a_lost_mcp_reply_leaves_a_call_in_doubt(agent_with, outcome, is_in_doubt):
    schema = {"type": "object", "anyOf": [{"properties": {"id": {"type": "string"}}}]}
    about = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "serverInfo": {"name": "s", "version": "1"},
    }

    def answer(request):
        if request.method != "POST" or "id" not in request.body:
            return Response(status=202 if request.method == "POST" else 405)
        envelope, method = {"jsonrpc": "2.0", "id": request.body["id"]}, request.body["method"]
        if method == "tools/list" and request.body.get("params", {}).get("cursor") is None:
            return envelope | {"result": {"tools": [], "nextCursor": ""}}
        results = {
            "initialize": about,
            "tools/list": {"tools": [{"name": "find", "inputSchema": schema}]},
        }
        if method in results:
            return envelope | {"result": results[method]}
        if method == "tools/call" and outcome is None:
            return Response("{", headers={"Content-Type": "application/json"})
        return envelope | {
            "error": outcome if method == "tools/call" else {"code": -32601, "message": "No"}
        }

    def desk(self) -> None: ...

    llm = ScriptedLLM("Hello.")
    with (
        WebServer(answer) as server,
        agent_with(desk, spec=ActionSpec(mcp_tool=MCPTool(server=server.url)), llm=llm) as agent,
    ):
        agent.chat("Hi")
        with pytest.raises(AgentError) as raised:
            agent.execute_action("desk", {"tool": "find"})

    assert type(raised.value) is (NoReplyError if is_in_doubt else ServiceError)
    assert llm.requests[0].tools[0].parameters == {
        "type": "object",
        "properties": {"id": {"type": "string"}},
    }


def test_a_supervisors_model_is_told_of_undone_calls_and_cannot_replace_an_output():
    class Hotel:
        @Tool
        def reserve(self, password: str) -> None: ...

        @workflows.CompensateFor("reserve")
        def release(self) -> None: ...

    @workflows.Agent(output_key="price")
    def book(tools: workflows.Tools) -> int:
        tools.call("reserve", password=SECRET)
        return 90

    @workflows.Agent
    def pay(price: int, tools: workflows.Tools) -> None:
        with pytest.raises(AgentError):
            tools.call("charge")

    llm = ScriptedLLM(call("book"), call("pay", price=1), call("pay"), "No.")
    flow = workflows.supervisor(book, pay, llm=llm, tools=[Hotel()], compensate_on_error=True)

    assert flow.run(request="Book").scope["price"] == 90
    assert "cannot be changed" in told(llm.requests[2])
    assert '`reserve` with {"password":"***"} has been undone' in told(llm.requests[3])
