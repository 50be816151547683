"""An `@Agent` in a workflow: its arguments, its errors and its result."""

import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from functools import partial
from typing import Any

from annotated_agents.core.annotation import (
    Site,
    annotated_methods,
    check_attached,
    only,
    suggestion,
)
from annotated_agents.core.calling import in_thread, resolved
from annotated_agents.core.errors import BindingError
from annotated_agents.core.hints import metadata, signature_of
from annotated_agents.core.values import as_json
from annotated_agents.models.messages import Message, Request
from annotated_agents.models.shapes import shape_of
from annotated_agents.tools.loop import ask, run_tool_loop
from annotated_agents.tools.parameters import ToolParam, refuse_markers
from annotated_agents.tools.toolbox import Execution, Toolbox
from annotated_agents.workflows.agent import Agent, Prompt
from annotated_agents.workflows.compensation import Tools
from annotated_agents.workflows.errors import AgentInvocationError, MissingArgumentError
from annotated_agents.workflows.recovery import Failure, Recovery
from annotated_agents.workflows.run import Invocation, Reader, Run
from annotated_agents.workflows.scope import (
    Key,
    Scope,
    awaited_under,
    converted,
    is_typed,
    key_name,
)

MAX_ATTEMPTS = 100
_SUPPLIED = (Scope, Tools)
_SUMMARISE = "Summarise, in a few sentences, what these agents were asked and what they answered."


class BoundAgent:
    """An `@Agent`, checked and ready to run."""

    def __init__(self, source: Any) -> None:
        self._site, self._function = site, function = _agent_method(source)
        check_attached(function, site, (Agent, Prompt), "a workflow's agent")
        self._spec = spec = only(function, Agent) or Agent()
        self._prompt = only(function, Prompt)
        self.name = spec.name.strip() or function.__name__
        self.description = spec.description.strip() or spec.value or inspect.getdoc(function) or ""
        if spec.output_key and spec.typed_output_key:
            raise site.error(spec, "cannot stand beside `output_key`", "typed_output_key")
        self._key: Key = spec.typed_output_key or spec.output_key
        signature = signature_of(function, site)
        refuse_markers(signature, site, (ToolParam,))
        every = signature.parameters.values()
        self._supplied = {
            each.name: each.annotation for each in every if each.annotation in _SUPPLIED
        }
        self._parameters = [each for each in every if each.name not in self._supplied]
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
            if run.llm is None:
                raise self._site.error(self._prompt, "needs a model; give the workflow `llm`")
            run.client(run.llm)
        for name in self._spec.summarized_context:
            if name not in names:
                problem = f"names `{name}`, which is not in the workflow{suggestion(name, names)}"
                self._site.warn(self._spec, problem, "summarized_context")

    def invoke(self, run: Run) -> Reader:
        """Run the agent, or start it."""
        arguments = self._arguments(run.scope)
        if self._spec.optional and isinstance(arguments, MissingArgumentError):
            return lambda: None
        summarised = self._spec.summarized_context
        wait([future for name, future in list(run.pending) if name in summarised])
        work = partial(self._recovering, run, arguments)
        if self._spec.async_:
            future = in_thread(awaited_under(self._key, run.scope, work) if self._key else work)
            run.pending.append((self.name, future))
            return future.result
        result = work()
        if self._key:
            run.scope[self._key] = result
        return lambda: result

    def _arguments(self, scope: Scope) -> dict[str, Any] | MissingArgumentError:
        arguments = {}
        for each in self._parameters:
            if (value := scope.get(key := _key_of(each))) is not None:
                subject = f"the argument `{each.name}` of `{self.name}`"
                arguments[each.name] = converted(value, each.annotation, subject)
            elif each.default is not each.empty:
                arguments[each.name] = each.default
            else:
                return MissingArgumentError(
                    self.name, f"needs `{key_name(key)}`, which the scope lacks"
                )
        return arguments

    def _recovering(self, run: Run, arguments: dict[str, Any] | MissingArgumentError) -> Any:
        for attempt in range(1, MAX_ATTEMPTS + 1):
            if isinstance(arguments, MissingArgumentError):
                error: Exception = arguments
            else:
                try:
                    return self._perform(run, arguments)
                except Exception as raised:
                    error = raised
            failure = Failure(self.name, error, run.scope, attempt)
            answers = (resolved(handler(failure)) for handler in run.handlers)
            if (recovery := next((each for each in answers if each is not None), None)) is None:
                break
            if not isinstance(recovery, Recovery):
                raise TypeError("`on_error` must return a Recovery or None") from error
            if not recovery.is_retry:
                return recovery.value
            arguments = self._arguments(run.scope)
        if isinstance(error, MissingArgumentError):
            raise error
        raise AgentInvocationError(self.name, f"failed: {type(error).__name__}: {error}") from error

    def _perform(self, run: Run, arguments: dict[str, Any]) -> Any:
        toolbox, after_batch = Toolbox(run.kit.functions), partial(self._after_batch, run)
        asked: Any
        if self._prompt:
            asked, system = self._prompt.filled(arguments)
            request = Request((Message("user", self._context(run) + asked),), system)
            talk = partial(run_tool_loop, shape=self._shape, after_batch=after_batch)
            result = talk(run.client(run.llm), request, toolbox).value
        else:
            supplies = {Scope: run.scope, Tools: Tools(toolbox, after_batch)}
            extra = {name: supplies[kind] for name, kind in self._supplied.items()}
            asked, result = arguments, resolved(self._function(**arguments, **extra))
        run.invocations.append(Invocation(self.name, asked, result))
        return result

    def _after_batch(self, run: Run, batch: list[Execution]) -> None:
        if self._spec.compensate_on_error or run.compensates:
            run.undo_log.note(batch, run.kit)

    def _context(self, run: Run) -> str:
        names = self._spec.summarized_context
        entries = [each._asdict() for each in list(run.invocations) if each.agent in names]
        if not entries:
            return ""
        summary = ask(run.client(run.llm), as_json(entries), system=_SUMMARISE)
        return f"What has happened so far: {summary}\n\n"


def _agent_method(source: Any) -> tuple[Site, Callable[..., Any]]:
    found: list[tuple[Site, Callable[..., Any]]]
    if inspect.isroutine(source):
        owner = getattr(source, "__self__", None)
        found = [(Site(owner, source.__name__) if owner else Site(source), source)]
    else:
        found = list(annotated_methods(source))
    agents = [(site, method) for site, method in found if only(method, Agent)]
    if len(agents) != 1:
        problem = f"has {len(agents)} functions with @Agent; pass one, or an instance that has one"
        raise BindingError(f"{Site(source)}: {problem}")
    return agents[0]


def _key_of(parameter: inspect.Parameter) -> Key:
    key: Key = next(filter(is_typed, metadata(parameter.annotation)), parameter.name)
    return key
