"""An action or a tool while it is being bound, and the pipeline that it becomes."""

import inspect
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import pydantic

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import ArgumentError
from annotated_agents.core.execution import invoke, is_async, run_sync
from annotated_agents.models.messages import ToolSpec
from annotated_agents.models.shapes import Shape, describe_errors
from annotated_agents.pipeline.admission import Admission
from annotated_agents.pipeline.call import Call, Handler, Wrapper
from annotated_agents.pipeline.generators import GENERATORS, LateWork
from annotated_agents.pipeline.iterators import listed, unlisted
from annotated_agents.pipeline.mask import Mask
from annotated_agents.pipeline.order import Stage
from annotated_agents.pipeline.parameters import Parameters


class ToolServer(Protocol):
    """A server whose tools the model is offered in place of an action."""

    async def list_tools(self) -> Sequence[ToolSpec]:
        """Return the server's tools, connecting to it if need be."""


@dataclass(frozen=True)
class ToolSettings:
    """What a `@Tool` asks of the dispatcher."""

    timeout_ms: int
    requires_confirmation: bool
    keywords: frozenset[str]


@dataclass(eq=False)
class Action:
    """An action of a role, or a tool. Annotations add their stages to it."""

    name: str
    site: Site
    """Its `owner` is the role, the object that has the tool, or the tool's function."""
    method: Callable[..., Any]
    signature: inspect.Signature
    """The method's signature, without the parameters that the runtime supplies."""
    parameters: Parameters
    description: str
    tool: ToolSettings | None = None
    """Set for a tool, and None for an action of a role."""
    is_blocking: bool = False
    """The body occupies a thread, and so cannot be stopped once it has begun."""
    supplied: Mapping[str, Any] = field(default_factory=dict)
    """The type of each parameter whose value the runtime supplies."""
    delegate: Callable[[Mapping[str, Any]], Any] | None = None
    """Calls the method somewhere else, such as in a sandbox, and blocks until it has ended."""
    is_guarded: bool = False
    """A direct call of its method, during a call or a run, must go through the stages."""
    is_journaled: bool = True
    """A run that is resumed does not call it again. A workflow's agents see to that themselves."""
    is_hidden: bool = False
    """The model is never told of it."""
    is_idempotent: bool = False
    """It is safe to repeat an attempt whose outcome is unknown."""
    replays_latest: bool = False
    """A repeat of its latest call gets that call's result."""
    lists_iterators: bool = False
    """A stage reads the arguments or the result, so an iterator among them is first made a list."""
    server: ToolServer | None = None
    shape: Shape | None = None
    """The shape to ask for, if a model performs the action."""
    mask: Mask = field(init=False)
    lacks: Callable[[], str] = str
    """Returns what a built-in tool needs and does not have. It is not offered meanwhile."""
    gates: list[Callable[[Call], bool]] = field(default_factory=list)
    """It is offered to the model only while all of these hold. A stage does the refusing."""
    input_checks: list[Callable[[Mapping[str, Any]], dict[str, Any]]] = field(default_factory=list)
    """The input guardrails, for arguments that a model extracts after their stage."""
    overruns: dict[Hashable, Future[Any]] = field(default_factory=dict)
    """The model's calls that timed out and are still running."""
    body: Handler = field(init=False)
    """What is inside all the stages. Unless an annotation replaces it, it calls the method."""
    _stages: list[tuple[Stage, Wrapper]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.mask = Mask(self.signature, self.parameters.aliases)
        self.body = self._call_with_caller if self.supplied else self._call
        self._is_async = is_async(self.method)
        self.is_blocking = not self._is_async
        self.wrap(Stage.ARGUMENTS, self._validate)

    @cached_property
    def run(self) -> Handler:
        """The pipeline for calls from code. Read it only once every annotation is bound."""
        return self.pipeline()

    async def call_method(self, call: Call, arguments: Mapping[str, Any]) -> Any:
        """Call the user's method, and note in the call's progress that it has begun."""
        is_listed = self.lists_iterators or call.tool_call
        if is_listed:
            arguments = {name: unlisted(each) for name, each in arguments.items()}

        def begin() -> Any:
            call.progress.arguments = call.arguments
            return self.delegate(arguments) if self.delegate else self.method(**arguments)

        async def begin_async() -> Any:
            return await begin()

        admission = Admission(self) if self.is_guarded else None
        try:
            result = await invoke(begin_async if self._is_async and not self.delegate else begin)
            # A generator does its work as it is read, which must happen inside the stages.
            result = await listed(result) if is_listed else result
        finally:
            if admission:
                admission.close()
        call.progress.has_returned = True
        if isinstance(result, GENERATORS):
            return LateWork(self, call.origin, admission).around(result)
        return result

    def wrap(self, stage: Stage, wrapper: Callable[[Call, Any], Any]) -> None:
        """Add behaviour at a stage. Within one stage, the first to be added is outermost.

        The wrapper gets the call and `proceed`, the rest of the pipeline. An `async def` wrapper
        awaits `proceed(call)`. A plain one calls it, and holds a thread until it returns.
        """
        self._stages.append((stage, wrapper if is_async(wrapper) else _on_a_thread(wrapper)))

    def pipeline(self, extra: Iterable[tuple[Stage, Wrapper]] = ()) -> Handler:
        """Return the body inside its own stages and some extra ones."""
        return compose([*self._stages, *extra], self.body)

    def has_stage(self, stage: Stage) -> bool:
        """Return whether something has been added at a stage."""
        return any(each is stage for each, _ in self._stages)

    def announce_effects(self) -> None:
        """Run each call's `before_effect` just before its function first begins."""
        if (Stage.EFFECT, _announce) not in self._stages:
            self.wrap(Stage.EFFECT, _announce)

    def _call(self, call: Call) -> Awaitable[Any]:
        return self.call_method(call, call.arguments)

    def _call_with_caller(self, call: Call) -> Awaitable[Any]:
        callers = dict.fromkeys(self.supplied, call.caller)
        return self.call_method(call, {**call.arguments, **callers})

    async def _validate(self, call: Call, proceed: Handler) -> Any:
        call.progress.given = given = call.arguments
        arguments = given if call.is_validated else self.parameters.validate(given)
        if not (self.lists_iterators or call.tool_call):
            return await proceed(call.with_arguments(arguments))
        try:
            arguments = {name: await listed(each) for name, each in arguments.items()}
        except pydantic.ValidationError as error:  # An iterator's items are validated as they come.
            raise ArgumentError(f"bad arguments: {describe_errors(error)}") from None
        result = await proceed(call.with_arguments(arguments))
        return result if call.tool_call else unlisted(result)


async def _announce(call: Call, proceed: Handler) -> Any:
    progress = call.progress
    while progress.before_effect:
        await progress.before_effect[-1]()
        progress.before_effect = progress.before_effect[:-1]
    return await proceed(call)


def compose(stages: Iterable[tuple[Stage, Wrapper]], body: Handler) -> Handler:
    """Return a body inside some stages, which are put in the order of `Stage`."""
    for _, wrapper in sorted(stages, key=lambda entry: entry[0])[::-1]:
        body = _around(wrapper, body)
    return body


def _around(wrapper: Wrapper, proceed: Handler) -> Handler:
    def handle(call: Call) -> Awaitable[Any]:
        return wrapper(call, proceed)

    return handle


def _on_a_thread(wrapper: Callable[[Call, Callable[[Call], Any]], Any]) -> Wrapper:
    async def stage(call: Call, proceed: Handler) -> Any:
        async def rest(call: Call) -> Any:
            return await proceed(call)

        return await invoke(wrapper, call, lambda call: run_sync(rest(call)))

    return stage
