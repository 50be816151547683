"""The tool-call loop."""

from collections.abc import Callable
from dataclasses import replace

from annotated_agents.core.errors import TurnLimitError
from annotated_agents.models.messages import LLM, Message, Request
from annotated_agents.tools.toolbox import Execution, Toolbox

MAX_TURNS = 10


def converse(
    llm: LLM,
    request: Request,
    toolbox: Toolbox,
    *,
    max_turns: int = MAX_TURNS,
    after_batch: Callable[[list[Execution]], None] | None = None,
) -> list[Message]:
    """Call the model, and the tools that it asks for, until it answers. Return the new messages."""
    added: list[Message] = []
    for _ in range(max_turns):
        messages = (*request.messages, *added)
        added.append(
            reply := llm.complete(replace(request, messages=messages, tools=toolbox.offered()))
        )
        if not reply.tool_calls:
            return added
        batch = [toolbox.execute(call) for call in reply.tool_calls]
        if after_batch:
            after_batch(batch)
        added += (execution.message() for execution in batch)
    raise TurnLimitError(f"the model was still calling tools after {max_turns} turns")
