import itertools
import random
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import pydantic
import pytest

from annotated_agents.roles import (
    Caller,
    CircuitBreaker,
    EventEmitter,
    EventHandler,
    Fallback,
    Idempotent,
    RateLimit,
    Resilience,
    Retry,
    UnavailableError,
)


def test_an_idempotent_action_runs_once_under_threads(agent_with, at_once):
    runs = []

    def charge(self, order: dict[str, set[int]]):
        runs.append(order)
        time.sleep(0.02)
        return len(runs)

    agent = agent_with(charge, Idempotent())

    assert (
        at_once(lambda: agent.execute_action("charge", {"order": {"a": [1, 9], "b": []}}))
        == [1] * 32
    )
    assert agent.execute_action("charge", {"order": {"b": [], "a": [9, 1]}}) == 1
    assert (
        agent.execute_action("charge", {"order": {"a": [1, 9], "b": []}}, caller=Caller("other"))
        == 2
    )


def test_neither_a_failure_nor_a_fallback_is_kept_or_announced(agent_with):
    faults, heard = [OSError()], []

    def quote(self):
        if faults:
            raise faults.pop()
        return "fresh"

    fields = {
        "stale": lambda self, error: type(error).__name__,
        "hear": EventHandler("quote")(lambda self, event: heard.append(event.details["result"])),
    }
    agent = agent_with(quote, Idempotent(), Fallback("stale"), EventEmitter(), fields=fields)

    assert [agent.execute_action("quote") for _ in range(3)] == ["OSError", "fresh", "fresh"]
    assert heard == ["fresh"]


def test_the_bulkhead_is_filled_and_never_exceeded(agent_with, at_once):
    entered, turned_away, release = [], [], threading.Event()

    def work(self):
        entered.append(True)
        release.wait(30)

    def attempt():
        try:
            agent.execute_action("work")
        except UnavailableError:
            turned_away.append(True)
            if len(turned_away) == 28:
                release.set()

    agent = agent_with(work, Resilience(bulkhead=4))
    at_once(attempt)

    assert (len(entered), len(turned_away)) == (4, 28)
    assert agent.execute_action("work") is None


def test_a_rate_limit_admits_exactly_its_share_of_threads(agent_with, at_once):
    def send(self): ...

    agent = agent_with(send, Resilience(rate_limit=RateLimit(max_calls=5)))

    assert at_once(lambda: agent.execute_action("send")).count(None) == 5


@pytest.mark.parametrize("seed", range(5))
def test_no_period_holds_more_than_the_limit_and_none_is_refused_below_it(agent_with, clock, seed):
    chance, admitted = random.Random(seed), []

    def send(self):
        admitted.append(clock.now())

    agent = agent_with(send, Resilience(rate_limit=RateLimit(max_calls=3, period_ms=8000)))
    for _ in range(200):
        clock.advance(chance.randrange(5))
        had_room, before = sum(clock.now() - each < 8 for each in admitted) < 3, len(admitted)
        with suppress(UnavailableError):
            agent.execute_action("send")
        assert len(admitted) - before == had_room


def test_a_closed_breaker_does_not_serialise_calls(agent_with, at_once):
    together = threading.Barrier(32, timeout=30)

    def work(self):
        together.wait()

    agent = agent_with(work, Resilience(circuit_breaker=CircuitBreaker()))

    assert at_once(lambda: agent.execute_action("work")) == [None] * 32


def test_one_trial_gets_through_and_its_failure_reopens_the_circuit(agent_with, clock, at_once):
    attempts = []

    async def quote(self):
        attempts.append(True)
        raise OSError

    agent = agent_with(
        quote, Resilience(circuit_breaker=CircuitBreaker(failure_threshold=1, reset_ms=1000))
    )
    with pytest.raises(OSError):  # noqa: PT011
        agent.execute_action("quote")
    clock.advance(1)

    errors = at_once(lambda: agent.execute_action("quote"))

    assert (len(attempts), sum(isinstance(each, UnavailableError) for each in errors)) == (2, 31)


def test_a_success_resets_the_count_and_an_open_circuit_gets_the_fallback_but_no_retry(
    agent_with, clock
):
    script = iter([False, True, False, False])

    def quote(self):
        assert next(script)
        return "fresh"

    resilience = Resilience(
        retry=Retry(max_attempts=9, multiplier=1),
        circuit_breaker=CircuitBreaker(failure_threshold=2),
    )
    agent = agent_with(quote, resilience, Fallback(value="stale"))

    assert [agent.execute_action("quote") for _ in range(3)] == ["fresh", "stale", "stale"]
    assert clock.sleeps == [1, 1, 1]


def test_each_thread_has_its_own_attempts(agent_with, at_once):
    local = threading.local()

    def flaky(self):
        local.attempts = getattr(local, "attempts", 0) + 1
        time.sleep(0.001)
        assert local.attempts == 3
        return local.attempts

    agent = agent_with(flaky, Resilience(retry=Retry(max_attempts=3)))

    assert at_once(lambda: agent.execute_action("flaky")) == [3] * 32


def test_an_actions_own_timeout_error_is_not_taken_for_ours(agent_with):
    def read(self):
        raise TimeoutError("the socket's")

    with pytest.raises(TimeoutError, match="the socket's"):
        agent_with(read, Resilience(timeout_ms=60_000)).execute_action("read")


@dataclass
class Line:
    items: list[str]


class Basket(pydantic.BaseModel):
    lines: list[Line]
    pin: pydantic.SecretStr
    note: str = ""


def test_records_are_the_same_call_only_if_all_their_fields_are(agent_with):
    def charge(self, basket: Basket):
        return next(numbers)

    numbers, agent = itertools.count(), agent_with(charge, Idempotent(key=["basket"]))
    baskets = [
        ("tea", "1", {}),
        ("tea", "2", {}),
        ("jam", "1", {}),
        ("tea", "1", {}),
        ("tea", "1", {"note": ""}),
    ]

    assert [
        agent.execute_action(
            "charge", {"basket": {"lines": [{"items": [item]}], "pin": pin, **more}}
        )
        for item, pin, more in baskets
    ] == [0, 1, 2, 0, 0]
