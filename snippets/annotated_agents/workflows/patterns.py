"""Sequence, parallel, loop and conditional."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Unpack

from annotated_agents.core.calling import in_thread, resolved
from annotated_agents.core.errors import BindingError
from annotated_agents.workflows.run import Node, Run, raise_first
from annotated_agents.workflows.scope import Scope
from annotated_agents.workflows.workflow import Options, Workflow

Predicate = Callable[[Scope], Any]


def sequence(*agents: Any, **options: Unpack[Options]) -> Workflow:
    """Run agents one after another."""

    def perform(nodes: Sequence[Node], run: Run) -> None:
        for node in nodes:
            node.invoke(run)

    return Workflow("sequence", agents, perform, options)


def parallel(*agents: Any, **options: Unpack[Options]) -> Workflow:
    """Run agents at once. All of them end before a failure is raised."""
    return Workflow("parallel", agents, _at_once, options)


def loop(
    *agents: Any,
    until: Predicate | None = None,
    max_iterations: int = 10,
    test_at_end: bool = False,
    **options: Unpack[Options],
) -> Workflow:
    """Repeat agents. `until` is tested after each one or, with `test_at_end`, after each pass."""
    if max_iterations < 1:
        raise BindingError(f"loop: `max_iterations` must be at least 1, not {max_iterations}")

    def perform(nodes: Sequence[Node], run: Run) -> None:
        for _ in range(max_iterations):
            for number, node in enumerate(nodes, 1):
                node.invoke(run)
                if (
                    until
                    and (number == len(nodes) or not test_at_end)
                    and resolved(until(run.scope))
                ):
                    return

    return Workflow("loop", agents, perform, options)


def conditional(*branches: tuple[Predicate, Any], **options: Unpack[Options]) -> Workflow:
    """Test every predicate, and then run the agents of all that hold, at once."""
    if not all(
        isinstance(each, tuple) and len(each) == 2 and callable(each[0]) for each in branches
    ):
        raise BindingError("conditional: each branch is a pair of a predicate and an agent")

    def perform(nodes: Sequence[Node], run: Run) -> None:
        pairs = zip(branches, nodes, strict=True)
        _at_once([node for (holds, _), node in pairs if resolved(holds(run.scope))], run)

    return Workflow("conditional", [agent for _, agent in branches], perform, options)


def _at_once(nodes: Sequence[Node], run: Run) -> None:
    if len(nodes) == 1:
        nodes[0].invoke(run)
        return
    raise_first([in_thread(partial(node.invoke, run)) for node in nodes])
