"""The tool-call loop."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from annotated_agents.core.errors import FormatError, LimitError
from annotated_agents.models.messages import LLM, Message, Request
from annotated_agents.models.shapes import Shape
from annotated_agents.tools.toolbox import Execution, Toolbox

MAX_TURNS = 10


class Answer(NamedTuple):
    """How a conversation ended."""

    value: Any
    """The model's text or, if a shape was asked for, the value in it."""
    messages: list[Message]
    """The tool calls, their results and the answer."""


def run_tool_loop(
    llm: LLM,
    request: Request,
    toolbox: Toolbox | None = None,
    *,
    shape: Shape | None = None,
    max_turns: int = MAX_TURNS,
    after_batch: Callable[[list[Execution]], None] | None = None,
) -> Answer:
    """Call the model, and the tools that it asks for, until it answers.

    An answer of the wrong shape is sent back once, with the fault.
    """
    toolbox = toolbox or Toolbox()
    if shape:
        system = "\n\n".join(filter(None, (request.system, shape.instruction)))
        request = replace(request, system=system, answer_schema=shape.schema)
    added: list[Message] = []
    correction: list[Message] = []
    may_correct = True
    for _ in range(max_turns):
        messages = (*request.messages, *added, *correction)
        reply = _complete(llm, replace(request, messages=messages, tools=toolbox.offered()))
        correction = []
        if reply.tool_calls:
            batch = [toolbox.execute(call) for call in reply.tool_calls]
            if after_batch:
                after_batch(batch)
            added += (reply, *(execution.message for execution in batch))
            continue
        try:
            return Answer(shape.parse(reply.content) if shape else reply.content, [*added, reply])
        except FormatError as error:
            if not may_correct:
                raise FormatError(f"the model's answer does not fit: {error}") from None
            may_correct = False
            correction = [reply, Message("user", f"That does not fit: {error}. Answer again.")]
    raise LimitError(f"the model had not answered after {max_turns} turns")


def ask(llm: LLM, question: str, *, system: str = "", shape: Shape | None = None) -> Any:
    """Return the answer to one question, with no tools."""
    return run_tool_loop(llm, Request((Message("user", question),), system), shape=shape).value


def _complete(llm: LLM, request: Request) -> Message:
    """Give `on_text` the whole text, if the client did not stream it."""
    if not (listener := request.on_text):
        return llm.complete(request)
    pieces = []

    def on_text(piece: str) -> None:
        pieces.append(piece)
        listener(piece)

    reply = llm.complete(replace(request, on_text=on_text))
    if reply.content and not pieces:
        listener(reply.content)
    return reply
