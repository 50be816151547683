"""Sequence, parallel, loop and conditional."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Unpack

from annotated_agents.core.errors import BindingError
from annotated_agents.core.execution import gather, invoke
from annotated_agents.pipeline.journal import Slot, next_slot, once, within
from annotated_agents.workflows.run import Node, Run, raise_first
from annotated_agents.workflows.scope import Scope, UnwrittenKeyError, ready_for
from annotated_agents.workflows.workflow import Options, Workflow

Predicate = Callable[[Scope], Any]


def sequence(*agents: Any, **options: Unpack[Options]) -> Workflow:
    """Return a workflow that runs agents one after another."""

    async def perform(nodes: Sequence[Node], run: Run) -> None:
        for node in nodes:
            await node.invoke(run)

    return Workflow("sequence", agents, perform, options)


def parallel(*agents: Any, **options: Unpack[Options]) -> Workflow:
    """Return a workflow that runs agents at once. All of them end before a failure is raised."""
    return Workflow("parallel", agents, _at_once, options)


def loop(
    *agents: Any,
    until: Predicate | None = None,
    max_iterations: int = 10,
    test_at_end: bool = False,
    **options: Unpack[Options],
) -> Workflow:
    """Return a workflow that runs agents again and again.

    Args:
        *agents: The agents of one pass, in order.
        until: A function of the scope that ends the loop when it returns true.
        max_iterations: The most passes. Reaching this limit is a normal end.
        test_at_end: Tests `until` only after each whole pass, and not after each agent.
        **options: The keywords that every workflow takes.
    """
    if max_iterations < 1:
        raise BindingError(f"loop: `max_iterations` must be at least 1, not {max_iterations}")

    async def perform(nodes: Sequence[Node], run: Run) -> None:
        for _ in range(max_iterations):
            for number, node in enumerate(nodes, 1):
                await node.invoke(run)
                is_last = number == len(nodes)
                try:
                    if until and (is_last or not test_at_end) and await _holds(until, run):
                        return
                except UnwrittenKeyError:
                    if is_last:  # Otherwise a later agent of this pass may yet write the key.
                        raise

    return Workflow("loop", agents, perform, options)


def conditional(*branches: tuple[Predicate, Any], **options: Unpack[Options]) -> Workflow:
    """Return a workflow that runs, at once, each agent whose predicate is true.

    Args:
        *branches: Pairs of a function of the scope and an agent. All are tested before any runs.
        **options: The keywords that every workflow takes.
    """
    if not all(
        isinstance(each, tuple) and len(each) == 2 and callable(each[0]) for each in branches
    ):
        raise BindingError("conditional: each branch must be a pair of a predicate and an agent")

    async def perform(nodes: Sequence[Node], run: Run) -> None:
        pairs = zip(branches, nodes, strict=True)
        await _at_once([node for (test, _), node in pairs if await _holds(test, run)], run)

    return Workflow("conditional", [agent for _, agent in branches], perform, options)


async def _holds(predicate: Predicate, run: Run) -> bool:
    await ready_for(run.scope, predicate)

    async def test() -> bool:
        return bool(await invoke(predicate, run.scope))

    return await once("predicate", test)


async def _at_once(nodes: Sequence[Node], run: Run) -> None:
    if len(nodes) == 1:
        await nodes[0].invoke(run)
    else:
        branches = [partial(_branch, next_slot("branch"), node, run) for node in nodes]
        raise_first(await gather(branches))


async def _branch(slot: Slot | None, node: Node, run: Run) -> None:
    """Each branch has its own place in the journal, whatever order they run in."""
    with within(slot):
        await node.invoke(run)
