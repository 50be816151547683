"""What only a database server can do wrong. The store's other tests run on one too."""

import socket

import pytest

from annotated_agents import BindingError, StoreError
from annotated_agents.roles import Agent, Idempotent, MemorySpec
from annotated_agents.testing import ScriptedLLM


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("postgresql://ann:s3cret@127.0.0.1:{port}/shop", "refused"),
        ("postgres://127.0.0.1:{port}/shop?password=s3cret", "refused"),
        ("postgresql://ann:s3cret@s3cret@127.0.0.1:{port}/shop", "%40"),
        ("postgresql://ann:s3cret@127.0.0.1:port/shop", "not a valid URL"),
        ("mysql://ann:s3cret@127.0.0.1:{port}/shop", "neither a path nor"),
    ],
)
def test_a_server_that_cannot_be_used_is_named_without_its_password(url, problem):
    with socket.socket() as unused, pytest.raises(BindingError, match=problem) as raised:  # noqa: PT012
        unused.bind(("127.0.0.1", 0))
        Agent(memory=MemorySpec(path=url.format(port=unused.getsockname()[1])))
    assert "s3cret" not in str(raised.value)


def test_no_call_runs_while_the_server_is_down_and_the_agent_then_goes_on(postgres, agent_with):
    charges = []

    def charge(self, order: str) -> int:
        charges.append(order)
        if order == "last":
            postgres.stop()
        return len(charges)

    memory, llm = MemorySpec(path=postgres.new_database()), ScriptedLLM()
    with agent_with(charge, Idempotent(key=["order"]), memory=memory, llm=llm) as agent:
        assert agent.execute_action("charge", {"order": "first"}) == 1
        try:
            assert agent.execute_action("charge", {"order": "last"}) == 2
            with pytest.raises(
                StoreError, match=r"postgresql://agents:\*\*\*@127.* cannot be used"
            ):
                agent.execute_action("charge", {"order": "never"})
            with pytest.raises(StoreError):
                agent.chat("Hello")
        finally:
            postgres.start()
        assert agent.execute_action("charge", {"order": "first"}) == 1
    assert charges == ["first", "last"]


def test_workers_that_start_at_once_create_the_tables_once(postgres, at_once):
    memory = MemorySpec(path=postgres.new_database())
    assert at_once(lambda: Agent(memory=memory).approvals.pending(), 8) == [[]] * 8
