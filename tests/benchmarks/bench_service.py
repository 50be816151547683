"""Hold 1,000 conversations at once, and time stored calls and vector memory as their history grows.

Usage: python tests/benchmarks/bench_service.py
"""

import asyncio
import itertools
import json
import random
import resource
import secrets
import statistics
import tempfile
import threading
import time
import timeit
from contextlib import suppress
from functools import partial
from pathlib import Path

from annotated_agents.models import Message
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    Idempotent,
    LLMSpec,
    MemorySpec,
    Role,
    VectorMemory,
)
from annotated_agents.store.schema import calls

CONVERSATIONS = 1000
SIZES = (1000, 100_000)
MEMORY_SIZES = (1000, 10_000)
ORDERS, CHANCE = itertools.count(), random.Random(0)
WORDS = [f"word{number}" for number in range(20_000)]


class Shop(Role):
    @ActionSpec
    def find(self, order: int) -> str:
        return f"order {order} has shipped"

    @ActionSpec
    @ApprovalRequired
    def refund(self, order: int) -> None: ...

    @ActionSpec
    @Idempotent(key=["order"], ttl_seconds=86_400)
    def charge(self, order: int) -> int:
        return order


class Agreeable:
    def complete(self, request):
        return Message("assistant", "Noted.")


async def conversations(path):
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
        async with Agent(llm=llm, roles=[Shop()], memory=MemorySpec(path=path)) as agent:
            began, orders = time.process_time(), range(CONVERSATIONS)
            answers = await asyncio.gather(
                *(agent.achat(str(order), conversation=str(order)) for order in orders)
            )
            spent = time.process_time() - began
    if answers != [f"order {order} has shipped" for order in orders]:
        raise SystemExit("a conversation got the wrong answer")
    place = "in a file" if path else "in memory"
    print(
        f"{CONVERSATIONS} conversations {place}: at most {max(threads)} threads, {spent:.1f} s of CPU"
    )


def approval_step(agent):
    """Each step leaves one more request waiting."""
    with suppress(ApprovalRequiredError):
        agent.execute_action("refund", {"order": next(ORDERS)})


def keyed_step(agent):
    """Each step runs a call with a new key, which stays in the table."""
    agent.execute_action("charge", {"order": next(ORDERS)})


def memory_step(agent):
    """Each step adds a turn of eight random words to one conversation."""
    agent.chat(" ".join(CHANCE.choices(WORDS, k=8)))


def grown(step, path, size):
    """Beyond the first thousand, stored calls are copies of those, with new ids and keys."""
    memory = MemorySpec(path=path, vector=VectorMemory())
    agent = Agent(llm=Agreeable(), roles=[Shop()], memory=memory)
    made = size if step is memory_step else SIZES[0]
    for _ in range(made):
        step(agent)
    with agent._parts.host.store.database.transaction() as db:
        rows = db.execute(calls.select()).mappings().all()
        for _ in range(size // made - 1):
            db.execute(calls.insert(), [copy_of(row) for row in rows])
    return agent


def copy_of(row):
    fresh = {
        name: row[name] and secrets.token_hex(32)
        for name in ("id", "key", "given_key", "repeat_key")
    }
    return {name: value for name, value in row.items() if name != "position"} | fresh


def milliseconds_at_each_size(step, paths, sizes):
    """The two sizes take turns, so that a change in the machine's load affects both alike."""
    steps = [partial(step, grown(step, *each)) for each in zip(paths, sizes, strict=True)]
    rounds = [
        [timeit.timeit(each, timer=time.process_time, number=1) for each in steps]
        for _ in range(200)
    ]
    return [statistics.median(times) * 1000 for times in zip(*rounds, strict=True)]


def main():
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(limit, 4 * CONVERSATIONS), limit))
    cases = (
        ("Approval", approval_step, SIZES),
        ("Idempotent", keyed_step, SIZES),
        ("VectorMemory", memory_step, MEMORY_SIZES),
    )
    with tempfile.TemporaryDirectory() as folder:
        for path in ("", Path(folder, "conversations.db")):
            asyncio.run(conversations(path))
        print("| Case | History | CPU ms for one call | Ratio |")
        for name, step, sizes in cases:
            files = [Path(folder, f"{name}{size}.db") for size in sizes]
            for place, paths in (("in memory", ["", ""]), ("in a file", files)):
                few, many = milliseconds_at_each_size(step, paths, sizes)
                history = " and ".join(f"{size:,}" for size in sizes)
                print(
                    f"| {name}, {place} | {history} | {few:.2f} and {many:.2f} | {many / few:.2f} |"
                )


if __name__ == "__main__":
    main()
