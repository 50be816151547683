"""The state of one run, and what a workflow hands down to its agents."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from annotated_agents.core.errors import PauseError
from annotated_agents.core.execution import Job
from annotated_agents.models.adapter import RunModels
from annotated_agents.models.configuration import Configuration
from annotated_agents.models.messages import Listener, Model
from annotated_agents.tools.loop import MAX_TURNS
from annotated_agents.workflows.compensation import ToolSet, UndoLog
from annotated_agents.workflows.recovery import Handler
from annotated_agents.workflows.scope import Scope

Reader = Callable[[], Awaitable[Any]]
"""Returns a result, waiting for it if need be. Until it is called, nothing waits."""


class Invocation(NamedTuple):
    """One run of an agent that ended without an error."""

    agent: str
    """The agent's name."""
    request: Any
    """Its prompt or, for plain code, its arguments."""
    output: Any
    """What the agent returned."""


@dataclass(frozen=True)
class Run:
    """A nested workflow passes on a copy with its own settings. The containers are shared."""

    scope: Scope
    models: RunModels
    config: Configuration
    llm: Any = None
    tools: ToolSet = field(default_factory=ToolSet)
    handlers: tuple[Handler, ...] = ()
    """The nearest first."""
    compensates: bool = False
    max_turns: int = MAX_TURNS
    listener: Listener | None = None
    undo_log: UndoLog = field(default_factory=UndoLog)
    invocations: list[Invocation] = field(default_factory=list)
    pending: list[tuple[str, Job]] = field(default_factory=list)

    def model_for(self, step: str = "") -> Model | None:
        """Return the model of a step, or of a supervisor."""
        return self.models.get(self.llm, self.config, step)


class Node(Protocol):
    """An agent or a workflow."""

    name: str
    description: str

    async def invoke(self, run: Run) -> Reader:
        """Do the work or start it, and store the result."""

    def inputs(self) -> Iterator[inspect.Parameter]:
        """Yield the arguments that are read from the scope by name."""

    def names(self) -> Iterator[str]:
        """Yield the names of the agents."""

    def check(self, run: Run, names: list[str]) -> None:
        """Raise for what only the enclosing workflows can show, before anything runs."""


def ready(value: Any) -> Reader:
    """Return the reader of a result that is already there."""

    async def reader() -> Any:
        return value

    return reader


def raise_first(futures: Iterable[Future[Any]], first: BaseException | None = None) -> None:
    """Raise the first error of some finished work, with a note of each of the others."""
    errors = list(dict.fromkeys(filter(None, [first, *(each.exception() for each in futures)])))
    # A cancellation comes first, and a pause last, since a run that has failed cannot wait.
    errors.sort(key=lambda error: (isinstance(error, Exception), isinstance(error, PauseError)))
    for other in errors[1:]:
        errors[0].add_note(f"Also: {other}")
    if errors:
        raise errors[0]
