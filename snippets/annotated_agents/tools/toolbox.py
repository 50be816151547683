"""The one dispatcher: every function that a model may call, by name."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pydantic_core

from annotated_agents.core.errors import ArgumentError, BindingError
from annotated_agents.models.messages import Message, ToolCall, ToolSpec


@dataclass(frozen=True, slots=True)
class Function:
    """Something that a model can call."""

    spec: ToolSpec
    origin: str
    """Where it was declared."""
    run: Callable[[Mapping[str, Any]], Any]
    """Validates the model's arguments, and does the work."""
    is_offered: Callable[[], bool] = lambda: True


@dataclass(frozen=True, slots=True)
class Execution:
    """A tool call, and what came of it."""

    call: ToolCall
    result: Any = None
    error: Exception | None = None

    def message(self) -> Message:
        """Return what the model is told."""
        if self.error is not None:
            text = f"{type(self.error).__name__}: {self.error}"
            return Message("tool", text, tool_call_id=self.call.id, is_error=True)
        return Message("tool", as_text(self.result), tool_call_id=self.call.id)


class Toolbox:
    """Functions by name."""

    def __init__(self, functions: Iterable[Function] = ()) -> None:
        self._functions: dict[str, Function] = {}
        for function in functions:
            self.add(function)

    def add(self, function: Function) -> None:
        """Register a function, unless its name is taken."""
        first = self._functions.setdefault(function.spec.name, function)
        if first is not function:
            raise BindingError(
                f"{function.origin}: the name `{function.spec.name}` is taken by {first.origin}"
            )

    def offered(self) -> tuple[ToolSpec, ...]:
        """Return what the model may call at this moment."""
        return tuple(each.spec for each in self._functions.values() if each.is_offered())

    def execute(self, call: ToolCall) -> Execution:
        """Run a call from the model. An error is returned, so that the model can be told."""
        try:
            function = self._functions.get(call.name)
            if function is None or not function.is_offered():
                raise ArgumentError(f"there is no tool `{call.name}`")
            if isinstance(call.arguments, str):
                raise ArgumentError("the arguments must be a JSON object")
            return Execution(call, function.run(call.arguments))
        except Exception as error:
            return Execution(call, error=error)


def as_text(value: Any) -> str:
    """Return text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return pydantic_core.to_json(value, bytes_mode="base64", serialize_unknown=True).decode()
