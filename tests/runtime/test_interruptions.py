"""However a chat is interrupted, each effect happens at most once and is recorded if it did."""

import asyncio
import json
import random
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from annotated_agents import AgentError, ServiceError
from annotated_agents.models import Message, ToolCall
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    AuditLog,
    MemorySpec,
    Resilience,
    Retry,
    Role,
    Tool,
)
from annotated_agents.testing import ScriptedLLM, call

FAULTS = ("cancel", "deadline", "outage", "overrun", "turn limit")
ORDERS = range(6)


class Scenario:
    """A model pays six orders, in random batches, and one step of that goes wrong."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fault, self.step = FAULTS[seed % len(FAULTS)], self.random.randrange(9)
        self.paid, self.records, self.seen = [], [], ()
        self.may_finish, self.overran = threading.Event(), False
        self.loop, self.lock = asyncio.get_running_loop(), threading.Lock()

    def is_due(self):
        with self.lock:
            self.step -= 1
            is_due = self.step == -1
        if is_due and self.fault == "cancel":
            self.loop.call_soon_threadsafe(self.task.cancel)
        if is_due and self.fault == "deadline":
            self.loop.call_soon_threadsafe(self.expire)
        return is_due

    def expire(self):
        with suppress(RuntimeError):  # The chat has already ended.
            self.deadline.reschedule(0)

    async def complete(self, request):
        """Ask only for the payments that the conversation does not show to have succeeded."""
        if self.is_due() and self.fault == "outage":
            raise ServiceError("overloaded", 503)
        await asyncio.sleep(0)
        self.seen = request.messages
        unpaid = [each for each in ORDERS if each not in self.remembered()]
        if self.overran and not self.may_finish.is_set():
            unpaid = unpaid[:1]
        names = ("pay_by_action", "pay_by_tool", "pay_by_coroutine")
        calls = [
            ToolCall(names[order % 3], {"order": order}, f"call{self.random.random()}")
            for order in unpaid[: self.random.randint(1, 3)]
        ]
        return Message("assistant", "" if calls else "All paid.", tuple(calls))

    def remembered(self):
        orders = {c.id: c.arguments["order"] for each in self.seen for c in each.tool_calls}
        results = [each for each in self.seen if each.role == "tool"]
        assert sorted(each.tool_call_id for each in results) == sorted(orders)
        return sorted(orders[each.tool_call_id] for each in results if not each.is_error)

    def pay(self, order):
        if self.is_due() and self.fault == "overrun":
            self.overran = True
            self.may_finish.wait(10)
        self.paid.append(order)

    def agent(self, max_turns):
        limit = 150 if self.fault == "overrun" else self.random.choice([0, 10_000])
        pay = self.pay

        class Till(Role):
            @ActionSpec
            @AuditLog
            @Resilience(timeout_ms=limit, retry=Retry(backoff_ms=0))
            def pay_by_action(self, order: int) -> None:
                pay(order)

        @AuditLog
        @Tool(timeout_ms=limit)
        def pay_by_tool(order: int) -> None:
            pay(order)

        @AuditLog
        @Tool
        async def pay_by_coroutine(order: int) -> None:
            self.is_due()
            await asyncio.sleep(0)
            self.paid.append(order)

        return Agent(
            llm=self,
            roles=[Till()],
            tools=[pay_by_tool, pay_by_coroutine],
            memory=MemorySpec(path="memory.db", window=999),
            liability_sink=self.records,
            parallel_tool_calls=self.random.random() < 0.5,
            max_turns=max_turns,
        )

    async def first_chat(self):
        agent = self.agent(self.random.randint(1, 2) if self.fault == "turn limit" else 10)
        async with asyncio.timeout(None) as self.deadline:
            await agent.achat("Pay the orders")


@pytest.mark.parametrize(
    "seed", [*range(15), *(pytest.param(each, marks=pytest.mark.slow) for each in range(15, 60))]
)
async def test_each_effect_happens_once_and_is_recorded_when_it_did(seed, eventually):
    scenario, earlier = Scenario(seed), set(threading.enumerate())

    def is_quiet():
        """An earlier test may have left an agent running, so only new threads count."""
        return all(each.name != "annotated_agents" for each in set(threading.enumerate()) - earlier)

    scenario.task = asyncio.create_task(scenario.first_chat())
    with suppress(asyncio.CancelledError, TimeoutError, AgentError):
        await scenario.task
    scenario.step = -1
    scenario.may_finish.set()
    await asyncio.to_thread(eventually, is_quiet)

    llm = ScriptedLLM("Seen.")
    Agent(llm=llm, memory=MemorySpec(path="memory.db", window=999)).chat("What was paid?")
    scenario.seen = llm.requests[0].messages
    lines = [json.loads(line) for line in Path("audit.jsonl").read_text().splitlines()]
    audited = sorted(line["arguments"]["order"] for line in lines if line["outcome"] == "ok")
    assert sorted(scenario.paid) == sorted(set(scenario.paid)) == audited == scenario.remembered()
    assert sum(each.outcome == "ok" for each in scenario.records) == len(audited)

    scenario.fault = None
    assert await scenario.agent(10).achat("Pay the orders") == "All paid."
    assert sorted(scenario.paid) == list(ORDERS)


def test_ctrl_c_in_a_batch_leaves_each_call_with_a_true_result():
    @Tool
    def work(step: int) -> str:
        if step == 2:
            raise KeyboardInterrupt
        return "done"

    llm = ScriptedLLM([call("work", step=step) for step in (1, 2, 3)], "Yes.")
    agent = Agent(llm=llm, tools=[work], memory=MemorySpec(window=2))
    with pytest.raises(KeyboardInterrupt):
        agent.chat("Work")
    agent.chat("Is it done?")

    first, second, third = (each.content for each in llm.requests[1].messages[2:5])
    assert first == "done"
    assert "may or may not" in second
    assert "has not run" in third


def test_a_question_that_led_to_nothing_is_not_remembered():
    agent = Agent(llm=(llm := ScriptedLLM(ServiceError("down"), "Hello.")))
    with pytest.raises(ServiceError):
        agent.chat("Lost")
    agent.chat("Hi")

    assert llm.requests[1].messages == (Message("user", "Hi"),)
