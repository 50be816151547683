"""An action, or a whole agent, as a plain function that a workflow can take for a step."""

import functools
import inspect
import keyword
import operator
from collections.abc import Callable, Sequence
from typing import Any

from annotated_agents.core.errors import BindingError
from annotated_agents.core.hints import alternatives
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.origin import origins
from annotated_agents.pipeline.parameters import is_required


def action_step(
    action: Action, execute: Callable[[str, dict[str, Any]], Any]
) -> Callable[..., Any]:
    """Return a function with an action's parameters. The action itself validates the values."""

    def step(**arguments: Any) -> Any:
        given = {name: each for name, each in arguments.items() if each is not None}
        return execute(action.name, dict(action.parameters.by_alias(given)))

    parameters = [
        inspect.Parameter(
            name,
            each.KEYWORD_ONLY,
            annotation=_without_markers(each.annotation),
            default=each.empty
            if is_required(each) and name not in action.parameters.unlisted
            else None,
        )
        for name, each in action.signature.parameters.items()
    ]
    return _declared(step, action.name, action.description, parameters)


def chat_step(
    name: str, description: str, key: str, chat: Callable[..., str]
) -> Callable[..., Any]:
    """Return a function that asks an agent a question, in a conversation of the run's own."""
    if not key.isidentifier() or keyword.iskeyword(key):
        raise BindingError(f"{name}: `input_key` must be a Python name, not `{key}`")

    def step(**arguments: Any) -> str:
        origin = origins.get(None)
        return str(chat(arguments[key], conversation=(origin and origin.conversation) or ""))

    question = inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, annotation=str)
    return _declared(step, name, description, [question])


def _without_markers(hint: Any) -> Any:
    """Return a type without what `Annotated` adds, which is for the action and not the step."""
    return functools.reduce(operator.or_, alternatives(hint))


def _declared(
    step: Any, name: str, description: str, parameters: Sequence[inspect.Parameter]
) -> Callable[..., Any]:
    step.__name__ = step.__qualname__ = name
    step.__doc__ = description
    step.__signature__ = inspect.Signature(list(parameters))
    step.__annotations__ = {each.name: each.annotation for each in parameters}
    function: Callable[..., Any] = step
    return function
