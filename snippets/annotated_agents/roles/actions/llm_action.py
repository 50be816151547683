"""An action that is one call of a model."""

from typing import Any

from annotated_agents.core.values import as_json
from annotated_agents.models.messages import LLM, Message, Request
from annotated_agents.models.shapes import shape_of
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.tools.loop import run_tool_loop


def model_call(
    action: Action, assembly: Assembly, llm: LLM, returns: Any, temperature: float | None
) -> Handler:
    """Return a body that asks the model to do what the action's description says."""
    action.shape = action.shape or shape_of(returns, action.site)

    def perform(call: Call) -> Any:
        task = f"Your task: {action.description or action.name}"
        paragraphs = (assembly.system_prompt(action.site.owner), task, call.grounding.as_prompt())
        system = "\n\n".join(filter(None, paragraphs))
        # As JSON, so that an argument cannot pass itself off as part of the task.
        asked = Message("user", as_json(call.arguments))
        request = Request((asked,), system, temperature=temperature)
        return run_tool_loop(llm, request, shape=action.shape).value

    return perform
