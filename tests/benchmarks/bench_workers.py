"""Have four worker processes race to resume the same 200 approved turns, on PostgreSQL.

Usage: tox -e postgresql -- python tests/benchmarks/bench_workers.py
"""

import multiprocessing
import runpy
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from annotated_agents import ArgumentError
from annotated_agents.models import Message, ToolCall
from annotated_agents.roles import (
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    Caller,
    MemorySpec,
    Tool,
)

WORKERS, TURNS = 4, 200


class Refunder:
    def complete(self, request):
        last = request.messages[-1]
        if last.role == "tool":
            return Message("assistant", last.content)
        return Message("assistant", "", (ToolCall("refund", {"order": last.content}, "1"),))


def agent_on(url, effects):
    @Tool
    @ApprovalRequired(pause=True)
    def refund(order: str) -> str:
        with open(effects, "a") as file:
            file.write(f"{order}\n")
        return "refunded"

    return Agent(llm=Refunder(), tools=[refund], memory=MemorySpec(path=url))


def race(url, effects, barrier, results):
    """Every worker tries every turn, and all begin each one at the same moment."""
    with agent_on(url, effects) as agent:
        requests, answers = agent.approvals.unresumed(), 0
        barrier.wait()
        began = time.perf_counter()
        for request in requests:
            barrier.wait(60)
            with suppress(ArgumentError):
                answers += agent.resume(request.id, caller=Caller(request.caller)) == "refunded"
        results.put((answers, time.perf_counter() - began))


def main():
    server = runpy.run_path(Path(__file__).parents[1] / "runtime/postgres_server.py")
    with server["PostgresServer"]() as postgres, tempfile.TemporaryDirectory() as folder:
        url, effects = postgres.new_database(), Path(folder, "effects")
        with agent_on(url, effects) as agent:
            for order in map(str, range(TURNS)):
                try:
                    agent.chat(order, caller=Caller(f"customer {order}"))
                except ApprovalRequiredError as waiting:
                    agent.approvals.approve(waiting.approval.id)
        context = multiprocessing.get_context("spawn")
        shared = (url, effects, context.Barrier(WORKERS), results := context.Queue())
        workers = [context.Process(target=race, args=shared) for _ in range(WORKERS)]
        for worker in workers:
            worker.start()
        answers, seconds = zip(*(results.get(timeout=600) for _ in workers), strict=True)
        for worker in workers:
            worker.join()
        runs = Counter(effects.read_text().split())
    if runs != Counter(map(str, range(TURNS))) or sum(answers) != TURNS:
        raise SystemExit(f"{runs.total()} effects and {sum(answers)} answers for {TURNS} turns")
    print(
        f"{WORKERS} workers made {WORKERS * TURNS} resumes of {TURNS} turns in {max(seconds):.1f} s"
    )
    print(f"Each call ran exactly once. The workers won {', '.join(map(str, sorted(answers)))}.")


if __name__ == "__main__":
    main()
