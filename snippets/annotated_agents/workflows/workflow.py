"""What every workflow does around its own order of agents."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypedDict

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import BindingError
from annotated_agents.core.execution import (
    check_cancelled,
    invoke,
    run_async,
    run_sync,
    settle,
    shielded,
)
from annotated_agents.guards.approvals import Approvals
from annotated_agents.models.adapter import open_model
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.models.messages import LLM, Model, ToolCall
from annotated_agents.pipeline.origin import Caller, Host, acting_from, new_origin, origins
from annotated_agents.workflows.bound_agent import BoundAgent
from annotated_agents.workflows.compensation import ToolSet
from annotated_agents.workflows.recovery import Handler
from annotated_agents.workflows.run import Invocation, Node, Reader, Run, raise_first, ready
from annotated_agents.workflows.scope import Key, Scope, TypedKey, is_typed, read, ready_for


class Options(TypedDict, total=False):
    """The keywords of every workflow. From `llm` on, they also apply to the workflows inside it."""

    name: str
    """The name by which a supervisor calls the workflow."""
    description: str
    """Tells a supervisor what the workflow is for."""
    output_key: str
    """The key of the scope that holds the workflow's result."""
    typed_output_key: type[TypedKey[Any]]
    """A typed key that holds the result, in place of `output_key`."""
    output: Callable[[Scope], Any]
    """A function that computes the result from the scope."""
    llm: LLM | LLMSpec
    """The model for `@Prompt` agents and supervisors."""
    tools: Sequence[object]
    """The tools that the agents can call."""
    on_error: Handler
    """Is given a `Failure` when an agent fails, and returns a `Recovery` or None."""
    compensate_on_error: bool
    """Undoes the tool calls of every agent if a tool or the run fails."""
    confirm: Callable[[ToolCall], Any]
    """Is given each tool call that needs confirmation, and returns True to allow it."""
    max_turns: int
    """The most model calls for one prompt; by default 10."""
    on_text: Callable[[str], Any]
    """A function, plain or async, that is given the model's text as it arrives."""


@dataclass(frozen=True)
class Result:
    """How a workflow's run ended."""

    output: Any
    """What `output` returned, or else the value under the output key, or else None."""
    scope: Scope
    """All the values that the run was given or wrote."""
    invocations: list[Invocation]
    """The agents that ran to their end, in that order."""


class Workflow:
    """Agents that run in some order. A workflow can itself be an agent of another workflow.

    Create one with `sequence`, `parallel`, `loop`, `conditional` or `supervisor`.
    """

    def __init__(
        self,
        kind: str,
        agents: Iterable[Any],
        perform: Callable[[Sequence[Node], Run], Awaitable[Any]],
        options: Options,
        *,
        needs_model: bool = False,
    ) -> None:
        self.name = options.get("name") or kind
        self.description = options.get("description", "")
        for key in options.keys() - Options.__annotations__.keys():
            raise TypeError(f"{kind}() got an unexpected keyword argument {key!r}")
        typed = options.get("typed_output_key")
        if typed and (options.get("output_key") or not is_typed(typed)):
            problem = (
                "must be a subclass of TypedKey, and cannot be given together with `output_key`"
            )
            raise BindingError(f"{self.name}: `typed_output_key` {problem}")
        self._children: list[Node] = [
            each if isinstance(each, Workflow) else BoundAgent(each) for each in agents
        ]
        if not self._children:
            raise BindingError(f"{self.name}: needs at least one agent")
        self._key: Key = typed or options.get("output_key", "")
        self._tools = ToolSet.of(options.get("tools", ()))
        self._perform = perform
        self._options = options
        self._needs_model = needs_model
        self._host = Host(self.name)

    def run(self, values: Mapping[Key, Any] | None = None, /, **named: Any) -> Result:
        """Run the workflow with a new scope.

        Args:
            values: The scope's first values, as a mapping. A typed key can be given only here.
            **named: More values, by name. A `Caller` under `caller` is the one that guards see.
        """
        return run_sync(self._run(values, named))

    async def arun(self, values: Mapping[Key, Any] | None = None, /, **named: Any) -> Result:
        """Do what `run` does, without blocking the event loop."""
        return await run_async(self._run(values, named))

    @property
    def approvals(self) -> Approvals:
        """The tool calls of this workflow's runs that wait for a person's decision."""
        return Approvals(self._host.store)

    async def invoke(self, run: Run) -> Reader:
        """Run as a part of another workflow."""
        inside, outer = self._inside(run), origins.get()
        confirm = self._options.get("confirm") or outer.confirm
        with acting_from(replace(outer, guarded=inside.tools.guarded, confirm=confirm)):
            answer = await self._perform(self._children, inside)
        compute = self._options.get("output")
        # A typed key describes the computed result, which a supervisor's own need not fit.
        if answer is not None and self._key and not (compute and is_typed(self._key)):
            run.scope[self._key] = answer
        if compute:
            await ready_for(run.scope, compute)
            answer = await invoke(compute, run.scope)
            if self._key:
                run.scope[self._key] = answer
        return partial(read, run.scope, self._key) if self._key else ready(answer)

    def inputs(self) -> Iterator[inspect.Parameter]:
        """Yield the arguments that its agents read from the scope by name."""
        return (each for child in self._children for each in child.inputs())

    def names(self) -> Iterator[str]:
        """Yield the names of its agents."""
        return (each for child in self._children for each in child.names())

    def check(self, run: Run, names: list[str]) -> None:
        """Raise for what only the enclosing workflows can show."""
        run = self._inside(run)
        if self._needs_model and run.llm is None:
            raise BindingError(
                f"{self.name}: needs a model; give it, or a workflow around it, `llm`"
            )
        for child in self._children:
            child.check(run, names)

    async def _run(self, values: Mapping[Key, Any] | None, named: Mapping[str, Any]) -> Result:
        scope, resources = Scope(), ExitStack()
        scope.update(values or {}, **named)
        models: dict[int, Model] = {}

        def model_for(llm: Any) -> Model:
            if id(llm) not in models:
                models[id(llm)] = open_model(llm, Site(self.name), resources)
            return models[id(llm)]

        run, caller = Run(scope, model_for), scope.get("caller")
        caller = caller if isinstance(caller, Caller) else None
        origin = new_origin(self._host, caller, self._tools.guarded, self._options.get("confirm"))
        with acting_from(origin):
            try:
                self.check(run, list(self.names()))
                return await self._to_the_end(run)
            except BaseException:
                await run.undo_log.unwind()
                raise
            finally:
                if models:
                    await shielded(partial(invoke, resources.close))

    async def _to_the_end(self, run: Run) -> Result:
        """Wait for the agents in the background, even after a failure, so all can be undone."""

        def cancel_all() -> None:
            for _, job in run.pending:
                job.cancel()

        output, failure = None, None
        try:
            output = await (await self.invoke(run))()
        except BaseException as error:
            failure = error
            if not isinstance(error, Exception):
                cancel_all()
        for _, job in run.pending:
            await settle(job.future, cancel_all)
        raise_first((job.future for _, job in run.pending), failure)
        check_cancelled()
        return Result(output, run.scope, run.invocations)

    def _inside(self, run: Run) -> Run:
        options = self._options
        handler, on_text = options.get("on_error"), options.get("on_text")
        return replace(
            run,
            llm=options.get("llm", run.llm),
            tools=run.tools + self._tools,
            handlers=(handler, *run.handlers) if handler else run.handlers,
            compensates=run.compensates or options.get("compensate_on_error", False),
            max_turns=options.get("max_turns", run.max_turns),
            listener=partial(invoke, on_text) if on_text else run.listener,
        )
