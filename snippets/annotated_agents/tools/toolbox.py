"""The dispatcher, which holds everything that a model may call, by name."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from annotated_agents.core.errors import AgentError, ArgumentError, BindingError
from annotated_agents.core.execution import invoke
from annotated_agents.models.messages import Attachment, Message, ToolCall, ToolSpec
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler, Progress
from annotated_agents.pipeline.journal import journaled
from annotated_agents.pipeline.mask import Mask
from annotated_agents.pipeline.origin import origins
from annotated_agents.pipeline.reports import report_of
from annotated_agents.store.codec import Storable
from annotated_agents.tools.names import is_valid_name, portable_schema, valid_name
from annotated_agents.tools.policy import Policy


class RichText(str, Storable):
    """The text of an MCP tool's result, with the other content that came with it."""

    stored_as = str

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
    mask: Mask = field(default_factory=Mask, compare=False, repr=False)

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

    def call(self, asked: ToolCall) -> Call:
        sent = asked.arguments
        if not isinstance(sent, str):
            sent = {self.parameter_names.get(name, name): each for name, each in sent.items()}
        arguments = {} if isinstance(sent, str) else sent
        if self.action.server:
            arguments = {"tool": self.name, "arguments": arguments}
        real = ToolCall(self.name, sent, asked.id)
        return Call(self.action.name, arguments, origins.get(), real)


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
        self._policy = policy or Policy()
        for action, spec, name in _named(list(actions), served or {}):
            if not is_valid_name(name):
                problem = "must be 1 to 64 ASCII letters, digits, `_` or `-`"
                raise BindingError(f"{action.site}: the name `{name}` {problem}")
            if first := self._entries.get(name):
                problem = f"is taken by {first.action.site}"
                raise BindingError(f"{action.site}: the name `{name}` {problem}")
            schema, parameter_names = portable_schema(spec.parameters)
            offered = replace(spec, name=name, parameters=schema)
            run = action.pipeline(self._policy.stages(action))
            self._entries[name] = _Entry(offered, spec.name, parameter_names, action, run)

    def offered(self) -> tuple[ToolSpec, ...]:
        """Return what the model may call on the caller's behalf at this moment."""

        def is_open(entry: _Entry) -> bool:
            gates, asked = entry.action.gates, ToolCall(entry.name, {})
            return not entry.action.lacks() and all(gate(entry.call(asked)) for gate in gates)

        return tuple(entry.spec for entry in self._entries.values() if is_open(entry))

    def mask_of(self, name: str) -> Mask:
        """Return the masking for what the model calls by a name."""
        return self._entries[name].action.mask if name in self._entries else Mask()

    async def execute(self, asked: ToolCall, resumed: str = "") -> Execution:
        """Run a call from the model. Any error, even a cancellation, is returned to be recorded.

        Args:
            asked: The model's call.
            resumed: The id of the request for approval that the call has been waiting for.
        """
        if (entry := self._entries.get(asked.name)) is None:
            error = ArgumentError(f"there is no tool `{asked.name}`")
            return refused(asked, error)
        call = replace(entry.call(asked), resumed=resumed)
        return await _executed(asked, entry.action, entry.run, call)

    async def carry_out(self, asked: ToolCall, action: Action, call: Call) -> Execution:
        """Run a stored call as the model's, even if the model is not offered its action."""
        sent = action.parameters.by_alias(call.arguments) if call.is_validated else call.arguments
        name, sent = (sent["tool"], sent["arguments"]) if action.server else (action.name, sent)
        call = replace(call, tool_call=ToolCall(name, sent, asked.id))
        return await _executed(asked, action, action.pipeline(self._policy.stages(action)), call)


def refused(asked: ToolCall, error: AgentError) -> Execution:
    """Return the execution of a call that the runtime itself has turned away."""
    told = Message("tool", f"{type(error).__name__}: {error}", tool_call_id=asked.id, is_error=True)
    return Execution(asked, told, error=error)


async def _executed(asked: ToolCall, action: Action, run: Handler, call: Call) -> Execution:
    try:
        result = await journaled(run, call) if action.is_journaled else await run(call)
        if isinstance(result, Iterator):  # A fallback has returned it.
            result = await invoke(list, result)
    except BaseException as error:
        text = report_of(action, call, None, error)
        told = Message("tool", text, tool_call_id=asked.id, is_error=True)
        return Execution(asked, told, error=error, progress=call.progress, mask=action.mask)
    text = report_of(action, call, result, None)
    attachments = result.attachments if isinstance(result, RichText) else ()
    told = Message("tool", text, tool_call_id=asked.id, attachments=attachments)
    return Execution(asked, told, result, progress=call.progress, mask=action.mask)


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
