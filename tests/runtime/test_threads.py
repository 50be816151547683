"""A thread that an action starts or feeds does not get round the guards."""

import asyncio
import contextvars
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from annotated_agents import AccessDeniedError, workflows
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    AgentState,
    ApprovalRequired,
    Caller,
    Lifecycle,
    Role,
    Tool,
)
from annotated_agents.testing import ScriptedLLM, call


@pytest.fixture
def pool():
    with ThreadPoolExecutor(1) as executor:
        executor.submit(int).result()  # Its thread is older than any call.
        yield executor


class Orders(Role):
    def __init__(self, hand_over=None):
        self.refunded, self.hand_over = [], hand_over

    @ActionSpec
    @ApprovalRequired
    def refund(self, order: str) -> None:
        self.refunded.append(order)

    @ActionSpec
    def cancel(self, order: str) -> None:
        self.hand_over(lambda: self.refund(order))

    @ActionSpec
    async def cancel_async(self, order: str) -> None:
        await asyncio.get_running_loop().run_in_executor(None, self.refund, order)


@pytest.mark.parametrize("action", ["cancel", "cancel_async"])
def test_a_model_cannot_reach_a_guarded_method_through_a_pool(pool, action):
    orders = Orders(lambda work: pool.submit(work).result())
    with Agent(llm=ScriptedLLM(call(action, order="7"), "Sorry."), roles=[orders]) as agent:
        told = agent.chat("Cancel 7").messages[1].content

    assert orders.refunded == []
    assert told.startswith("AccessDeniedError: `refund` has guards")
    assert "copy_context" in told


def test_a_thread_that_outlives_its_call_and_its_agent_is_refused(monkeypatch):
    threads, errors = [], []
    monkeypatch.setattr(threading, "excepthook", lambda raised: errors.append(raised.exc_type))
    orders = Orders(lambda work: threads.append(threading.Thread(target=work)))
    with Agent(roles=[orders]) as agent:
        agent.execute_action("cancel", {"order": "7"})
    del agent
    gc.collect()
    threads[0].start()
    threads[0].join()

    assert (orders.refunded, errors) == ([], [AccessDeniedError])


def test_a_thread_with_a_copy_of_the_context_meets_the_guards_as_the_caller(pool):
    orders = Orders(lambda work: pool.submit(contextvars.copy_context().run, work).exception())
    agent = Agent(roles=[orders])
    agent.execute_action("cancel", {"order": "7"}, caller=Caller("ann"))

    assert (orders.refunded, [each.caller for each in agent.approvals.pending()]) == ([], ["ann"])


def test_a_workflows_step_cannot_reach_a_tool_through_a_pool(pool, done):
    @Tool
    @ApprovalRequired
    def refund(order: str) -> None:
        done.append(order)

    @workflows.Agent
    def cancel() -> None:
        with pytest.raises(AccessDeniedError):
            pool.submit(refund, "7").result()

    workflows.sequence(cancel, tools=[refund]).run()
    assert done == []


async def test_the_applications_own_calls_stay_plain(pool):
    Agent(roles=[orders := Orders()]).start()
    orders.refund("main thread")
    await asyncio.to_thread(orders.refund, "copied context")
    pool.submit((unbound := Orders()).refund, "no agent").result()

    assert (orders.refunded, unbound.refunded) == (["main thread", "copied context"], ["no agent"])


def test_a_hook_outside_any_call_stays_plain_on_any_thread(pool):
    class Startup(Orders):
        @Lifecycle(AgentState.STARTING)
        def catch_up(self) -> None:
            self.refund("overdue")

    pool.submit(Agent(roles=[orders := Startup()]).start).result()
    assert orders.refunded == ["overdue"]
