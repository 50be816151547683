"""A workflow or a plan pauses for an approval, and goes on without doing anything twice."""

import uuid
from contextlib import suppress
from dataclasses import dataclass

import pytest

from annotated_agents import (
    AccessDeniedError,
    ArgumentError,
    BindingError,
    InDoubtError,
    ServiceError,
    planning,
)
from annotated_agents.models import Message
from annotated_agents.models.context_limit import estimate_usage
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    Caller,
    MemorySpec,
    OutputGuardrail,
    Role,
    Security,
    Tool,
)
from annotated_agents.testing import ScriptedLLM, call
from annotated_agents.workflows import Agent as Step
from annotated_agents.workflows import (
    AgentInvocationError,
    CompensateFor,
    Prompt,
    Scope,
    Tools,
    TypedKey,
    conditional,
    loop,
    parallel,
    sequence,
    supervisor,
)

ANN = Caller("ann", ["customer"])


@dataclass
class Order:
    number: int


@dataclass
class Receipt:
    text: str


class Total(TypedKey[int]): ...


def told(request):
    return request.messages[-1].content


def paused(work, *arguments, **keywords):
    with pytest.raises(ApprovalRequiredError) as waiting:
        work(*arguments, **keywords)
    return waiting.value.approval.id


class Bank:
    def __init__(self):
        self.log = []

    @Tool
    def reserve(self, order: int) -> Receipt:
        self.log.append(f"reserve {order}")
        return Receipt("reserved")

    @CompensateFor("reserve")
    def release(self, order: int) -> None:
        self.log.append(f"release {order}")

    @Tool
    @ApprovalRequired
    @Security(allowed_roles=["customer"])
    def pay(self, order: int) -> Receipt:
        self.log.append(f"pay {order}")
        return Receipt("paid")


@pytest.fixture
def bank():
    return Bank()


def to_the_end(build, **values):
    """Approve each request, and resume with a new workflow each time, as after a restart."""
    work, pauses = lambda: build().run(caller=ANN, **values), 0
    while True:
        try:
            return work(), pauses
        except ApprovalRequiredError as waiting:
            build().approvals.approve(approval := waiting.approval.id)
            work, pauses = lambda: build().resume(approval, caller=ANN), pauses + 1


def test_finished_steps_and_calls_are_not_repeated(bank, location):
    @Step(output_key="order")
    def take(number: int, scope: Scope) -> Order:
        bank.log.append("take")
        scope[Total] = 5
        return Order(number)

    @Step(output_key="receipts")
    def settle(order: Order, tools: Tools) -> list[Receipt]:
        with suppress(ArgumentError):
            tools.call("reserve", order="wrong")
        first = tools.call("reserve", order=order.number)
        return [first, bank.pay(order.number), tools.call("pay", order=order.number + 1)]

    def build():
        return sequence(
            take, settle, name="shop", store=location, tools=[bank], output_key="receipts"
        )

    result, pauses = to_the_end(build, number=7)

    assert (bank.log, pauses) == (["take", "reserve 7", "pay 7", "pay 8"], 2)
    assert result.output == [Receipt("reserved"), Receipt("paid"), Receipt("paid")]
    assert (result.scope[Total], [each.agent for each in result.invocations]) == (
        5,
        ["take", "settle"],
    )
    assert build().approvals.unresumed() == []
    with pytest.raises(ArgumentError, match="no run that waits"):
        build().resume(build().approvals.history()[0].id, caller=ANN)


@pytest.mark.parametrize("is_background", [False, True])
def test_branches_and_passes_each_go_on_where_they_stopped(bank, location, is_background):
    passes = iter(range(99))

    @Step(output_key="n")
    def count() -> int:
        return next(passes)

    @Step(async_=is_background, output_key="paid")
    @ApprovalRequired
    def pay(n: int) -> int:
        bank.log.append(n)
        return n

    @Step
    def note(n: int) -> None:
        bank.log.append(f"note {n}")

    def build():
        either = conditional((lambda scope: True, pay), (lambda scope: True, note))
        return loop(
            count,
            parallel(either, note),
            until=lambda scope: scope["paid"] == 1,
            test_at_end=True,
            name="shop",
            store=location,
        )

    assert to_the_end(build)[1] == 2
    assert sorted(map(str, bank.log)) == ["0", "1", "note 0", "note 0", "note 1", "note 1"]


def test_a_model_is_not_asked_again_for_what_it_has_said(bank, location):
    @Step(output_key="reply")
    @OutputGuardrail(max_chars=99)
    @Prompt("Settle the order")
    def settle() -> str: ...

    llm = ScriptedLLM(
        call("settle"), [call("reserve", order=7), call("pay", order=7)], told, "Done."
    )
    shown = []

    def build():
        return supervisor(
            settle, llm=llm, tools=[bank], name="shop", store=location, on_text=shown.append
        )

    result, pauses = to_the_end(build, request="Settle")
    assert (result.output, pauses, bank.log) == ('{"text":"paid"}', 1, ["reserve 7", "pay 7"])
    assert shown == [result.output, "Done."]


def test_a_pause_undoes_nothing_and_a_rejection_undoes_what_came_before_it(bank, location):
    @Step
    def hold(tools: Tools) -> None:
        tools.call("reserve", order=7)

    @Step
    def pay(tools: Tools) -> None:
        tools.call("pay", order=7)

    def build():
        return sequence(
            hold, pay, tools=[bank], compensate_on_error=True, name="shop", store=location
        )

    approval = paused(build().run, caller=ANN)
    assert (paused(build().resume, approval, caller=ANN), bank.log) == (approval, ["reserve 7"])
    build().approvals.reject(approval)
    with pytest.raises(ArgumentError):
        build().resume(approval, caller=Caller("bob", ["customer"]))
    with pytest.raises(AgentInvocationError, match="rejected"):
        build().resume(approval, caller=ANN)
    assert bank.log == ["reserve 7", "release 7"]


@Step(output_key="receipt")
def pay_seven(tools: Tools) -> Receipt:
    return tools.call("pay", order=7)


def test_of_many_resumes_one_goes_on_and_another_run_cannot_spend_the_approval(
    bank, location, at_once
):
    def build():
        return sequence(pay_seven, tools=[bank], name="shop", store=location)

    build().approvals.approve(approval := paused(build().run, caller=ANN))
    build().approvals.reject(other := paused(build().run, caller=ANN))
    assert [each.id for each in build().approvals.unresumed()] == [approval, other]
    outcomes = at_once(lambda: build().resume(approval, caller=ANN), 4)

    assert (sum(isinstance(each, ArgumentError) for each in outcomes), bank.log) == (3, ["pay 7"])


@pytest.mark.parametrize("fault", [ServiceError("down"), KeyboardInterrupt()])
def test_a_resume_that_breaks_off_can_be_repeated(bank, fault):
    faults = [fault]

    @Step
    def report() -> None:
        if faults:
            raise faults.pop()

    flow = sequence(pay_seven, report, tools=[bank], output_key="receipt")
    flow.approvals.approve(approval := paused(flow.run, caller=ANN))
    with pytest.raises((AgentInvocationError, KeyboardInterrupt)):
        flow.resume(approval, caller=ANN)

    assert (flow.resume(approval, caller=ANN).output, bank.log) == (Receipt("paid"), ["pay 7"])


def test_a_call_that_was_interrupted_is_not_made_again(bank):
    @Tool
    def ship() -> None:
        bank.log.append("ship")
        raise KeyboardInterrupt

    @Step
    def send(tools: Tools) -> None:
        tools.call("ship")

    flow = sequence(pay_seven, send, tools=[bank, ship])
    flow.approvals.approve(approval := paused(flow.run, caller=ANN))
    with pytest.raises(KeyboardInterrupt):
        flow.resume(approval, caller=ANN)
    with pytest.raises(AgentInvocationError) as raised:
        flow.resume(approval, caller=ANN)

    assert (type(raised.value.__cause__), bank.log) == (InDoubtError, ["pay 7", "ship"])


def test_a_step_that_would_make_another_call_when_resumed_is_stopped(bank):
    @Step
    def settle(tools: Tools) -> None:
        tools.call("reserve", order=uuid.uuid4().int)
        tools.call("pay", order=7)

    flow = sequence(settle, tools=[bank])
    flow.approvals.approve(approval := paused(flow.run, caller=ANN))
    with pytest.raises(AgentInvocationError, match="other arguments than before"):
        flow.resume(approval, caller=ANN)
    assert len(bank.log) == 1


def test_a_run_that_a_step_starts_waits_as_a_part_of_the_outer_one(bank):
    @Step(output_key="receipt")
    def delegate() -> Receipt:
        return inner.run().output

    inner = sequence(pay_seven, tools=[bank], output_key="receipt")
    outer = sequence(delegate, output_key="receipt")
    inner.approvals.approve(approval := paused(outer.run, caller=ANN))

    assert outer.resume(approval, caller=ANN).output == Receipt("paid")


def test_a_store_needs_a_name_and_the_outermost_workflow():
    with pytest.raises(BindingError, match="needs `name`"):
        sequence(pay_seven, store="runs.db")
    with pytest.raises(BindingError, match="outermost"):
        sequence(sequence(pay_seven, name="inner", store="runs.db"))


@pytest.fixture
def desk(bank, location):
    class Desk(Role):
        @ActionSpec
        @ApprovalRequired(pause=True)
        @Security(allowed_roles=["customer"])
        def refund(self, order: int, note: str = "none") -> Receipt:
            bank.log.append((order, note))
            return Receipt("refunded")

    llm = ScriptedLLM(call("refund", order=7), told)
    return lambda: Agent(name="desk", llm=llm, roles=[Desk()], memory=MemorySpec(path=location))


@pytest.mark.parametrize("is_carried_out_apart", [False, True])
@pytest.mark.parametrize("action", ["refund", ""])
def test_an_action_or_an_agent_is_a_step_with_its_guards(
    desk, bank, location, action, is_carried_out_apart
):
    def build():
        step = Step(output_key="result")(desk().as_step(action))
        return sequence(step, name="desk", store=location, output_key="result")

    approval = paused(build().run, order="7", question="Refund 7", caller=ANN)
    desk().approvals.approve(approval)
    if is_carried_out_apart and action:
        with pytest.raises(ArgumentError, match="resume that instead"):
            desk().resume(approval, caller=ANN)
        desk().execute_action("refund", {"order": 7}, caller=ANN)
    elif is_carried_out_apart:
        desk().resume(approval, caller=ANN)

    expected = Receipt("refunded") if action else '{"text":"refunded"}'
    assert (build().resume(approval, caller=ANN).output, bank.log) == (expected, [(7, "none")])
    assert desk().approvals.unresumed() == []


async def test_a_step_that_is_an_action_refuses_the_wrong_caller(desk):
    with pytest.raises(AgentInvocationError) as raised:
        await sequence(Step()(desk().as_step("refund"))).arun(order=7, caller=Caller("bob"))
    assert isinstance(raised.value.__cause__, AccessDeniedError)


def test_a_plan_goes_on_with_its_values_flags_and_spending(bank, location):
    @planning.Agent
    class Shop:
        @planning.Action(post=["checked"])
        def take(self, number: int, context: planning.Context) -> Order:
            bank.log.append(context.ai.generate("Check"))
            context.add(2.5)
            context.set_condition("checked")
            return Order(number)

        @planning.Action(pre=["checked"])
        @ApprovalRequired
        def pay(self, order: Order, price: float | None) -> Receipt:
            bank.log.append(price)
            return Receipt("paid")

        @planning.AchievesGoal
        @planning.Action
        def confirm(self, receipt: Receipt, context: planning.Context) -> str:
            return context.ai.with_tools(bank.pay).generate("Pay")

    llm = ScriptedLLM("checked", call("pay", order=8), told)
    options = {"llm": llm, "store": location, "caller": ANN}
    approvals = planning.approvals(Shop(), location)
    approvals.approve(first := paused(planning.run, Shop(), 7, **options))
    approvals.approve(second := paused(planning.run, Shop(), resume=first, **options))
    result = planning.run(Shop(), resume=second, **options)

    assert (result.steps, bank.log) == (["take", "pay", "confirm"], ["checked", 2.5, "pay 8"])
    assert result.values == [7, 2.5, Order(7), Receipt("paid"), '{"text":"paid"}']
    assert result.usage.input_tokens == sum(
        estimate_usage(each, Message("assistant")).input_tokens for each in llm.requests
    )
    with pytest.raises(BindingError, match="only if it is given `store`"):
        planning.run(Shop(), 7, llm=ScriptedLLM("checked"))
