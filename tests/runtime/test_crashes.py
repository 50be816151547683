"""Two workers share a store, and chat, approve, resume, cancel and crash in any order."""

import asyncio
import itertools
import random
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from annotated_agents import AgentError
from annotated_agents.models import Message, ToolCall
from annotated_agents.roles import Agent, ApprovalRequired, Caller, Idempotent, MemorySpec, Tool
from annotated_agents.store.schema import calls, conversations
from annotated_agents.testing import ScriptedLLM

ANN = Caller("ann")


class Crash(BaseException):
    pass


class Worker:
    """After a crash none of its code can act or write, and its leases have run out."""

    def __init__(self, world):
        self.world, self.is_dead, self.countdown, self.interrupt = world, False, -1, None

        def tool(name, *guards):
            async def act(order: int) -> str:
                self.step()
                world.effects[name, order] += 1
                await asyncio.sleep(0)
                self.step()
                return "done"

            for each in (*guards, Tool(name=name)):
                act = each(act)
            return act

        keyed = Idempotent(key=["order"])
        self.agent = Agent(
            llm=self,
            tools=[
                tool("paused", ApprovalRequired(pause=True)),
                tool("unpaused", ApprovalRequired()),
                tool("keyed", keyed),
                tool("both", ApprovalRequired(pause=True), keyed),
            ],
            memory=MemorySpec(path=world.location),
            parallel_tool_calls=world.random.random() < 0.3,
        )
        self.store = self.agent._parts.host.store
        self.transaction, self.store.database.transaction = (
            self.store.database.transaction,
            self.dying,
        )

    @contextmanager
    def dying(self, *subject):
        self.step()
        with self.transaction(*subject) as db:
            yield db

    def step(self):
        self.countdown -= 1
        if self.countdown == 0:
            self.interrupt()
        if self.is_dead:
            raise Crash

    def crash(self):
        self.is_dead = True
        with self.transaction() as db:
            for table in (calls, conversations):
                held = table.c.holder.in_(list(self.store.leases._held))
                db.execute(table.update().where(held).values(lease_until=0))

    async def complete(self, request):
        self.step()
        if request.messages[-1].role == "tool":
            return Message("assistant", "Done.")
        chance = self.world.random
        names = chance.choices(["paused", "unpaused", "keyed", "both"], k=chance.randint(1, 2))
        asked = (
            ToolCall(name, {"order": chance.randrange(2)}, str(n)) for n, name in enumerate(names)
        )
        return Message("assistant", "", tuple(asked))


class World:
    def __init__(self, seed, location):
        self.random, self.location = random.Random(seed), location
        self.effects, self.approved = Counter(), {}
        self.workers = [Worker(self), Worker(self)]
        self.approvals = Agent(memory=MemorySpec(path=location)).approvals

    def decide(self):
        for request in self.approvals.pending():
            if self.random.random() < 0.8:
                self.approvals.approve(request.id)
                self.approved[request.id] = request
            else:
                self.approvals.reject(request.id)

    async def act(self, number):
        worker, chance = self.workers[number], self.random
        decided = [each.id for each in self.approvals.history()]
        if decided and chance.random() < 0.6:
            work = worker.agent.aresume(chance.choice(decided[-3:]), caller=ANN)
        else:
            work = worker.agent.achat("Go", caller=ANN, conversation=chance.choice("ab"))
        task, loop = asyncio.create_task(work), asyncio.get_running_loop()
        worker.interrupt = chance.choice(
            [worker.crash, lambda: loop.call_soon_threadsafe(task.cancel)]
        )
        worker.countdown = chance.randint(1, 30)
        with suppress(AgentError, Crash, asyncio.CancelledError):
            await task
        worker.countdown = -1
        if worker.is_dead:
            self.workers[number] = Worker(self)


@pytest.mark.parametrize(
    "seed", [*range(5), *(pytest.param(each, marks=pytest.mark.slow) for each in range(5, 30))]
)
async def test_no_call_runs_twice_and_none_is_lost_without_a_record(seed, location):
    world = World(seed, location)
    for _ in range(6):
        await asyncio.gather(world.act(0), world.act(1))
        world.decide()
    for request in world.approvals.unresumed():
        with suppress(AgentError):
            await world.workers[0].agent.aresume(request.id, caller=ANN)

    rows = world.workers[0].store.calls.where()
    unspent = [row for row in rows if row.id in world.approved and row.state == "approved"]
    assert [row.id for row in unspent] == [each.id for each in world.approvals.unresumed()]
    for row in unspent:  # Only a key that is in doubt keeps an approved call from running.
        assert row.shown in [each.shown for each in rows if each.state == "in_doubt"]
    assert world.approved.keys() <= {row.id for row in rows}
    for name, order in itertools.product(["paused", "unpaused", "keyed", "both"], range(2)):
        own = [
            row for row in rows if (row.action, row.shown["arguments"]["order"]) == (name, order)
        ]
        states, effects = Counter(row.state for row in own), world.effects[name, order]
        assert effects <= states["done"] + states["in_doubt"]
        if name in ("keyed", "both"):
            assert min(states["done"], 1) <= effects <= 1
        else:
            assert states["done"] <= effects <= sum(row.id in world.approved for row in own)


WORKER = """
import sys, time
from annotated_agents.roles import *
from annotated_agents.testing import ScriptedLLM, call

def reach(point):
    if point == sys.argv[2]:
        print("there", flush=True)
        time.sleep(60)
    return True

@Tool
@ApprovalRequired(pause=True)
def refund() -> str:
    with open("effects", "a") as file:
        file.write("x")
    reach("during")
    return "refunded"

llm = ScriptedLLM(call("refund"), lambda request: reach("after"))
agent = Agent(llm=llm, tools=[refund], memory=MemorySpec(path=sys.argv[1]))
try:
    agent.chat("Refund me")
except ApprovalRequiredError as waiting:
    agent.approvals.approve(waiting.approval.id)
    agent.tool_call_filter = lambda asked: reach("before")
    agent.resume(waiting.approval.id)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("point", "told"), [("before", "refunded"), ("during", "may or may not"), ("after", "refunded")]
)
def test_a_worker_that_is_killed_while_it_resumes(location, point, told):
    command = [sys.executable, "-c", WORKER, location, point]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "there\n"
        process.send_signal(signal.SIGKILL)

    @Tool
    @ApprovalRequired(pause=True)
    def refund() -> str:
        with Path("effects").open("a") as file:
            file.write("x")
        return "refunded"

    llm = ScriptedLLM(lambda request: request.messages[-1].content)
    agent = Agent(llm=llm, tools=[refund], memory=MemorySpec(path=location))
    [request] = agent.approvals.unresumed()

    assert told in agent.resume(request.id)
    assert Path("effects").read_text() == "x"
    assert len(agent.approvals.in_doubt()) == (point == "during")
