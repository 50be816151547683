"""What an action can reach beside its inputs: the blackboard, flags and a model."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from annotated_agents.core.annotation import function_of, suggestion
from annotated_agents.core.errors import AgentError, ArgumentError, BindingError
from annotated_agents.core.execution import run_async, run_sync
from annotated_agents.models.messages import Listener, Message, Model, Request
from annotated_agents.models.shapes import shape_of
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.direct_calls import wrappers_of
from annotated_agents.pipeline.origin import origins
from annotated_agents.planning.blackboard import Blackboard
from annotated_agents.planning.tool_groups import CORE_GROUPS
from annotated_agents.tools.loop import MAX_TURNS, ToolLoop
from annotated_agents.tools.tool import tools_of
from annotated_agents.tools.toolbox import Toolbox

_Value = TypeVar("_Value")


class ToolGroupError(AgentError):
    """A tool group is unknown, can offer nothing, or lacks a tool that a prompt requires."""


@dataclass(frozen=True)
class PromptSettings:
    """What a run was given for its prompts."""

    model_for: Callable[[str], Model | None] = lambda _step: None
    system: str = ""
    groups: Mapping[str, Sequence[object]] = field(default_factory=dict)
    max_turns: int = MAX_TURNS
    listener: Listener | None = None
    _bound: dict[Any, tuple[object, list[Action]]] = field(default_factory=dict)

    def tools(self, sources: Sequence[object]) -> list[Action]:
        """Return some tools, each bound once for the run, so that its limits span the prompts."""
        found = []
        for source in sources:
            key = (id(getattr(source, "__self__", source)), id(function_of(source)))
            if key not in self._bound:
                self._bound[key] = source, tools_of([source])
                for tool in self._bound[key][1]:
                    origins.get().guarded.update(wrappers_of(tool))
            found += self._bound[key][1]
        return found


class PromptRunner:
    """Asks the run's model, as `Context.ai`. Each `with_` method returns a new runner."""

    def __init__(self, settings: PromptSettings, step: str = "") -> None:
        self._settings, self._step = settings, step
        self._tools: tuple[Action, ...] = ()
        self._from_groups: tuple[Action, ...] = ()

    def with_tools(self, *tools: object) -> "PromptRunner":
        """Return a runner that also offers these tools to the model."""
        runner = copy.copy(self)
        runner._tools += tuple(self._settings.tools(tools))
        return runner

    def with_tool_group(self, role: str, *, required: Sequence[str] = ()) -> "PromptRunner":
        """Return a runner that also offers one of the run's `tool_groups`, or a core group.

        Args:
            role: The name of the group. An unknown one raises `ToolGroupError`.
            required: The names of tools that the group must have, or `ToolGroupError` is raised.
        """
        groups = {**CORE_GROUPS, **self._settings.groups}
        if role not in groups:
            raise ToolGroupError(f"there is no tool group `{role}`{suggestion(role, groups)}")
        try:
            group = self._settings.tools(groups[role])
        except BindingError as error:
            raise ToolGroupError(f"the tool group `{role}` cannot be used: {error}") from None
        if not group:
            raise ToolGroupError(f"the tool group `{role}` is empty")
        if lacking := sorted(set(required) - {each.name for each in group if not each.lacks()}):
            raise ToolGroupError(f"the tool group `{role}` lacks {', '.join(lacking)}")
        runner = copy.copy(self)
        runner._from_groups += tuple(group)
        return runner

    def generate(self, prompt: str) -> str:
        """Return the model's answer as text."""
        return self.create(prompt, str)

    def create(self, prompt: str, kind: type[_Value]) -> _Value:
        """Return the model's answer as a value of the given type."""
        return run_sync(self._create(prompt, kind))

    async def agenerate(self, prompt: str) -> str:
        """Do what `generate` does, without blocking the event loop."""
        return await self.acreate(prompt, str)

    async def acreate(self, prompt: str, kind: type[_Value]) -> _Value:
        """Do what `create` does, without blocking the event loop."""
        return await run_async(self._create(prompt, kind))

    async def _create(self, prompt: str, kind: type[_Value]) -> _Value:
        settings = self._settings
        if (model := settings.model_for(self._step)) is None:
            raise AgentError("an action asks for a model; pass `llm` to `run`")
        by_name: dict[str, Action] = {}
        for tool in (*self._tools, *self._from_groups):
            by_name.setdefault(tool.name, tool)
        loop = ToolLoop(
            model=model,
            toolbox=Toolbox(by_name[name] for name in sorted(by_name)),
            shape=shape_of(kind, "create"),
            max_turns=settings.max_turns,
            listener=settings.listener,
        )
        value: _Value = await loop.run(Request((Message("user", prompt),), settings.system))
        return value


class Context:
    """The state of one run. An action or a condition gets it through a parameter of this type."""

    def __init__(self, ai: PromptRunner, flags: dict[str, bool], blackboard: Blackboard) -> None:
        self.ai = ai
        """Asks the model."""
        self.values = blackboard.values
        """The blackboard, which holds the inputs and then each result. It only grows."""
        self._flags, self._blackboard = flags, blackboard

    def last(self, kind: type[_Value]) -> _Value | None:
        """Return the newest value of a type or of a subtype, or None if there is none."""
        value: _Value | None = self._blackboard.newest([kind])
        return value

    def add(self, value: object) -> None:
        """Put a value on the blackboard."""
        self._blackboard.add(value)

    def set_condition(self, name: str, value: bool = True) -> None:
        """Set a condition that has no `@Condition` method.

        Args:
            name: The condition, which must be in the `post` of some action.
            value: Whether the condition is now true.
        """
        if name not in self._flags:
            raise ArgumentError(
                f"`{name}` is not a condition to set{suggestion(name, self._flags)}"
            )
        self._flags[name] = bool(value)

    def is_set(self, name: str) -> bool:
        """Return whether a condition has been set to true with `set_condition`."""
        return self._flags.get(name, False)
