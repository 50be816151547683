import random
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from annotated_agents import BindingError
from annotated_agents.models import Message, ToolCall
from annotated_agents.roles import (
    Agent,
    AgentSpec,
    BuiltInTool,
    Caller,
    Memory,
    MemorySpec,
    Providers,
    Role,
    RoleSpec,
    VectorMemory,
)
from annotated_agents.testing import ScriptedLLM, call

STORED = Path(__file__).with_name("stored")


def remembered(memory, **options):
    llm = ScriptedLLM("Hello")
    Agent(llm=llm, memory=memory).chat("Hi", **options)
    return llm.requests[0].messages[:-1]


def run_sql(script):
    with closing(sqlite3.connect("memory.db")) as db:
        db.executescript(script)


@pytest.mark.parametrize("seed", range(20))
def test_no_window_or_budget_parts_a_tool_call_from_its_result(seed):
    chance = random.Random(seed)
    window, script = chance.randrange(12), []
    for _ in range(8):
        script += [
            [call("count_text", text="x")] * chance.randint(1, 2)
            for _ in range(chance.randrange(3))
        ] + ["answer"]
    llm = ScriptedLLM(*script)
    agent = Agent(
        llm=llm,
        tools=[BuiltInTool.UTILITY_TOOLS],
        memory=MemorySpec(window=window),
        max_context_tokens=chance.choice([0, 400]),
    )
    for number in range(8):
        agent.chat(f"question {number}")

    for request in llm.requests:
        calls = [each.id for message in request.messages for each in message.tool_calls]
        assert calls == [
            message.tool_call_id for message in request.messages if message.role == "tool"
        ]
        assert request.messages[0].role == "user"
        assert (
            max(n for n, message in enumerate(request.messages) if message.role == "user") <= window
        )


@pytest.mark.parametrize("path", ["", "memory.db"])
def test_callers_do_not_share_a_conversation_and_one_can_be_forgotten(path):
    llm = ScriptedLLM(*"abcde")
    agent = Agent(llm=llm, memory=MemorySpec(window=0, path=path, vector=VectorMemory()))
    first, second = Caller("first"), Caller("second")
    for question, caller in (("my pin is 98765", first), ("pin?", second), ("pin?", first)):
        agent.chat(question, caller=caller)
    agent.forget(first)
    agent.chat("pin?", caller=first)

    assert ["98765" in repr(request) for request in llm.requests] == [True, False, True, False]
    assert not path or b"98765" not in Path(path).read_bytes()


def test_every_answered_exchange_survives_a_kill():
    program = """
import itertools
from annotated_agents.roles import Agent, MemorySpec
from annotated_agents.testing import ScriptedLLM
agent = Agent(llm=ScriptedLLM(*["answer" * 999] * 9999), memory=MemorySpec(path="memory.db"))
for number in itertools.count():
    agent.chat(str(number))
    print(number, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        answered = [int(process.stdout.readline()) for _ in range(20)]
        process.send_signal(signal.SIGKILL)

    messages = remembered(MemorySpec(window=10**6, path="memory.db"))
    assert [int(each.content) for each in messages[::2]][:20] == answered
    assert {each.content for each in messages[1::2]} == {"answer" * 999}


def test_agents_on_many_threads_share_a_new_file(at_once):
    memory = MemorySpec(window=99, path="memory.db")

    assert (
        at_once(lambda: Agent(llm=ScriptedLLM("a"), memory=memory).chat("q \ud800"), 8) == ["a"] * 8
    )
    assert len(remembered(memory)) == 16


def test_format_1_opens_whole():
    run_sql((STORED / "memory-format-1.sql").read_text())

    assert remembered(MemorySpec(path="memory.db")) == (
        Message("user", "Count ü"),
        Message("assistant", tool_calls=(ToolCall("count_text", {"text": 1}, "c1"),)),
        Message("tool", "bad", tool_call_id="c1", is_error=True),
        Message("assistant", "Sorry"),
    )


@pytest.mark.parametrize(
    ("prepare", "message"),
    [
        (lambda: run_sql("CREATE TABLE theirs (x)"), "another program's"),
        (
            lambda: run_sql(
                (STORED / "memory-format-1.sql").read_text() + "PRAGMA user_version = 4"
            ),
            "has format 4",
        ),
        (lambda: Path("memory.db").write_text("my notes " * 99), "not a database"),
    ],
)
def test_a_file_that_is_not_ours_to_read_is_refused_and_kept(prepare, message):
    prepare()
    before = Path("memory.db").read_bytes()

    with pytest.raises(BindingError, match=message):
        Agent(memory=MemorySpec(path="memory.db"))
    assert Path("memory.db").read_bytes() == before


def test_the_agent_beats_a_role_and_two_at_one_level_clash():
    role = RoleSpec(memory=MemorySpec(path="role.db"))(type("Desk", (Role,), {}))
    Memory(path="agent.db")(type("Shop", (Agent,), {}))(roles=[role()])

    assert [each.name for each in Path().glob("*.db")] == ["agent.db"]
    with pytest.raises(BindingError, match="clashes"):
        AgentSpec(memory=MemorySpec())(Memory(type("Shop", (Agent,), {})))()


def test_vector_memory_alone_recalls_through_a_provider_of_the_applications():
    class Oldest:
        def add(self, texts): ...

        def search(self, query, top_k):
            return [0]

    llm = ScriptedLLM(*["a"] * 13)
    agent = VectorMemory(provider="oldest")(type("Shop", (Agent,), {}))(
        llm=llm, providers=Providers(indexes={"oldest": Oldest})
    )
    for number in range(13):
        agent.chat(str(number))

    assert [each.content for each in llm.requests[-1].messages[:4:2]] == ["0", "2"]
