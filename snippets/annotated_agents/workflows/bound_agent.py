"""An `@Agent` in a workflow: its arguments, its errors and its result."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic.fields import FieldInfo

from annotated_agents.core.annotation import (
    Site,
    annotated_methods,
    suggestion,
)
from annotated_agents.core.errors import AgentError, ArgumentError, BindingError, PauseError
from annotated_agents.core.execution import check_cancelled, invoke, is_async, join, wait
from annotated_agents.core.hints import metadata, signature_of
from annotated_agents.core.values import as_json
from annotated_agents.models.messages import Message, Model, Request
from annotated_agents.models.shapes import shape_of
from annotated_agents.pipeline.journal import Slot, next_slot
from annotated_agents.pipeline.mask import Mask
from annotated_agents.pipeline.parameters import ToolParam, default_of, is_required, refuse_markers
from annotated_agents.tools.loop import ask
from annotated_agents.tools.steps import StepGuards, check_step
from annotated_agents.tools.toolbox import Toolbox
from annotated_agents.workflows.agent import Agent, Prompt
from annotated_agents.workflows.errors import AgentInvocationError, MissingArgumentError
from annotated_agents.workflows.recovery import Failure, Recovery
from annotated_agents.workflows.run import Invocation, Reader, Run, ready
from annotated_agents.workflows.scope import (
    Key,
    Scope,
    checked,
    converted,
    is_typed,
    key_name,
    noting_writes,
    read,
    ready_for,
    start_supplying,
)
from annotated_agents.workflows.tool_calls import CompensatingLoop, Tools, WorkflowLoop

MAX_ATTEMPTS = 100
_SUPPLIED = (Scope, Tools)
_SUMMARISE = "Summarise, in a few sentences, what these agents were asked and what they answered."


class BoundAgent:
    """An `@Agent`, checked and ready to run."""

    def __init__(self, source: Any) -> None:
        self._site, self._function = site, function = _agent_method(source)
        if site.method:
            check_step(Site(site.owner), (), "the class of a workflow's agent")
        check_step(site, (Agent, Prompt), "a workflow's agent")
        self._spec = spec = site.only(Agent) or Agent()
        self._prompt = site.only(Prompt)
        self.name = spec.name.strip() or function.__name__
        self.description = spec.description.strip() or spec.value or inspect.getdoc(function) or ""
        if spec.output_key and spec.typed_output_key:
            raise site.error(spec, "cannot be given together with `output_key`", "typed_output_key")
        self._key: Key = spec.typed_output_key or spec.output_key
        signature = signature_of(function, site)
        refuse_markers(signature, site, (ToolParam,))
        every = signature.parameters.values()
        self._supplied = {
            each.name: each.annotation for each in every if each.annotation in _SUPPLIED
        }
        self._parameters = [
            _with_constraints(each) for each in every if each.name not in self._supplied
        ]
        self.guards = StepGuards(self.name, site, function, self._parameters)
        if self._prompt:
            self._shape = shape_of(signature.return_annotation, site)
            self._prompt.check_names([each.name for each in self._parameters], site)
        elif spec.summarized_context:
            raise site.error(spec, "needs @Prompt, since it is for a model", "summarized_context")
        elif spec.compensate_on_error and Tools not in self._supplied.values():
            raise site.error(
                spec, "needs @Prompt, or a parameter of type Tools", "compensate_on_error"
            )

    def inputs(self) -> Iterator[inspect.Parameter]:
        """Yield the arguments that are read from the scope by name."""
        return (each for each in self._parameters if isinstance(_key_of(each), str))

    def names(self) -> Iterator[str]:
        """Yield the name."""
        yield self.name

    def check(self, run: Run, names: list[str]) -> None:
        """Raise if there is no model to prompt."""
        if self._prompt:
            self._model(run)
        for name in self._spec.summarized_context:
            if name not in names:
                problem = f"names `{name}`, which is not in the workflow{suggestion(name, names)}"
                self._site.warn(self._spec, problem, "summarized_context")

    async def invoke(self, run: Run) -> Reader:
        """Run the agent, or start it."""
        check_cancelled()
        arguments = await self._arguments(run.scope)
        if self._spec.optional and isinstance(arguments, MissingArgumentError):
            return ready(None)
        for name, earlier in list(run.pending):
            if name in self._spec.summarized_context:
                await wait(earlier.future)
        if Scope in self._supplied.values():
            await ready_for(run.scope, self._function)
        work = partial(self._once, next_slot(self.name), run, arguments)
        if self._spec.async_:
            needs_loop = is_async(self._function) and not self._prompt
            job = start_supplying(run.scope, self._key, work, needs_loop=needs_loop)
            run.pending.append((self.name, job))
            return partial(join, job)
        result = await work()
        if self._key:
            run.scope[self._key] = result
        return ready(result)

    async def _arguments(self, scope: Scope) -> dict[str, Any] | AgentError:
        """Return the arguments, or the error that an error handler may yet put right."""
        found = {each.name: await read(scope, _key_of(each)) for each in self._parameters}
        for each in self._parameters:
            if found[each.name] is None and is_required(each):
                problem = f"needs `{key_name(_key_of(each))}`, which the scope lacks"
                return MissingArgumentError(self.name, problem)
        try:
            return {each.name: self._argument(each, found[each.name]) for each in self._parameters}
        except ArgumentError as error:
            return error

    def _argument(self, parameter: inspect.Parameter, value: Any) -> Any:
        if value is None:
            return default_of(parameter)
        subject = f"the argument `{parameter.name}` of `{self.name}`"
        return converted(value, parameter.annotation, subject)

    async def _once(
        self, slot: Slot | None, run: Run, arguments: dict[str, Any] | AgentError
    ) -> Any:
        """Run the agent or, if it ended before a pause, do to the run what it did then."""
        is_replay, invocations = slot is not None and "result" in slot.entry, list[Invocation]()

        async def work() -> tuple[Any, list[Any], list[Any]]:
            with noting_writes(run.scope) as writes:
                result = await self._recovering(run, arguments, invocations)
            return result, writes, [tuple(each) for each in invocations]

        try:
            result, writes, invoked = await (slot.once(work) if slot else work())
        finally:
            run.invocations.extend(invocations)
        if is_replay:
            run.scope.update(writes)
            run.invocations.extend(Invocation(*each) for each in invoked)
        return result

    async def _recovering(
        self, run: Run, arguments: dict[str, Any] | AgentError, invocations: list[Invocation]
    ) -> Any:
        # A further attempt sees the tool calls of the earlier ones, unless they have been undone.
        history: list[Message] = []
        unwindings = run.undo_log.unwindings
        for attempt in range(1, MAX_ATTEMPTS + 1):
            is_about_a_value = True
            if isinstance(arguments, AgentError):
                error: Exception = arguments
            else:
                try:
                    result = await self.guards.run(arguments, partial(self._perform, run, history))
                except PauseError:
                    raise
                except Exception as raised:
                    error, is_about_a_value = raised, False
                else:
                    asked = self._prompt.filled(arguments)[0] if self._prompt else arguments
                    invocations.append(Invocation(self.name, asked, result))
                    try:
                        return checked(self._key, result)
                    except ArgumentError as raised:
                        error = raised
            recovery = await _handled(run, Failure(self.name, error, run.scope, attempt))
            if recovery is None:
                break
            if not recovery.is_retry:
                return recovery.value
            if self._compensates(run) and unwindings != run.undo_log.unwindings:
                history, unwindings = [], run.undo_log.unwindings
            arguments = await self._arguments(run.scope)
        if is_about_a_value or isinstance(error, MissingArgumentError):
            raise error
        raise AgentInvocationError(self.name, f"failed: {Mask().error(error)}") from error

    async def _perform(self, run: Run, history: list[Message], arguments: Mapping[str, Any]) -> Any:
        if self._prompt:
            asked, system = self._prompt.filled(arguments)
            request = Request((Message("user", await self._context(run) + asked),), system)
            kind = CompensatingLoop if self._compensates(run) else WorkflowLoop
            loop = kind(
                workflow_run=run,
                model=self._model(run),
                toolbox=Toolbox(run.tools.actions),
                shape=self._shape,
                max_turns=run.max_turns,
                listener=run.listener,
                messages=history,
            )
            return await loop.run(request)
        extra = {
            name: run.scope if kind is Scope else Tools(run, self._compensates(run))
            for name, kind in self._supplied.items()
        }
        return await invoke(self._function, **arguments, **extra)

    def _model(self, run: Run) -> Model:
        if (model := run.model_for(self.name)) is None:
            raise self._site.error(
                self._prompt or self._spec, "needs a model; give the workflow `llm`"
            )
        return model

    def _compensates(self, run: Run) -> bool:
        return self._spec.compensate_on_error or run.compensates

    async def _context(self, run: Run) -> str:
        names = self._spec.summarized_context
        entries = [each._asdict() for each in list(run.invocations) if each.agent in names]
        if not entries:
            return ""
        summary = await ask(self._model(run), as_json(entries), system=_SUMMARISE)
        return f"What has happened so far: {summary}\n\n"


async def _handled(run: Run, failure: Failure) -> Recovery | None:
    for handler in run.handlers:
        if isinstance(recovery := await invoke(handler, failure), Recovery):
            return recovery
        if recovery is not None:
            raise TypeError("`on_error` must return a Recovery or None") from failure.error
    return None


def _with_constraints(parameter: inspect.Parameter) -> inspect.Parameter:
    """Move the limits in a default such as `Field(gt=0)` to the type, which checks them."""
    if not (isinstance(parameter.default, FieldInfo) and parameter.default.metadata):
        return parameter
    return parameter.replace(
        annotation=Annotated[parameter.annotation, *parameter.default.metadata]
    )


def _agent_method(source: Any) -> tuple[Site, Callable[..., Any]]:
    agents = [(site, method) for site, method in annotated_methods(source) if site.only(Agent)]
    if len(agents) != 1:
        problem = f"has {len(agents)} functions with @Agent; pass one, or an instance that has one"
        raise BindingError(f"{Site(source)}: {problem}")
    return agents[0]


def _key_of(parameter: inspect.Parameter) -> Key:
    key: Key = next(filter(is_typed, metadata(parameter.annotation)), parameter.name)
    return key
