"""A real model behind llama.cpp, on loopback. `tox -e model` sets it up and runs these."""

import os
import runpy
import socket
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import httpx2
import pytest

from annotated_agents import IncompleteAnswerError
from annotated_agents.roles import ActionSpec, ActionType, Agent, LLMSpec, Provider, Role

HERE = Path(__file__).parent

pytestmark = pytest.mark.skipif("GGUF_MODEL" not in os.environ, reason="run `tox -e model`")


@pytest.fixture(scope="module")
def llm(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    command = [os.environ.get("LLAMA_SERVER", "llama-server"), "--model", os.environ["GGUF_MODEL"]]
    command += ["--host", "127.0.0.1", "--port", str(port), "--ctx-size", "2048", "--threads", "1"]
    command += ["--jinja", "--chat-template-file", HERE / "tool_calls.jinja"]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_healthy(port):
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield LLMSpec(
                provider=Provider.OPENAI_COMPATIBLE,
                endpoint=f"http://127.0.0.1:{port}/v1",
                model="smollm2",
                temperature=0,
                max_tokens=100,
                timeout_ms=300_000,
            )
        finally:
            server.terminate()


def is_healthy(port):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False


@pytest.mark.parametrize("streaming", [False, True])
def test_the_quickstarts_agent_calls_its_action(llm, streaming, capsys):
    quickstart = runpy.run_path(str(HERE.parents[2] / "snippets/examples/quickstart.py"))
    capsys.readouterr()
    parts = {"roles": [quickstart["Orders"]()], "tools": [quickstart["Money"]()]}
    with Agent(llm=replace(llm, streaming=streaming), **parts) as agent:
        answer = agent.chat("Where is order 7?")
    print(answer.tool_calls, repr(answer), answer.usage)

    assert [(each.name, each.arguments) for each in answer.tool_calls] == [
        ("find_order", {"order_id": "7"})
    ]
    assert "shipped" in answer
    assert answer.usage.input_tokens > answer.usage.output_tokens > 0


@dataclass
class Person:
    name: str
    age: int


def test_a_structured_answer(llm):
    class Reader(Role):
        @ActionSpec(type=ActionType.LLM, description="Extract the person's name and age")
        def person(self, text: str) -> Person: ...

    with Agent(llm=llm, roles=[Reader()]) as agent:
        person = agent.execute_action("person", {"text": "Maria is 34 years old."})
    print(person)

    assert person == Person("Maria", 34)


async def test_a_stream(llm):
    pieces = []
    async with Agent(llm=replace(llm, streaming=True)) as agent:
        answer = await agent.achat("What is the capital of France?", on_text=pieces.append)
    print(pieces, answer.usage)

    assert len(pieces) > 1
    assert "".join(pieces) == answer
    assert "Paris" in answer


def test_an_answer_that_is_cut_off_is_an_error(llm):
    with (
        Agent(llm=replace(llm, max_tokens=3)) as agent,
        pytest.raises(IncompleteAnswerError) as raised,
    ):
        agent.chat("Tell me a long story.")
    print(raised.value, repr(raised.value.text))
