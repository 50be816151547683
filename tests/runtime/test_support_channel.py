"""The example service, across real restarts."""

import subprocess
import sys
from pathlib import Path

import pytest

from annotated_agents.roles import Agent, Caller, MemorySpec
from annotated_agents.testing import ModelServer, call

EXAMPLE = Path(__file__).parents[2] / "snippets/examples/support_channel.py"


@pytest.mark.slow
def test_a_refund_is_asked_for_approved_and_made_in_three_processes(location):
    replies = (call("verify", pin="1234"), call("refund", order="7"), "It is refunded.")
    with ModelServer(*replies) as model:

        def start(command):
            arguments = [sys.executable, EXAMPLE, model.url, location, command]
            return subprocess.Popen(
                arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )

        with start("chat") as first:
            print("Refund order 7. My PIN is 1234.", file=first.stdin, flush=True)
            assert "It moves money" in first.stdout.readline()
            first.kill()
        approved, resumed = (start(each).communicate()[0] for each in ("approve", "chat"))

    assert approved == "approved refund {'order': '7'} for ann\n"
    assert resumed == "refunding order 7\nIt is refunded.\n"
    offered = [
        [tool["function"]["name"] for tool in each.body.get("tools", ())] for each in model.requests
    ]
    assert offered == [["verify"], ["refund"], []]
    agent = Agent(name="support", memory=MemorySpec(path=location))
    assert [each.states for each in agent.conversations.of(Caller("ann"))] == [
        {"state": "refunded"}
    ]
    assert [(each.approver, each.state) for each in agent.approvals.history()] == [("sam", "done")]
