import asyncio
import inspect
import os
import runpy
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from annotated_agents.roles import ActionSpec, Agent, MemorySpec, Role
from annotated_agents.testing import FakeClock, ScriptedLLM, call


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run an `async def` test on an event loop of its own."""
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
    asyncio.run(asyncio.wait_for(test(**arguments), 30))
    return True


@pytest.fixture
def eventually():
    """Wait until a condition that another thread brings about is true."""

    def wait(condition):
        deadline = time.monotonic() + 10
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.002)

    return wait


@pytest.fixture(autouse=True)
def _apart_from_the_machine(monkeypatch, tmp_path):
    for name in [
        name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_", "BRAVE_"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def agent_with(clock):
    """Build an agent whose one action is a function under some annotations."""

    def build(function, *annotations, spec=None, fields=None, **options):
        for annotation in (spec or ActionSpec(), *annotations):
            annotation(function)
        role = type("Desk", (Role,), {function.__name__: function, **(fields or {})})
        return Agent(roles=[role()], clock=clock, **options)

    return build


@pytest.fixture
def at_once():
    """Call a function from 32 threads together, and return each one's result or error."""

    def run(function, count=32):
        barrier = threading.Barrier(count)

        def when_all_are_ready():
            barrier.wait()
            return function()

        with ThreadPoolExecutor(count) as pool:
            futures = [pool.submit(when_all_are_ready) for _ in range(count)]
        return [future.exception() or future.result() for future in futures]

    return run


@pytest.fixture(scope="session")
def postgres():
    if "POSTGRES_BIN" not in os.environ:
        pytest.skip("`tox -e postgresql` runs this")
    with runpy.run_path(Path(__file__).with_name("postgres_server.py"))[
        "PostgresServer"
    ]() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"] if "POSTGRES_BIN" in os.environ else ["sqlite"])
def location(request):
    """Where several agents share a store."""
    if request.param == "sqlite":
        return "memory.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def refunding():
    """A model's reply that calls `refund`, and then repeats its result."""

    def reply(request):
        last = request.messages[-1]
        return last.content if last.role == "tool" else call("refund", order="7")

    return reply


@pytest.fixture
def done():
    return []


@pytest.fixture
def worker(agent_with, done, location, refunding):
    """Build another agent on the same store, whose `refund` raises the given errors in turn."""

    def build(*annotations, faults=(), **options):
        def refund(self, order: str) -> str:
            done.append(order)
            if len(done) <= len(faults):
                raise faults[len(done) - 1]
            return f"refund {len(done)}"

        options = {"llm": ScriptedLLM(*[refunding] * 30), **options}
        return agent_with(refund, *annotations, memory=MemorySpec(path=location), **options)

    return build
