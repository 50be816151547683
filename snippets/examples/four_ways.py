"""An action, a tool, a built-in kit and an MCP server, on one agent."""

from mcp.server import MCPServer

from annotated_agents.roles import ActionSpec, Agent, BuiltInTool, Contract, MCPTool, Role, Tool
from annotated_agents.testing import ScriptedLLM, call

warehouse = MCPServer("warehouse")


@warehouse.tool()
def stock(item: str) -> int:
    """Count an item."""
    return 12


class Shop(Role):
    @ActionSpec(description="Order an item")
    @Contract(preconditions=["0 < count <= 10"])
    def order(self, item: str, count: int) -> str:
        return f"ordered {count} of {item}"

    @ActionSpec(mcp_tool=MCPTool(server=warehouse))
    def use_warehouse(self) -> None: ...


@Tool(description="Give an item's price")
def price(item: str) -> float:
    return 2.5


def report(request):
    return "; ".join(message.content for message in request.messages if message.role == "tool")


llm = ScriptedLLM(
    [call("stock", item="tea"), call("price", item="tea")],
    call("calculate", expression="4 * 2.5"),
    call("order", item="tea", count=4),
    report,
)
with Agent(llm=llm, roles=[Shop()], tools=[price, BuiltInTool.UTILITY_TOOLS]) as agent:
    print(agent.chat("Order four teas, if there are enough."))
    # > 12; 2.5; 10.0; ordered 4 of tea
