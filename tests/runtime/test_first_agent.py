from typing import Annotated

import pytest

from annotated_agents import BindingError
from annotated_agents.roles import ActionSpec, Agent, Role, RoleSpec, Tool, ToolParam
from annotated_agents.testing import ScriptedLLM, call


@RoleSpec(name="orders", description="Answers questions about orders")
class Orders(Role):
    @ActionSpec(description="Find an order")
    def find_order(self, order_id: str) -> str:
        return f"{order_id}: shipped"


class Money:
    @Tool(description="Add tax")
    def with_tax(self, amount: Annotated[float, ToolParam(description="Net price")]) -> float:
        return amount * 1.2


def test_the_model_and_code_can_both_call_an_action():
    llm = ScriptedLLM(call("find_order", order_id="7"), "It has shipped.")
    agent = Agent(llm=llm, roles=[Orders()], tools=[Money()])

    assert agent.chat("Where is order 7?") == "It has shipped."
    assert {tool.name for tool in llm.requests[0].tools} == {"find_order", "with_tax"}
    assert llm.requests[1].messages[-1].content == "7: shipped"
    assert agent.execute_action("find_order", {"order_id": "8"}) == "8: shipped"


def test_a_misplaced_annotation_names_its_place():
    class Lost(Role):
        @RoleSpec(name="lost")
        def wander(self): ...

    with pytest.raises(BindingError, match=r"Lost\.wander: @RoleSpec belongs on a Role class"):
        Agent(roles=[Lost()])
