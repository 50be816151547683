import queue
from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

import pydantic
import pytest

from annotated_agents import AccessDeniedError, ArgumentError, BindingError, RefusalError, Waive
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    Caller,
    CircuitBreaker,
    Contract,
    ContractError,
    FailureAction,
    Fallback,
    Goal,
    GoalError,
    GuardrailError,
    Idempotent,
    InputGuardrail,
    InvariantCheck,
    Norm,
    NormError,
    NormType,
    OutputGuardrail,
    Resilience,
    Retry,
    Role,
    Security,
    State,
)
from annotated_agents.testing import ScriptedLLM, call


@pytest.mark.parametrize(
    "guard",
    [
        Contract(preconditions=["text == 'good'"]),
        Contract(preconditions=["text.missing"]),
        InputGuardrail(max_length=1),
        Security(allowed_roles=["admin"]),
        ApprovalRequired(),
        Norm(),
        Norm(when="1 / 0"),
        Norm(type=NormType.PERMISSION, when="text == 'good'"),
    ],
)
def test_a_refusal_holds_for_code_and_model_and_is_not_retried_cached_or_hidden(
    agent_with, clock, guard
):
    reached = []

    def send(self, text: str):
        reached.append(text)

    llm = ScriptedLLM(call("send", text="bad"), "done")
    resilience = Resilience(
        retry=Retry(retry_on=[Exception]), circuit_breaker=CircuitBreaker(failure_threshold=1)
    )
    agent = agent_with(send, guard, resilience, Fallback(value="hidden"), Idempotent(), llm=llm)

    for _ in range(2):
        with pytest.raises(RefusalError):
            agent.execute_action("send", {"text": "bad"})
    agent.chat("go")

    assert llm.requests[1].messages[-1].is_error
    assert (reached, clock.sleeps) == ([], [])


@pytest.mark.parametrize(
    "guard", [Contract(postconditions=["result == 'good'"]), OutputGuardrail(max_chars=1)]
)
def test_a_refused_result_is_not_retried_or_hidden(agent_with, clock, guard):
    def send(self):
        return "bad"

    agent = agent_with(send, guard, Resilience(retry=Retry()), Fallback(value="x"))

    with pytest.raises(RefusalError):
        agent.execute_action("send")
    assert not clock.sleeps


def test_a_refusal_from_inside_the_body_passes_through(agent_with, clock):
    def relay(self):
        raise AccessDeniedError("another agent refused")

    resilience = Resilience(retry=Retry(), circuit_breaker=CircuitBreaker(failure_threshold=1))
    agent = agent_with(relay, resilience, Fallback(), Idempotent())

    for _ in range(2):
        with pytest.raises(AccessDeniedError):
            agent.execute_action("relay")
    assert not clock.sleeps


@pytest.mark.parametrize(
    "text",
    [
        "items.clear()",
        "items.pop() > 0",
        "max([0], key=items.pop)",
        "items.__class__",
        "__import__('os')",
        "open('x')",
        "(items := [])",
        "items = []",
        "items; items",
        "import os",
        "(lambda: 1)()",
        "[items.append(1) for _ in [1]]",
        "",
    ],
)
def test_an_expression_that_could_change_or_import_fails_at_binding(agent_with, text):
    def use(self, items: list[int]): ...

    with pytest.raises(BindingError, match=r"@Contract\.preconditions"):
        agent_with(use, Contract(preconditions=[text]))


def test_an_expression_cannot_change_state_by_a_harmless_looking_read(agent_with):
    def look(self): ...

    def take(self): ...

    jobs, counts = queue.Queue(), defaultdict(int)
    jobs.put(1)
    fields = {
        "jobs": jobs,
        "counts": counts,
        "__annotations__": dict.fromkeys(("jobs", "counts"), Annotated[object, State]),
    }

    agent_with(look, Contract(preconditions=["counts['new'] == 0"]), fields=fields).execute_action(
        "look"
    )
    with pytest.raises(ContractError, match="cannot be evaluated"):
        agent_with(take, Contract(preconditions=["jobs.get() == 1"]), fields=fields).execute_action(
            "take"
        )
    assert (jobs.qsize(), counts) == (1, {})


def test_old_state_is_a_deep_copy_and_rollback_covers_an_error():
    @InvariantCheck(rollback=True)
    class Cart(Role):
        items: "Annotated[list[str], State(invariants=['all(len(x) > 1 for x in items)'])]"

        def __init__(self):
            self.items = []

        @ActionSpec
        @Contract(postconditions=["items == old.items + [item]"])
        def add(self, item: str):
            self.items.append(item)
            assert item != "bomb"

    agent = Agent(roles=[cart := Cart()])
    agent.execute_action("add", {"item": "tea"})
    for item, error in (("x", ContractError), ("bomb", AssertionError)):
        with pytest.raises(error):
            agent.execute_action("add", {"item": item})

    assert cart.items == ["tea"]


def test_a_precondition_cannot_be_raced(at_once):
    class Account(Role):
        balance: Annotated[int, State] = 10

        @ActionSpec
        @Contract(preconditions=["balance >= 1"], postconditions=["balance == old.balance - 1"])
        @Resilience(timeout_ms=60_000)
        def spend(self):
            self.balance -= 1

    agent = Agent(roles=[account := Account()])

    assert at_once(lambda: agent.execute_action("spend")).count(None) == 10
    assert account.balance == 0


def test_a_goal_reports_what_it_lacks_and_takes_either_side_of_an_or():
    @Goal("is_lit or is_warm", name="either")
    @Goal("is_lit and is_warm", name="both")
    class Room(Role):
        is_lit: Annotated[bool, State] = False
        is_warm: Annotated[bool, State] = False

        @ActionSpec
        @Contract(postconditions=["is_warm"])
        def heat(self):
            self.is_warm = True

    agent = Agent(roles=[Room()])

    assert (agent.pursue("either"), agent.pursue("either")) == (["heat"], [])
    with pytest.raises(GoalError, match=r"lacking: is_lit$"):
        agent.pursue("both")


@dataclass(frozen=True)
class Note:
    text: str


class Letter(pydantic.BaseModel):
    notes: list[Note]


def test_a_guardrail_mends_text_at_any_depth_without_touching_the_original(agent_with):
    def send(self, letter: Letter, labels: dict[str, str]):
        return letter, labels

    agent = agent_with(
        send, InputGuardrail(block_patterns=["secret"], on_failure=FailureAction.SANITIZE)
    )
    letter = Letter(notes=[Note("a secret")])

    mended, labels = agent.execute_action(
        "send", {"letter": letter, "labels": {"secret": "secret!"}}
    )

    assert (mended.notes, labels) == ([Note("a [removed]")], {"[removed]": "[removed]!"})
    assert letter.notes == [Note("a secret")]


@pytest.mark.parametrize(
    "result",
    [
        4111111111111111,
        b"4111111111111111",
        iter(["4111111111111111"]),
        {"a": [Note("4111111111111111")]},
    ],
)
def test_blocked_output_is_found_whatever_its_type(agent_with, result):
    def card(self):
        return result

    with pytest.raises(GuardrailError) as raised:
        agent_with(card, OutputGuardrail(block_patterns=[r"\d{16}"])).execute_action("card")
    assert "4111" not in str(raised.value)


def test_masking_one_field_does_not_open_an_action():
    @Security(allowed_roles=["admin"])
    class Vault(Role):
        @ActionSpec
        @Security(mask_fields=["pin"])
        def open(self, pin: str): ...

        @ActionSpec
        @Waive(Security)
        @Security(allowed_roles=["guest"])
        def look(self, caller: Caller):
            return caller.id

    agent, guest = Agent(roles=[Vault()]), Caller("visitor", ["guest"])

    assert agent.execute_action("look", caller=guest) == "visitor"
    with pytest.raises(AccessDeniedError):
        agent.execute_action("open", {"pin": "1"}, caller=guest)
    with pytest.raises(ArgumentError):
        agent.execute_action("look", {"caller": {"id": "root"}}, caller=guest)
    with pytest.raises(TypeError, match="not text"):
        Caller("visitor", roles="admin")


def test_an_approval_is_for_one_caller_one_secret_and_one_thread(agent_with, at_once):
    def send(self, pin: pydantic.SecretStr):
        return "sent"

    agent = agent_with(send, ApprovalRequired())
    with pytest.raises(ApprovalRequiredError) as waiting:
        agent.execute_action("send", {"pin": "1"})
    agent.approvals.approve(waiting.value.approval.id)

    for arguments, caller in (({"pin": "2"}, None), ({"pin": "1"}, Caller("other"))):
        with pytest.raises(ApprovalRequiredError):
            agent.execute_action("send", arguments, caller=caller)
    assert at_once(lambda: agent.execute_action("send", {"pin": "1"})).count("sent") == 1
    assert len(agent.approvals.pending()) == 3
    with pytest.raises(ArgumentError, match="unknown, expired, used"):
        agent.approvals.approve(waiting.value.approval.id)


def test_a_rejection_stands_until_it_expires(agent_with, clock):
    def send(self): ...

    agent = agent_with(send, ApprovalRequired(ttl_seconds=10))
    with pytest.raises(ApprovalRequiredError) as waiting:
        agent.execute_action("send")
    agent.approvals.reject(waiting.value.approval.id)

    with pytest.raises(AccessDeniedError, match="rejected"):
        agent.execute_action("send")
    clock.advance(10)
    with pytest.raises(ApprovalRequiredError):
        agent.execute_action("send")


def test_an_obligation_arises_again_and_the_model_is_told():
    @Norm(type=NormType.OBLIGATION, action="report", when="is_alarmed")
    class Guard(Role):
        is_alarmed: Annotated[bool, State] = False

        @ActionSpec
        def toggle(self):
            self.is_alarmed = not self.is_alarmed

        @ActionSpec
        def report(self): ...

    agent = Agent(llm=(llm := ScriptedLLM("Hello")), roles=[Guard()])
    for name in ("toggle", "report", "toggle", "toggle"):
        agent.execute_action(name)
    agent.chat("Hi")

    assert llm.requests[0].system == "Rule: report is due when is_alarmed"
    with pytest.raises(NormError):
        agent.execute_action("toggle")
