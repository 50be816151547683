import asyncio
import inspect
import os
import runpy
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from annotated_agents.roles import ActionSpec, Agent, Role
from annotated_agents.testing import FakeClock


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

        def call():
            barrier.wait()
            return function()

        with ThreadPoolExecutor(count) as pool:
            futures = [pool.submit(call) for _ in range(count)]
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
