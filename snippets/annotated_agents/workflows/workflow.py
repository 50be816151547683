"""What every workflow does around its own order of agents."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypedDict

from annotated_agents.core.annotation import Site
from annotated_agents.core.calling import offload, resolved
from annotated_agents.core.errors import BindingError
from annotated_agents.models.llm_spec import LLMSpec, as_client
from annotated_agents.models.messages import LLM
from annotated_agents.workflows.bound_agent import BoundAgent
from annotated_agents.workflows.compensation import ToolSet
from annotated_agents.workflows.recovery import Handler
from annotated_agents.workflows.run import Invocation, Node, Reader, Run, raise_first
from annotated_agents.workflows.scope import Key, Scope, TypedKey, is_typed


class Options(TypedDict, total=False):
    """The keywords of every workflow. The last four also hold for those inside it."""

    name: str
    description: str
    output_key: str
    typed_output_key: type[TypedKey[Any]]
    output: Callable[[Scope], Any]
    llm: LLM | LLMSpec
    tools: Sequence[object]
    on_error: Handler
    compensate_on_error: bool


@dataclass(frozen=True)
class Result:
    """How a run ended."""

    output: Any
    """What `output` returned, else the value under the output key, else None."""
    scope: Scope
    invocations: list[Invocation]
    """The agents that ran to their end, in that order."""


class Workflow:
    """Agents in some order. `sequence` and its like make one, and one can stand for an agent."""

    def __init__(
        self,
        kind: str,
        agents: Iterable[Any],
        perform: Callable[[Sequence[Node], Run], Any],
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
            problem = "must be a subclass of TypedKey, and cannot stand beside `output_key`"
            raise BindingError(f"{self.name}: `typed_output_key` {problem}")
        self._children: list[Node] = [
            each if isinstance(each, Workflow) else BoundAgent(each) for each in agents
        ]
        if not self._children:
            raise BindingError(f"{self.name}: needs at least one agent")
        self._key: Key = typed or options.get("output_key", "")
        self._kit = ToolSet.of(options.get("tools", ()))
        self._perform = perform
        self._options = options
        self._needs_model = needs_model

    def run(self, values: Mapping[Key, Any] | None = None, /, **named: Any) -> Result:
        """Run with a fresh scope that holds the given values. Typed keys go in `values`."""
        scope = Scope()
        scope.update(values or {}, **named)
        with ExitStack() as resources:
            clients: dict[int, LLM] = {}

            def client(llm: Any) -> LLM:
                if id(llm) not in clients:
                    clients[id(llm)] = as_client(llm, Site(self.name), resources)
                return clients[id(llm)]

            run = Run(scope, client)
            self.check(run, list(self.names()))
            try:
                return self._to_the_end(run)
            except BaseException:
                run.undo_log.unwind()
                raise

    async def arun(self, values: Mapping[Key, Any] | None = None, /, **named: Any) -> Result:
        """`run`, without blocking the event loop. `async def` agents run on that loop."""
        return await offload(partial(self.run, values, **named))

    def invoke(self, run: Run) -> Reader:
        """Run as a part of another workflow."""
        answer = self._perform(self._children, self._inside(run))
        if answer is not None and self._key:
            run.scope[self._key] = answer
        if compute := self._options.get("output"):
            answer = resolved(compute(run.scope))
            if self._key:
                run.scope[self._key] = answer
        return partial(run.scope.get, self._key) if self._key else lambda: answer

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

    def _to_the_end(self, run: Run) -> Result:
        """Wait for the agents in the background, even after a failure, so all can be undone."""
        output, failure = None, None
        try:
            output = self.invoke(run)()
        except Exception as error:
            failure = error
        raise_first((future for _, future in run.pending), failure)
        return Result(output, run.scope, run.invocations)

    def _inside(self, run: Run) -> Run:
        handler = self._options.get("on_error")
        return replace(
            run,
            llm=self._options.get("llm", run.llm),
            kit=run.kit + self._kit,
            handlers=(handler, *run.handlers) if handler else run.handlers,
            compensates=run.compensates or self._options.get("compensate_on_error", False),
        )
