"""The dispatcher, which holds everything that a model may call, by name."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from annotated_agents.core.errors import ArgumentError, BindingError
from annotated_agents.core.execution import invoke
from annotated_agents.core.values import as_text
from annotated_agents.models.messages import Attachment, Message, ToolCall, ToolSpec
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Caller, Handler, Progress
from annotated_agents.tools.names import is_valid_name, portable_schema, valid_name
from annotated_agents.tools.policy import Policy

ANONYMOUS = Caller("")
"""The caller in planning runs and workflows, which do not tell callers apart."""

INTERRUPTED = "This call was interrupted, so it may or may not have taken effect."


class RichText(str):
    """The text of an MCP tool's result, with the other content that came with it."""

    structured: Any = None
    """The result's structured content, or None if it has none."""
    attachments: tuple[Attachment, ...] = ()
    """The result's images, sounds and binary resources."""

    def __repr__(self) -> str:
        extras = f"structured={self.structured!r}, attachments={self.attachments!r}"
        return f"RichText({super().__repr__()}, {extras})"


@dataclass(frozen=True, slots=True)
class Execution:
    """A call that the model made, and what came of it."""

    call: ToolCall
    """The name and the arguments, as the model sent them."""
    message: Message
    """What the model was told."""
    result: Any = None
    """What the function returned."""
    error: BaseException | None = None
    """What the function or a guard raised, or None if the call succeeded."""
    progress: Progress = field(default_factory=Progress, compare=False, repr=False)

    @property
    def has_begun(self) -> bool:
        """Whether the function was entered. It is not when a guard refuses the call."""
        return self.progress.arguments is not None


@dataclass(frozen=True, slots=True)
class _Entry:
    spec: ToolSpec
    """What the model is told."""
    name: str
    """The real name, which for a server's tool may differ from the one that the model is told."""
    parameter_names: Mapping[str, str]
    """The real name of each parameter that the model is told of under another."""
    action: Action
    run: Handler

    def call(self, asked: ToolCall, caller: Caller, conversation: str) -> Call:
        sent = asked.arguments
        if not isinstance(sent, str):
            sent = {self.parameter_names.get(name, name): each for name, each in sent.items()}
        arguments = {} if isinstance(sent, str) else sent
        if self.action.server:
            arguments = {"tool": self.name, "arguments": arguments}
        real = ToolCall(self.name, sent, asked.id)
        return Call(self.action.name, arguments, caller, real, conversation)


class Toolbox:
    """Actions and tools, by the names that the model calls them.

    Args:
        actions: What the model may call. A repeated name raises `BindingError`.
        policy: What is required of each call.
        served: The tools of each action that stands for a server.
    """

    def __init__(
        self,
        actions: Iterable[Action] = (),
        policy: Policy | None = None,
        served: Mapping[Action, Sequence[ToolSpec]] | None = None,
    ) -> None:
        self._entries: dict[str, _Entry] = {}
        for action, spec, name in _named(list(actions), served or {}):
            if not is_valid_name(name):
                problem = "must be 1 to 64 ASCII letters, digits, `_` or `-`"
                raise BindingError(f"{action.site}: the name `{name}` {problem}")
            if first := self._entries.get(name):
                problem = f"is taken by {first.action.site}"
                raise BindingError(f"{action.site}: the name `{name}` {problem}")
            schema, parameter_names = portable_schema(spec.parameters)
            offered = replace(spec, name=name, parameters=schema)
            run = action.pipeline((policy or Policy()).stages(action))
            self._entries[name] = _Entry(offered, spec.name, parameter_names, action, run)

    def offered(self, caller: Caller = ANONYMOUS) -> tuple[ToolSpec, ...]:
        """Return what the model may call on a caller's behalf at this moment."""

        def is_open(entry: _Entry) -> bool:
            gates, asked = entry.action.gates, ToolCall(entry.name, {})
            return all(gate(entry.call(asked, caller, "")) for gate in gates)

        return tuple(entry.spec for entry in self._entries.values() if is_open(entry))

    async def execute(
        self, asked: ToolCall, caller: Caller = ANONYMOUS, conversation: str = ""
    ) -> Execution:
        """Run a call from the model. Any error, even a cancellation, is returned to be recorded."""
        progress = Progress()
        try:
            if (entry := self._entries.get(asked.name)) is None:
                raise ArgumentError(f"there is no tool `{asked.name}`")
            call = entry.call(asked, caller, conversation)
            progress = call.progress
            result = await entry.run(call)
            if isinstance(result, Iterator):  # A fallback has returned it.
                result = await invoke(list, result)
        except BaseException as error:
            text = (
                f"{type(error).__name__}: {error}" if isinstance(error, Exception) else INTERRUPTED
            )
            told = Message("tool", text, tool_call_id=asked.id, is_error=True)
            return Execution(asked, told, error=error, progress=progress)
        attachments = result.attachments if isinstance(result, RichText) else ()
        told = Message("tool", _text_of(result), tool_call_id=asked.id, attachments=attachments)
        return Execution(asked, told, result, progress=progress)


def _named(
    actions: Sequence[Action], served: Mapping[Action, Sequence[ToolSpec]]
) -> Iterator[tuple[Action, ToolSpec, str]]:
    """Yield each function with its name. A server's tool is renamed where it has to be."""
    counts = Counter(spec.name for specs in served.values() for spec in specs)
    taken = {*counts, *(action.name for action in actions if not action.server)}
    for action in actions:
        if not action.server:
            yield (
                action,
                ToolSpec(action.name, action.description, action.parameters.schema),
                action.name,
            )
        for spec in served.get(action, ()):
            name = spec.name if counts[spec.name] == 1 else f"{action.name}_{spec.name}"
            if name != spec.name or not is_valid_name(name):
                taken.add(name := valid_name(name, taken))
            yield action, spec, name


def _text_of(result: Any) -> str:
    try:
        return str.__str__(as_text(result))
    except Exception as error:  # An error here would make the model repeat a call that succeeded.
        return f"The call succeeded, but its result cannot be shown: {type(error).__name__}"
