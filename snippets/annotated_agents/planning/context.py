"""What an action can reach beside its inputs: the blackboard, flags and a model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from annotated_agents.core.annotation import suggestion
from annotated_agents.core.errors import AgentError, ArgumentError
from annotated_agents.core.hints import fits
from annotated_agents.models.messages import LLM, Message, Request
from annotated_agents.models.shapes import shape_of
from annotated_agents.tools.loop import run_tool_loop
from annotated_agents.tools.tool import tools_of
from annotated_agents.tools.toolbox import Function, Toolbox

_log = logging.getLogger("annotated_agents")
_Value = TypeVar("_Value")


class ToolGroupError(AgentError):
    """A tool that a prompt requires is not in its group."""


@dataclass(frozen=True)
class PromptRunner:
    """Asks the model. Each `with_` method returns a new runner."""

    _llm: LLM | None
    _groups: Mapping[str, Sequence[Function]]
    _system: str
    _tools: tuple[Function, ...] = ()
    _from_groups: tuple[Function, ...] = ()

    def with_tools(self, *tools: object) -> "PromptRunner":
        """Offer tools."""
        return replace(self, _tools=(*self._tools, *tools_of(tools)))

    def with_tool_group(self, role: str, *, required: Sequence[str] = ()) -> "PromptRunner":
        """Offer one of the run's `tool_groups`. A missing one is logged, unless it is required."""
        group = self._groups.get(role, ())
        if lacking := sorted(set(required) - {each.spec.name for each in group}):
            raise ToolGroupError(f"the tool group `{role}` lacks {', '.join(lacking)}")
        if not group:
            _log.warning("there is no tool group `%s`%s", role, suggestion(role, self._groups))
        return replace(self, _from_groups=(*self._from_groups, *group))

    def generate(self, prompt: str) -> str:
        """Return the model's answer."""
        return self.create(prompt, str)

    def create(self, prompt: str, kind: type[_Value]) -> _Value:
        """Return the model's answer, as a value of a type."""
        if self._llm is None:
            raise AgentError("an action asks for a model; pass `llm` to `run`")
        by_name: dict[str, Function] = {}
        for tool in (*self._tools, *self._from_groups):
            by_name.setdefault(tool.spec.name, tool)
        toolbox = Toolbox(by_name[name] for name in sorted(by_name))
        request = Request((Message("user", prompt),), self._system)
        value: _Value = run_tool_loop(
            self._llm, request, toolbox, shape=shape_of(kind, "create")
        ).value
        return value


@dataclass
class Context:
    """One run. An action or a condition gets it by having a parameter of this type."""

    ai: PromptRunner
    _flags: dict[str, bool]
    values: list[Any] = field(default_factory=list)
    """The blackboard: the inputs and then each result. It only grows."""

    def last(self, kind: type[_Value]) -> _Value | None:
        """Return the newest value of a type, or of a subtype."""
        return next((each for each in reversed(self.values) if fits(each, kind)), None)

    def add(self, value: object) -> None:
        """Put a value on the blackboard."""
        if value is not None:
            self.values.append(value)

    def set_condition(self, name: str, value: bool = True) -> None:
        """Set a condition that has no `@Condition` method."""
        if name not in self._flags:
            raise ArgumentError(
                f"`{name}` is not a condition to set{suggestion(name, self._flags)}"
            )
        self._flags[name] = bool(value)

    def is_set(self, name: str) -> bool:
        """Whether such a condition is true."""
        return self._flags.get(name, False)
