"""The one dispatcher: every function that a model may call, by name."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from annotated_agents.core.calling import resolved, within
from annotated_agents.core.errors import AccessDeniedError, ArgumentError, BindingError
from annotated_agents.core.values import as_text
from annotated_agents.models.messages import Message, ToolCall, ToolSpec

ToolCallFilter = Callable[[ToolCall], Any]
"""Returns True to let a call through. Text blocks it, and tells the model why."""

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True, slots=True)
class Function:
    """Something that a model can call."""

    spec: ToolSpec
    origin: str
    """Where it was declared."""
    run: Callable[[Mapping[str, Any]], Any]
    """Validates the model's arguments and does the work, or refuses if it is not offered."""
    is_offered: Callable[[], bool] = lambda: True
    validate: Callable[[Mapping[str, Any]], Mapping[str, Any]] = dict
    parameter_names: tuple[str, ...] = ()
    """The keys of what `validate` returns."""
    timeout_ms: int | None = None
    """0 defers to the policy. None is for an action, which has limits of its own."""
    requires_confirmation: bool = False
    keywords: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Execution:
    """A tool call, and what came of it."""

    call: ToolCall
    message: Message
    """What the model is told."""
    result: Any = None
    error: Exception | None = None


@dataclass(frozen=True, slots=True)
class Policy:
    """What an agent asks of every call from its model."""

    filter: ToolCallFilter | None = None
    confirm: Callable[[ToolCall], Any] | None = None
    confirm_keywords: Collection[str] = ()
    timeout_ms: int = 0


class Toolbox:
    """Functions by name."""

    def __init__(self, functions: Iterable[Function] = (), policy: Policy | None = None) -> None:
        self._policy = policy or Policy()
        self._functions: dict[str, Function] = {}
        for function in functions:
            name = function.spec.name
            if not _NAME.fullmatch(name):
                problem = "must be 1 to 64 ASCII letters, digits, `_` or `-`"
                raise BindingError(f"{function.origin}: the name `{name}` {problem}")
            if (first := self._functions.setdefault(name, function)) is not function:
                raise BindingError(
                    f"{function.origin}: the name `{name}` is taken by {first.origin}"
                )

    def offered(self) -> tuple[ToolSpec, ...]:
        """Return what the model may call at this moment."""
        return tuple(each.spec for each in self._functions.values() if each.is_offered())

    def execute(self, call: ToolCall) -> Execution:
        """Run a call from the model. An error is returned, so that the model can be told."""
        try:
            result, text = self._dispatch(call)
        except Exception as error:
            text = f"{type(error).__name__}: {error}"
            told = Message("tool", text, tool_call_id=call.id, is_error=True)
            return Execution(call, told, error=error)
        return Execution(call, Message("tool", text, tool_call_id=call.id), result)

    def _dispatch(self, call: ToolCall) -> tuple[Any, str]:
        function, arguments, policy = self._functions.get(call.name), call.arguments, self._policy
        if function is None:
            raise ArgumentError(f"there is no tool `{call.name}`")
        if isinstance(arguments, str):
            raise ArgumentError("the arguments must be a JSON object")
        if policy.filter:
            _demand(policy.filter(call), f"`{call.name}` was blocked")
        sensitive = function.keywords.intersection(map(str.casefold, policy.confirm_keywords))
        if function.requires_confirmation or sensitive:
            _demand(function.is_offered(), f"`{call.name}` is not available")
            if policy.confirm is None:
                raise AccessDeniedError(f"`{call.name}` needs confirmation, and no one can give it")
            checked = replace(call, arguments=function.validate(arguments))
            _demand(policy.confirm(checked), f"`{call.name}` was not confirmed")

        def work() -> tuple[Any, str]:
            result = function.run(arguments)
            return result, as_text(result)

        limit = 0 if function.timeout_ms is None else function.timeout_ms or policy.timeout_ms
        return within(limit, call.name, work)


def _demand(answer: Any, refusal: str) -> None:
    """Only True is consent, so a check that forgets to return blocks the call."""
    if (answer := resolved(answer)) is not True:
        raise AccessDeniedError(f"{refusal}: {answer}" if isinstance(answer, str) else refusal)
