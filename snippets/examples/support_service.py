"""A support service whose refunds wait for a person, even across a restart."""

import asyncio

from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    ApprovalRequiredError,
    Caller,
    FailureAction,
    InputGuardrail,
    LLMSpec,
    Memory,
    OutputGuardrail,
    Provider,
    Retry,
    Role,
)
from annotated_agents.testing import ModelServer, Response, call


class Refunds(Role):
    @ActionSpec(description="Refund an order")
    @ApprovalRequired(reason="It moves money", pause=True, ttl_seconds=86_400)
    async def refund(self, order: str) -> str:
        print("refunding order", order)
        return "refunded"


@Memory(path="support.db")
@InputGuardrail(block_patterns=[r"\d{16}"], on_failure=FailureAction.SANITIZE)
@OutputGuardrail(max_chars=2000)
class Support(Agent): ...


async def take_request(llm, customer):
    async with Support(llm=llm, roles=[Refunds()]) as agent:
        try:
            question = "Refund order 7 to my card 4111111111111111"
            print(await agent.achat(question, caller=customer, conversation="ticket-1"))
        except ApprovalRequiredError as waiting:
            print(waiting)


async def review_after_a_restart(llm):
    async with Support(llm=llm, roles=[Refunds()]) as agent:
        for request in await agent.approvals.apending():
            print(request.caller, request.conversation, request.arguments)
            await agent.approvals.aapprove(request.id)
            answer = await agent.aresume(request.id, caller=Caller(request.caller))
            print(answer, [each.name for each in answer.tool_calls], answer.usage.output_tokens)


# This server stands in for the model. It is overloaded once, which `retry` covers.
with ModelServer(Response("overloaded", 503), call("refund", order="7"), "It is done.") as server:
    llm = LLMSpec(
        provider=Provider.OPENAI_COMPATIBLE,
        endpoint=server.url,
        model="local",
        retry=Retry(backoff_ms=10),
    )
    asyncio.run(take_request(llm, Caller("ann")))
    # > `refund` waits for a person's approval: It moves money
    asyncio.run(review_after_a_restart(llm))
    # > ann ticket-1 {'order': '7'}
    # > refunding order 7
    # > It is done. ['refund'] 18

print(server.requests[-1].body["messages"][0]["content"])
# > Refund order 7 to my card [removed]
