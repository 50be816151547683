"""What a model is told of a call."""

from typing import Any

from annotated_agents.core.values import as_text
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call

INTERRUPTED = "This call was interrupted, so it may or may not have taken effect."


def report_of(action: Action, call: Call, result: Any, error: BaseException | None) -> str:
    """Return a call's result as text, or its error with the secrets hidden."""
    if error is None:
        try:
            return str.__str__(as_text(result))
        except Exception as fault:  # An error would make the model repeat a call that succeeded.
            return f"The call succeeded, but its result cannot be shown: {type(fault).__name__}"
    if not isinstance(error, Exception):
        return INTERRUPTED
    text = action.mask.error(error, call.arguments)
    return f"{text}. The call itself did run." if call.outcome(error) == "withheld" else text
