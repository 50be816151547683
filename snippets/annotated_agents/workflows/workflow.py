"""What every workflow does around its own order of agents."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypedDict

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import BindingError, PauseError, StoreError
from annotated_agents.core.execution import (
    check_cancelled,
    invoke,
    run_async,
    run_sync,
    settle,
)
from annotated_agents.guards.approvals import Approvals
from annotated_agents.models.adapter import RunModels
from annotated_agents.models.configuration import Configuration, LLMConfig
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.models.messages import LLM, ToolCall
from annotated_agents.pipeline.journal import Journal, run_with_journal
from annotated_agents.pipeline.origin import Caller, Host, acting_from, new_origin, origins
from annotated_agents.store.database import Location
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
    store: Location
    """A SQLite file or a `postgresql://` URL, where a paused run survives a restart."""
    llm: LLM | LLMSpec
    """The model for `@Prompt` agents and supervisors."""
    llm_config: LLMConfig
    """Overrides of the `LLMSpec`, by the workflow's name. Its agents count as its roles."""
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
        self._config = Configuration(options.get("llm_config"), self.name)
        self._config.check_roles(list(self.names()))
        self._host = Host(self.name, is_run=True)
        if location := options.get("store"):
            if not options.get("name"):
                raise BindingError(f"{kind}: `store` needs `name`, under which the runs are kept")
            try:
                self._host.store.database.open(location)
            except StoreError as error:
                raise BindingError(f"{self.name}: `store` {error}") from None
        for inner in self._workflows()[1:]:
            if inner._options.get("store"):
                raise BindingError(f"{inner.name}: `store` belongs on the outermost workflow")

    def run(self, values: Mapping[Key, Any] | None = None, /, **named: Any) -> Result:
        """Run the workflow with a new scope.

        Args:
            values: The scope's first values, as a mapping. A typed key can be given only here.
            **named: More values, by name. A `Caller` under `caller` is the one that guards see.
        """
        return run_sync(self._start(values, named))

    async def arun(self, values: Mapping[Key, Any] | None = None, /, **named: Any) -> Result:
        """Do what `run` does, without blocking the event loop."""
        return await run_async(self._start(values, named))

    def resume(self, approval_id: str, *, caller: Caller | None = None) -> Result:
        """Go on with a run that paused for an approval. The steps that had ended do not run again.

        Args:
            approval_id: The id of the request that the run paused for.
            caller: The caller whose run it is, with the roles and permissions that it has now.

        Raises:
            ApprovalRequiredError: The run still waits for this approval, or now for another.
            ArgumentError: This caller has no run that waits for the request.
        """
        return run_sync(self._run({}, caller, approval_id))

    async def aresume(self, approval_id: str, *, caller: Caller | None = None) -> Result:
        """Do what `resume` does, without blocking the event loop."""
        return await run_async(self._run({}, caller, approval_id))

    @property
    def approvals(self) -> Approvals:
        """The steps and tool calls of this workflow's runs that wait for a person's decision."""
        return Approvals(self._host.store)

    async def invoke(self, run: Run) -> Reader:
        """Run as a part of another workflow."""
        inside, outer = self._inside(run), origins.get()
        guarded = dict(inside.tools.guarded)
        for child in self._children:
            guarded |= child.guards.wrappers if isinstance(child, BoundAgent) else {}
        confirm = self._options.get("confirm") or outer.confirm
        with acting_from(replace(outer, guarded=guarded, confirm=confirm)):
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
        if self._needs_model and run.model_for() is None:
            raise BindingError(
                f"{self.name}: needs a model; give it, or a workflow around it, `llm`"
            )
        for child in self._children:
            child.check(run, names)

    async def _start(self, values: Mapping[Key, Any] | None, named: Mapping[str, Any]) -> Result:
        given: dict[Key, Any] = {**(values or {})}
        given.update(named)
        caller = given.pop("caller") if isinstance(given.get("caller"), Caller) else None
        return await self._run(given, caller)

    async def _run(
        self, given: dict[Key, Any], caller: Caller | None, approval: str | None = None
    ) -> Result:
        run = Run(Scope(), RunModels(Site(self.name)), self._config)
        origin = new_origin(self._host, caller, self._tools.guarded, self._options.get("confirm"))
        try:
            self.check(run, list(self.names()))
            async with run_with_journal(origin, approval) as journal:
                run.scope.update(self._kept_in(journal, run, given) if journal else given)
                if caller:
                    run.scope["caller"] = caller
                try:
                    return await self._to_the_end(run)
                except PauseError:
                    raise
                except BaseException:
                    before = run.undo_log.unwindings
                    await run.undo_log.unwind()
                    if journal and run.undo_log.unwindings != before:
                        journal.can_go_on = False
                    raise
        finally:
            await run.models.close()

    def _kept_in(self, journal: Journal, run: Run, given: dict[Key, Any]) -> dict[Key, Any]:
        """Have the journal keep the first values and the undo log, and return those values."""
        log, sets = run.undo_log, [each._tools for each in self._workflows()]
        undos = [undo for each in sets for undo in each.undos.values()]
        if journal.restored:
            given, outstanding, log.reports = journal.restored
            log.restore(
                outstanding, undos, {tool.name: tool.mask for each in sets for tool in each.actions}
            )
        journal.checkpoint = lambda: (given, log.outstanding(undos), log.reports)
        return given

    def _workflows(self) -> list["Workflow"]:
        """Return this workflow and those inside it."""
        inner = (child._workflows() for child in self._children if isinstance(child, Workflow))
        return [self, *(each for workflows in inner for each in workflows)]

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
            config=self._config if "llm_config" in options else run.config,
            tools=run.tools + self._tools,
            handlers=(handler, *run.handlers) if handler else run.handlers,
            compensates=run.compensates or options.get("compensate_on_error", False),
            max_turns=options.get("max_turns", run.max_turns),
            listener=partial(invoke, on_text) if on_text else run.listener,
        )
