"""An action that is one call of a model."""

from typing import Any

from annotated_agents.core.values import as_json
from annotated_agents.models.messages import Message, Model, Request
from annotated_agents.models.shapes import shape_of
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.retrieval.passages import Grounding
from annotated_agents.roles.binding.prompt import SystemPrompt
from annotated_agents.tools.loop import ToolLoop


def model_call(
    action: Action, prompt: SystemPrompt, model: Model, returns: Any, temperature: float | None
) -> Handler:
    """Return a body that asks the model to do what the action's description says."""
    action.shape = action.shape or shape_of(returns, action.site)
    action.is_idempotent = True  # The model gets no tools, so it changes nothing.

    async def perform(call: Call) -> Any:
        task = f"Your task: {action.description or action.name}"
        paragraphs = (prompt.text(action.site.owner), task, Grounding(call.passages).as_prompt())
        system = "\n\n".join(filter(None, paragraphs))
        # As JSON, so that an argument cannot pass itself off as part of the task.
        asked = Message("user", as_json(call.arguments))
        request = Request((asked,), system, temperature=temperature)
        call.progress.arguments = call.arguments
        answer = await ToolLoop(model=model, shape=action.shape).run(request)
        call.progress.has_returned = True
        return answer

    return perform
