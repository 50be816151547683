"""A support desk at the console. A refund needs a verified customer, and a person's approval.

python support_channel.py MODEL_URL STORE chat      serves Ann until the input ends
python support_channel.py MODEL_URL STORE approve   approves the requests that wait

With no arguments it plays the whole story against a scripted model.
"""

import asyncio
import io
import sys

from annotated_agents.roles import (
    ActionSpec,
    Agent,
    ApprovalRequired,
    Caller,
    ConsoleChannel,
    LLMSpec,
    MemorySpec,
    Provider,
    Role,
    StateMachine,
    Transition,
)
from annotated_agents.testing import ModelServer, call

PINS = {"ann": "1234"}


@StateMachine("anonymous")
class Refunds(Role):
    @ActionSpec(description="Check the customer's PIN")
    @Transition(allowed_in=["anonymous"], to="verified")
    def verify(self, pin: str, caller: Caller) -> str:
        if pin != PINS[caller.id]:
            raise ValueError("that is the wrong PIN")
        return "verified"

    @ActionSpec(description="Refund an order")
    @Transition(allowed_in=["verified"], to="refunded")
    @ApprovalRequired(reason="It moves money", pause=True, ttl_seconds=86_400)
    def refund(self, order: str) -> str:
        print("refunding order", order)
        return "refunded"


async def main(model_url, store, command, lines=None):
    llm = LLMSpec(provider=Provider.OPENAI_COMPATIBLE, endpoint=model_url, model="local")
    memory = MemorySpec(path=store)
    async with Agent(name="support", llm=llm, roles=[Refunds()], memory=memory) as agent:
        if command == "chat":
            await ConsoleChannel(agent, sender=Caller("ann"), thread="ticket-1", lines=lines).run()
        else:
            for request in await agent.approvals.apending():
                await agent.approvals.aapprove(request.id, by="sam", why="The kettle leaks")
                print("approved", request.action, request.arguments, "for", request.caller)


if sys.argv[3:] in (["chat"], ["approve"]):
    asyncio.run(main(*sys.argv[1:]))
else:
    with ModelServer(call("verify", pin="1234"), call("refund", order="7"), "Done.") as model:
        asyncio.run(main(model.url, "desk.db", "chat", io.StringIO("Refund 7. My PIN is 1234.")))
        # > (`refund` waits for a person's approval: It moves money)
        asyncio.run(main(model.url, "desk.db", "approve"))
        # > approved refund {'order': '7'} for ann
        asyncio.run(main(model.url, "desk.db", "chat", io.StringIO()))
        # > refunding order 7
        # > Done.
