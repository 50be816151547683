"""Measure the CPU time of a call of an action, with and without retry, and of planning with 70 actions.

Usage: python tests/benchmarks/bench_calls.py
"""

import statistics
import time
import timeit

import tenacity

from annotated_agents.planning import Step, plan
from annotated_agents.roles import ActionSpec, Agent, Resilience, Retry, Role


class Sums(Role):
    @ActionSpec
    def add(self, a: int, b: int) -> int:
        return a + b

    @ActionSpec
    @Resilience(retry=Retry(max_attempts=3))
    def add_with_retry(self, a: int, b: int) -> int:
        return a + b


@tenacity.retry(stop=tenacity.stop_after_attempt(3), wait=tenacity.wait_exponential(), reraise=True)
def add(a, b):
    return a + b


def main():
    agent = Agent(roles=[Sums()])
    chain = [Step(f"step{n}", {f"s{n - 1}": True}, {f"s{n}": True}, 1) for n in range(1, 11)]
    noise = [Step(f"noise{n}", {"s0": True}, {f"n{n}": True}) for n in range(60)]
    start = {name: False for step in chain + noise for name in step.effects} | {"s0": True}
    cases = {
        "A bare action": (lambda: agent.execute_action("add", {"a": 1, "b": 2}), 3),
        "An action with retry": (
            lambda: agent.execute_action("add_with_retry", {"a": 1, "b": 2}),
            3,
        ),
        "tenacity's decorator alone": (lambda: add(1, 2), 3),
        "Planning 10 steps among 70 actions": (
            lambda: plan(start, {"s10": True}, noise + chain),
            chain,
        ),
    }
    for name, (case, expected) in cases.items():
        if case() != expected:
            raise SystemExit(f"{name} gives the wrong result")
    rounds = [
        [
            timeit.timeit(case, timer=time.process_time, number=2000) / 2000
            for case, _ in cases.values()
        ]
        for _ in range(15)
    ]
    print("| Case | µs |")
    for name, times in zip(cases, zip(*rounds, strict=True), strict=True):
        print(f"| {name} | {statistics.median(times) * 1e6:.1f} |")


if __name__ == "__main__":
    main()
