"""The state of one run, and what a workflow hands down to its agents."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from annotated_agents.models.messages import LLM
from annotated_agents.workflows.compensation import ToolSet, UndoLog
from annotated_agents.workflows.recovery import Handler
from annotated_agents.workflows.scope import Scope

Reader = Callable[[], Any]
"""Returns a result, waiting for it if need be. Until it is called, nothing waits."""


class Invocation(NamedTuple):
    """An agent that ran to its end."""

    agent: str
    request: Any
    """Its prompt or, for plain code, its arguments."""
    output: Any


@dataclass(frozen=True)
class Run:
    """A nested workflow passes on a copy with its own settings. The containers are shared."""

    scope: Scope
    client: Callable[[Any], LLM]
    """Returns the model for what a workflow was given as `llm`."""
    llm: Any = None
    kit: ToolSet = field(default_factory=ToolSet)
    handlers: tuple[Handler, ...] = ()
    """The nearest first."""
    compensates: bool = False
    undo_log: UndoLog = field(default_factory=UndoLog)
    invocations: list[Invocation] = field(default_factory=list)
    pending: list[tuple[str, Future[Any]]] = field(default_factory=list)


class Node(Protocol):
    """An agent or a workflow."""

    name: str
    description: str

    def invoke(self, run: Run) -> Reader:
        """Do the work or start it, and store the result."""

    def inputs(self) -> Iterator[inspect.Parameter]:
        """Yield the arguments that are read from the scope by name."""

    def names(self) -> Iterator[str]:
        """Yield the names of the agents."""

    def check(self, run: Run, names: list[str]) -> None:
        """Raise for what only the enclosing workflows can show, before anything runs."""


def raise_first(futures: Iterable[Future[Any]], first: BaseException | None = None) -> None:
    """Wait for all, and raise the first error, with a note of each of the others."""
    errors = list(dict.fromkeys(filter(None, [first, *(each.exception() for each in futures)])))
    for other in errors[1:]:
        errors[0].add_note(f"Also: {other}")
    if errors:
        raise errors[0]
