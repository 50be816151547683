"""Hold 1,000 conversations at once, and time approvals and vector memory as their history grows.

Usage: python tests/benchmarks/bench_service.py
"""

import asyncio
import json
import random
import resource
import statistics
import tempfile
import threading
import time
import timeit
from contextlib import suppress
from pathlib import Path

from annotated_agents.models import Message
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    LLMSpec,
    MemorySpec,
    Role,
    VectorMemory,
)

CONVERSATIONS = 1000
SIZES = (1000, 10_000)
WORDS = [f"word{number}" for number in range(20_000)]


class Shop(Role):
    @ActionSpec
    def find(self, order: int) -> str:
        return f"order {order} has shipped"

    @ActionSpec
    @ApprovalRequired
    def refund(self, order: int) -> None: ...


class Agreeable:
    def complete(self, request):
        return Message("assistant", "Noted.")


async def conversations():
    """The server answers no first request until it holds all of them. Each chat calls an action."""
    everyone, threads = asyncio.Barrier(CONVERSATIONS), []

    async def serve(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        body = await reader.readexactly(int(head.partition("content-length:")[2].split()[0]))
        last = json.loads(body)["messages"][-1]
        message = {"content": last["content"]}
        if last["role"] == "user":
            await everyone.wait()
            function = {"name": "find", "arguments": json.dumps({"order": last["content"]})}
            message = {"tool_calls": [{"id": "1", "function": function}]}
        threads.append(threading.active_count())
        reply = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]})
        headers = "Content-Type: application/json\r\nConnection: close"
        writer.write(f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{reply}".encode())
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", backlog=CONVERSATIONS) as server:
        endpoint = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        llm = LLMSpec(provider="openai_compatible", endpoint=endpoint, model="m")
        async with Agent(llm=llm, roles=[Shop()]) as agent:
            began, orders = time.process_time(), range(CONVERSATIONS)
            answers = await asyncio.gather(
                *(agent.achat(str(order), conversation=str(order)) for order in orders)
            )
            spent = time.process_time() - began
    if answers != [f"order {order} has shipped" for order in orders]:
        raise SystemExit("a conversation got the wrong answer")
    print(f"{CONVERSATIONS} conversations: at most {max(threads)} threads, {spent:.1f} s of CPU")


def approval_step(path):
    """Each step leaves one more request waiting."""
    agent, orders = Agent(roles=[Shop()], memory=MemorySpec(path=path)), iter(range(10**9))

    def step():
        with suppress(ApprovalRequiredError):
            agent.execute_action("refund", {"order": next(orders)})

    return step


def memory_step(path):
    """Each step adds an exchange of eight random words to one conversation."""
    agent = Agent(llm=Agreeable(), memory=MemorySpec(path=path, vector=VectorMemory()))
    chance = random.Random(0)
    return lambda: agent.chat(" ".join(chance.choices(WORDS, k=8)))


def milliseconds_at_each_size(make, paths):
    """The two sizes take turns, so that a change in the machine's load affects both alike."""
    steps = [make(path) for path in paths]
    for step, size in zip(steps, SIZES, strict=True):
        for _ in range(size):
            step()
    rounds = [
        [timeit.timeit(step, timer=time.process_time, number=1) for step in steps]
        for _ in range(200)
    ]
    return [statistics.median(times) * 1000 for times in zip(*rounds, strict=True)]


def main():
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(limit, 4 * CONVERSATIONS), limit))
    asyncio.run(conversations())
    print("| CPU ms for one call |", " | ".join(f"After {size:,}" for size in SIZES), "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, make in (("Approval", approval_step), ("VectorMemory", memory_step)):
            files = [Path(folder, f"{name}{size}.db") for size in SIZES]
            for place, paths in (("in memory", ["", ""]), ("in a file", files)):
                times = milliseconds_at_each_size(make, paths)
                print(f"| {name}, {place} |", " | ".join(f"{each:.2f}" for each in times), "|")


if __name__ == "__main__":
    main()
