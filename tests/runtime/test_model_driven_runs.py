"""What a model may and may not do in a workflow or a planning run."""

import threading

import pytest

from annotated_agents import BindingError, LimitError, ServiceError, planning
from annotated_agents.testing import ScriptedLLM, call
from annotated_agents.tools import Tool
from annotated_agents.workflows import (
    Agent,
    AgentInvocationError,
    CompensateFor,
    Prompt,
    Recovery,
    TypedKey,
    conditional,
    loop,
    parallel,
    sequence,
    supervisor,
)


class Hotel:
    def __init__(self):
        self.log, self.may_end = [], threading.Event()

    @Tool
    def reserve(self) -> str:
        self.log.append("reserved")
        return "room 5"

    @Tool(timeout_ms=30)
    def reserve_slowly(self) -> None:
        self.may_end.wait(10)
        self.log.append("reserved")

    @CompensateFor("reserve")
    @CompensateFor("reserve_slowly")
    def release(self) -> None:
        self.log.append("released")

    @Tool(requires_confirmation=True)
    def pay(self, amount: int) -> None:
        self.log.append("paid")


@Agent(compensate_on_error=True, output_key="reply")
@Prompt("Book a room")
def book() -> str: ...


@pytest.mark.parametrize(
    ("later", "outcome"),
    [
        ([call("pay", amuont=9), call("pay", amount=9)], "paid"),
        ([call("pya", amount=9), call("pay", amount=9)], "paid"),
        ([call("pay", amuont=9)], "released"),
        ([call("pay", amount=900)], "released"),
    ],
)
def test_only_a_typo_that_is_corrected_undoes_nothing(later, outcome):
    hotel, llm = Hotel(), ScriptedLLM(call("reserve"), *later, "Done.")
    tools = [hotel.reserve, hotel.pay]
    sequence(book, llm=llm, tools=tools, confirm=lambda each: each.arguments["amount"] < 99).run()

    assert hotel.log == ["reserved", outcome]
    assert "undone" in llm.requests[2].messages[-1].content


def test_a_call_that_succeeds_after_its_timeout_is_undone_then(eventually):
    hotel = Hotel()
    sequence(book, llm=ScriptedLLM(call("reserve_slowly"), "Sorry."), tools=[hotel]).run()
    hotel.may_end.set()

    eventually(lambda: hotel.log == ["reserved", "released"])


def test_a_retried_prompt_sees_the_calls_that_it_has_already_made():
    llm = ScriptedLLM(call("reserve"), ServiceError("down"), lambda sent: sent.messages[-1].content)
    flow = sequence(book, llm=llm, tools=[Hotel()], on_error=lambda _failure: Recovery.retry())

    assert flow.run().scope["reply"] == "room 5"


def test_a_supervisor_changes_only_the_values_that_it_wrote_itself():
    debits = []

    @Agent(output_key="account")
    def log_in() -> str:
        return "ann"

    @Agent
    def debit(account: str, currency: str, amount: int) -> None:
        debits.append((account, currency, amount))

    attempts = [{"account": "bob"}, {"currency": "GBP"}, {"account": "ann", "amount": 1}]
    llm = ScriptedLLM(
        [call("debit", **each) for each in attempts], "Done.", call("debit", amount=2), "Done."
    )
    sequence(log_in, loop(supervisor(debit), max_iterations=2), llm=llm).run(
        request="Pay", currency="EUR"
    )

    assert debits == [("ann", "EUR", 1), ("ann", "EUR", 2)]
    assert list(llm.requests[0].tools[0].parameters["properties"]) == ["amount"]


def test_a_result_that_does_not_fit_its_typed_key_reaches_the_handler():
    class Count(TypedKey[int]): ...

    count = Agent(typed_output_key=Count)(lambda: "many")
    flow = sequence(count, on_error=lambda _failure: Recovery.substitute(0))

    assert flow.run().scope[Count] == 0


def test_until_may_read_a_key_of_a_later_agent_but_not_one_that_nobody_writes():
    write = Agent(output_key="draft")(lambda draft="": draft + "x")
    review = Agent(output_key="score")(lambda draft: len(draft))

    assert loop(write, review, until=lambda scope: scope["score"] == 2).run().scope["draft"] == "xx"
    with pytest.raises(KeyError, match="scroe"):
        loop(write, review, until=lambda scope: scope["scroe"] == 2).run()


BUILDERS = {
    "sequence": lambda agent, **options: sequence(agent, **options),
    "parallel": lambda agent, **options: parallel(agent, **options),
    "loop": lambda agent, **options: loop(agent, max_iterations=1, **options),
    "conditional": lambda agent, **options: conditional((lambda _scope: True, agent), **options),
}


@pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)
def test_confirmation_streaming_and_the_turn_limit_reach_a_nested_workflow(build):
    hotel, pieces = Hotel(), []
    options = {"tools": [hotel], "confirm": lambda _call: True, "on_text": pieces.append}
    build(sequence(book), llm=ScriptedLLM(call("pay", amount=1), "Paid."), **options).run()
    assert (hotel.log, pieces) == (["paid"], ["Paid."])

    with pytest.raises(AgentInvocationError, match="after 1 turns"):
        build(sequence(book), llm=ScriptedLLM(call("pay"), "Paid."), max_turns=1).run()


@planning.Agent
class Booker:
    def __init__(self):
        self.hotel = Hotel()

    @planning.AchievesGoal
    @planning.Action
    async def book(self, context: planning.Context) -> str:
        return await context.ai.with_tools(self.hotel.reserve, self.hotel.pay).agenerate(
            "Book a room"
        )


async def test_a_planning_run_confirms_streams_and_limits_turns():
    booker, pieces = Booker(), []
    llm = ScriptedLLM(call("pay", amount=1), "Paid.")
    await planning.arun(booker, llm=llm, confirm=lambda _call: True, on_text=pieces.append)
    assert (booker.hotel.log, pieces) == (["paid"], ["Paid."])

    with pytest.raises(LimitError):
        await planning.arun(booker, llm=ScriptedLLM(call("reserve"), "Booked."), max_turns=1)


@pytest.mark.parametrize(
    "budget", [planning.Budget(max_tokens=1), planning.Budget(max_cost=1, output_price=1e6)]
)
async def test_a_spent_budget_stops_the_model_in_the_middle_of_a_prompt(budget):
    llm = ScriptedLLM(call("reserve"), "Booked.")
    result = await planning.arun(Booker(), llm=llm, budget=budget)

    assert (result.status, len(llm.requests)) == ("terminated", 1)
    assert "of a budget of 1" in result.report


def test_a_limit_on_money_needs_a_price():
    with pytest.raises(BindingError, match="needs `input_price`"):
        planning.run(Booker(), budget=planning.Budget(max_cost=1))
