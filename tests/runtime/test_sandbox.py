"""The kernel holds a sandboxed method to its limits. Every target here is the test's own."""

import functools
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

from annotated_agents import AccessDeniedError, BindingError, ToolTimeoutError
from annotated_agents.guards import sandbox
from annotated_agents.guards.confinement import why_unavailable
from annotated_agents.roles import (
    ActionSpec,
    Agent,
    Caller,
    Resilience,
    Retry,
    Role,
    Sandbox,
    SandboxError,
    Security,
    Tool,
)
from annotated_agents.testing import ScriptedLLM, call

pytestmark = pytest.mark.skipif(bool(why_unavailable()), reason="this machine has no sandbox")


@pytest.mark.parametrize("network", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_it_reaches_only_what_is_listed(agent_with, monkeypatch, network):
    for folder in ("in", "out"):
        Path(folder).mkdir()
    Path("in/a").write_text("tea")
    Path("private").write_text("secret")
    monkeypatch.setenv("LISTED", "yes")
    monkeypatch.setenv("UNLISTED", "no")

    def probe(self, port: int, other: int) -> dict:
        import resource

        def datagram():
            with socket.socket(type=socket.SOCK_DGRAM) as udp:
                udp.sendto(b"x", ("127.0.0.1", port))

        attempts = {
            "read": Path("in/a").read_text,
            "write": lambda: Path("out/b").write_text("x"),
            "tcp": lambda: socket.create_connection(("127.0.0.1", port)).close(),
            "udp": datagram,
            "unix": lambda: socket.socket(socket.AF_UNIX).connect("own.sock"),
            "read other": Path("private").read_text,
            "change readable": lambda: Path("in/a").write_text("x"),
            "truncate": lambda: os.truncate("private", 0),
            "delete": Path("private").unlink,
            "chmod": lambda: Path("private").chmod(0o777),
            "fork": os.fork,
            "program": lambda: subprocess.run([sys.executable, "-V"]),
            "signal": lambda: os.kill(other, 0),
            "memory": lambda: bytearray(200 * 2**20),
            "lift": lambda: resource.setrlimit(resource.RLIMIT_AS, (-1, -1)),
        }
        allowed = set()
        for name, attempt in attempts.items():
            try:
                attempt()
            except (OSError, MemoryError, ValueError):
                continue
            allowed.add(name)
        print("This is not the result.")
        return {"allowed": allowed, "environment": {"LISTED", "UNLISTED"} & os.environ.keys()}

    limits = Sandbox(
        read=["in"], write=["out"], memory_mb=100, network=network, pass_env=["LISTED"]
    )
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        local.bind("own.sock")
        local.listen()
        arguments = {"port": server.getsockname()[1], "other": os.getpid()}
        found = agent_with(probe, Security(sandbox=limits)).execute_action("probe", arguments)

    allowed = {"read", "write", *(["tcp", "udp"] if network else [])}
    assert found == {"allowed": allowed, "environment": {"LISTED"}}
    assert (Path("out/b").read_text(), Path("private").read_text()) == ("x", "secret")


@pytest.mark.slow
def test_a_method_that_overruns_is_killed_and_not_retried(agent_with, clock):
    def wait(self) -> None:
        Path("pid").write_text(str(os.getpid()))
        time.sleep(60)

    marks = Security(sandbox=Sandbox(timeout_ms=300, write=["."])), Resilience(retry=Retry())
    with pytest.raises(ToolTimeoutError, match="was killed"):
        agent_with(wait, *marks).execute_action("wait")

    assert (Path("/proc", Path("pid").read_text()).exists(), clock.sleeps) == (False, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("what", "error", "message"),
    [
        ("raise", KeyError, "tea"),
        ("exit", SandboxError, "status 3"),
        ("change", SandboxError, "only a copy"),
        ("object", SandboxError, "cannot leave"),
        ("sibling", AccessDeniedError, "has guards"),
        ("thread", AccessDeniedError, "has guards"),
    ],
)
def test_what_cannot_come_back_is_an_error(what, error, message):
    class Desk(Role):
        @ActionSpec
        @Security(sandbox=Sandbox())
        def work(self, what: str):
            if what == "change":
                self.count = 1
            ways = {"raise": lambda: {}["tea"], "exit": lambda: os._exit(3), "sibling": self.wipe}
            ways["thread"] = lambda: ThreadPoolExecutor().submit(self.wipe).result()
            return ways.get(what, object)()

        @ActionSpec
        @Security(allowed_roles=["staff"])
        def wipe(self) -> None: ...

    with pytest.raises(error, match=message):
        Agent(roles=[Desk()]).execute_action("work", {"what": what})


@pytest.mark.slow
def test_a_decorator_of_the_users_may_lie_around_the_guard(agent_with):
    @Security(sandbox=Sandbox())
    def count(self) -> int:
        return 1

    @functools.wraps(count)
    def doubled(self):
        return 2 * count(self)

    assert agent_with(doubled).execute_action("count") == 2


@pytest.mark.slow
async def test_a_coroutine_tool_gets_its_caller_and_returns_a_record():
    @dataclass
    class Greeting:
        text: str

    @Tool
    @Security(sandbox=Sandbox())
    async def greet(caller: Caller) -> Greeting:
        return Greeting(caller.id)

    llm = ScriptedLLM(call("greet"), lambda request: request.messages[-1].content)
    assert await Agent(llm=llm, tools=[greet]).achat("Hi", caller=Caller("ann")) == '{"text":"ann"}'


def test_binding_refuses_what_cannot_be_enforced(agent_with, monkeypatch):
    with pytest.raises(BindingError, match="does not exist"):
        agent_with(lambda self: None, Security(sandbox=Sandbox(read=["missing"])))
    monkeypatch.setattr(sandbox.sys, "platform", "darwin")
    with pytest.raises(BindingError, match="cannot be enforced here: it needs Linux"):
        agent_with(lambda self: None, Security(sandbox=Sandbox()))
