"""One execution model: event loops, threads, locks and cancellation."""

import asyncio
import threading
from typing import Annotated

import pytest

from annotated_agents import AgentError, planning, workflows
from annotated_agents.models import Message
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    AgentSpec,
    AgentState,
    Caller,
    Consensus,
    Contract,
    Coordination,
    Directory,
    EventHandler,
    Goal,
    GroupMember,
    Knowledge,
    KnowledgeType,
    Lifecycle,
    Resilience,
    Role,
    Security,
    State,
    Tool,
)
from annotated_agents.testing import ScriptedLLM, call


class LoopWatcher(Role):
    def __init__(self):
        self.loops = []

    @Lifecycle
    @Lifecycle(AgentState.STOPPING)
    async def hook(self):
        self.loops.append(asyncio.get_running_loop())

    @ActionSpec
    @Resilience(timeout_ms=10_000)
    async def look(self) -> None:
        await self.hook()

    @EventHandler("run_end")
    async def hear(self, event):
        await self.hook()


def test_a_synchronous_callers_coroutines_share_one_loop_which_ends_with_the_agent():
    role = LoopWatcher()
    with Agent(llm=ScriptedLLM(call("look"), "Seen."), roles=[role]) as agent:
        agent.chat("Look")
        agent.execute_action("look")

    assert len(role.loops) == 5
    assert len(set(role.loops)) == 1
    assert role.loops[0].is_closed()


async def test_inside_async_with_coroutines_run_on_the_callers_loop_even_from_a_thread():
    role = LoopWatcher()
    async with Agent(llm=ScriptedLLM(call("look"), "Seen."), roles=[role]) as agent:
        await agent.achat("Look")
        await asyncio.to_thread(agent.execute_action, "look")

    assert role.loops == [asyncio.get_running_loop()] * 5
    assert agent.state is AgentState.STOPPED


@pytest.mark.parametrize("entry", ["execute_action", "aexecute_action"])
@pytest.mark.parametrize("outer", ["plain", "blocking", "awaiting"])
@pytest.mark.parametrize("inner", ["fee", "async_fee"])
async def test_an_action_can_call_a_sibling_under_the_roles_lock(entry, outer, inner):
    class Account(Role):
        balance: Annotated[int, State(invariants=["balance >= 0"])] = 10

        @ActionSpec
        def fee(self) -> None:
            self.balance -= 1

        @ActionSpec
        async def async_fee(self) -> None:
            await asyncio.sleep(0)
            self.balance -= 1

        @ActionSpec
        def plain(self) -> None:
            agent.execute_action(inner)

        @ActionSpec
        async def blocking(self) -> None:
            agent.execute_action(inner)

        @ActionSpec
        async def awaiting(self) -> None:
            await agent.aexecute_action(inner)

    async with Agent(roles=[account := Account()]) as agent:
        if waiting := getattr(agent, entry)(outer):
            await waiting

    assert account.balance == 9


async def test_actions_that_are_checked_against_state_take_turns_across_tasks():
    class Counter(Role):
        count: Annotated[int, State(invariants=["count >= 0"])] = 0

        @ActionSpec
        async def bump(self) -> None:
            seen = self.count
            await asyncio.sleep(0)
            self.count = seen + 1

    agent = Agent(roles=[counter := Counter()])
    await asyncio.gather(*(agent.aexecute_action("bump") for _ in range(50)))

    assert counter.count == 50


async def test_a_blocking_call_that_could_never_get_the_lock_raises():
    entered, may_leave = asyncio.Event(), asyncio.Event()

    class Door(Role):
        is_open: Annotated[bool, State(invariants=["is_open"])] = True

        @ActionSpec
        async def hold(self) -> None:
            entered.set()
            await may_leave.wait()

    agent = Agent(roles=[Door()])
    holder = asyncio.create_task(agent.aexecute_action("hold"))
    await entered.wait()
    with pytest.raises(AgentError, match="aexecute_action"):
        agent.execute_action("hold")
    may_leave.set()
    await holder


async def test_many_conversations_wait_at_once_without_a_thread_each():
    everyone, threads = asyncio.Barrier(200), []

    class Echo:
        async def complete(self, request):
            await everyone.wait()
            threads.append(threading.active_count())
            return Message("assistant", request.messages[-1].content)

    before, agent = threading.active_count(), Agent(llm=Echo())
    chats = (agent.achat(str(number), conversation=str(number)) for number in range(200))

    assert await asyncio.gather(*chats) == [str(number) for number in range(200)]
    assert max(threads) <= before


async def test_cancelling_the_first_call_does_not_make_the_agent_fail():
    starting, may_start = asyncio.Event(), asyncio.Event()

    class Slow(Role):
        @Lifecycle
        async def connect(self):
            starting.set()
            await may_start.wait()

    agent = Agent(llm=(llm := ScriptedLLM("Hello.")), roles=[Slow()])
    first = asyncio.create_task(agent.achat("Never sent"))
    await starting.wait()
    first.cancel()
    may_start.set()
    with pytest.raises(asyncio.CancelledError):
        await first

    assert await agent.achat("Hi") == "Hello."
    assert llm.requests[0].messages == (Message("user", "Hi"),)


async def test_cancelling_a_planning_run_starts_no_further_action():
    ran, loop = [], asyncio.get_running_loop()

    @planning.Agent
    class Steps:
        @planning.Action
        def first(self, text: str) -> int:
            loop.call_soon_threadsafe(task.cancel)
            ran.append("first")
            return 1

        @planning.AchievesGoal
        @planning.Action
        def second(self, number: int) -> bool:
            ran.append("second")
            return True

    task = asyncio.create_task(planning.arun(Steps(), "go"))
    with pytest.raises(asyncio.CancelledError):
        await task

    assert ran == ["first"]


async def test_cancelling_a_workflow_stops_its_background_agents_and_undoes_its_calls():
    log, booked = [], asyncio.Event()

    class Hotel:
        @Tool
        def reserve(self) -> None:
            log.append("reserved")

        @workflows.CompensateFor
        async def release(self) -> None:
            log.append("released")

    @workflows.Agent(async_=True, compensate_on_error=True, output_key="room")
    async def book(tools: workflows.Tools) -> None:
        await tools.acall("reserve")
        booked.set()
        await asyncio.Event().wait()

    @workflows.Agent
    def pay(room: int) -> None:
        log.append("paid")

    task = asyncio.create_task(workflows.sequence(book, pay, tools=[Hotel()]).arun())
    await booked.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task

    assert log == ["reserved", "released"]


@pytest.mark.parametrize("is_async_run", [False, True])
async def test_a_coroutine_can_read_the_key_of_a_coroutine_in_the_background(is_async_run):
    @workflows.Agent(async_=True, output_key="tea")
    async def brew() -> str:
        await asyncio.sleep(0.01)
        return "hot"

    @workflows.Agent(output_key="served")
    async def serve(scope: workflows.Scope) -> list[str]:
        return [scope["tea"], await scope.aget("tea")]

    flow = workflows.sequence(brew, serve, output_key="served")
    result = await (flow.arun() if is_async_run else asyncio.to_thread(flow.run))

    assert result.output == ["hot", "hot"]


async def test_each_other_call_has_an_async_form():
    heard = []

    @Goal("is_open")
    @Goal("is_lit", name="light")
    @Security(allowed_callers=["keeper", "Shop"])
    class Keeper(Role):
        is_open: Annotated[bool, State] = False
        is_lit: Annotated[bool, State] = False

        @ActionSpec
        @Contract(postconditions=["is_open"])
        def unlock(self) -> None:
            self.is_open = True

        @ActionSpec
        @Contract(postconditions=["is_lit"])
        def switch_on(self, caller: Caller) -> None:
            self.is_lit = True
            heard.append(caller.id)

        @ActionSpec
        async def judge(self, proposal: str) -> bool:
            return proposal == "tea"

        @EventHandler("bell")
        def listen(self, event):
            heard.append(event.details)

    @AgentSpec(groups=[GroupMember("board")])
    @Coordination(consensus=Consensus(ballot="judge"))
    class Shop(Agent): ...

    notes = [Knowledge(type=KnowledgeType.MEMORY)]
    async with Shop(roles=[Keeper()], directory=Directory(), knowledge=notes) as shop:
        shop.knowledge.add("knowledge", "Tea is at four.")
        await shop.aemit("bell", times=2)

        assert await shop.apursue("light", caller=Caller("keeper")) == ["switch_on"]
        assert (await shop.apropose("board", "tea")).is_accepted
        assert (await shop.knowledge.asearch("knowledge", "tea"))[0].text == "Tea is at four."
        assert heard == [{"times": 2}, "keeper"]
