"""An agent with one role and one tool."""

from typing import Annotated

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


llm = ScriptedLLM(call("find_order", order_id="7"), "It has shipped.")

with Agent(llm=llm, roles=[Orders()], tools=[Money()]) as agent:
    print(agent.chat("Where is order 7?"))
    # > It has shipped.
    print(agent.execute_action("find_order", {"order_id": "8"}))
    # > 8: shipped
