"""A workflow whose order a model decides, by calling its agents as tools."""

import inspect
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Unpack, get_args

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import ArgumentError, BindingError
from annotated_agents.core.values import as_json, as_text
from annotated_agents.models.messages import Message, Request
from annotated_agents.models.shapes import Shape
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call
from annotated_agents.pipeline.parameters import Parameters
from annotated_agents.tools.loop import ask
from annotated_agents.tools.toolbox import Execution, Toolbox
from annotated_agents.workflows.errors import MissingArgumentError
from annotated_agents.workflows.run import Node, Run
from annotated_agents.workflows.scope import fixed_keys, read, write_for_model
from annotated_agents.workflows.tool_calls import WorkflowLoop
from annotated_agents.workflows.workflow import Options, Workflow

Response = Literal["last", "summary", "scored"]

_LEAD = "Meet the user's request by calling the agents. When it is met, answer in words."
_SCORE = "Score each response from 0 to 10 for how well it meets the request, in their order."


def supervisor(
    *agents: Any, max_invocations: int = 10, response: Response = "last", **options: Unpack[Options]
) -> Workflow:
    """Return a workflow in which a model calls the agents, to meet the scope's `request`.

    Args:
        *agents: The agents, which the model is offered as tools.
        max_invocations: The most agents to run. Reaching this limit is a normal end.
        response: The result: the `last` agent's, the model's `summary`, or the better `scored`.
        **options: The keywords that every workflow takes.
    """
    if response not in get_args(Response) or max_invocations < 1:
        problem = "`response` is last, summary or scored, and `max_invocations` is at least 1"
        raise BindingError(f"supervisor: {problem}")

    async def perform(nodes: Sequence[Node], run: Run) -> Any:
        if (request := await read(run.scope, "request")) is None:
            raise MissingArgumentError(workflow.name, "needs `request`, which the scope lacks")
        model = run.model_for()
        assert model is not None
        supervision = _Supervision(
            model=model,
            max_turns=max_invocations + run.max_turns,
            listener=run.listener,
            workflow_run=run,
            invocations_left=max_invocations,
        )
        return await supervision.lead(as_text(request), nodes, response)

    workflow = Workflow("supervisor", agents, perform, options, needs_model=True)
    Toolbox(_as_tool(node, ()) for node in workflow._children)  # A bad name fails now.
    return workflow


class _OutOfInvocationsError(Exception):
    """Ends the conversation, which is a normal end for the workflow."""


@dataclass(kw_only=True)
class _Supervision(WorkflowLoop):
    invocations_left: int
    last: Any = None
    failure: Exception | None = None

    async def lead(self, request: str, nodes: Sequence[Node], response: Response) -> Any:
        tools = [_as_tool(node, fixed_keys(self.workflow_run.scope)) for node in nodes]
        for tool, node in zip(tools, nodes, strict=True):
            tool.body, tool.is_journaled = partial(self._invoke, node), False
        self.toolbox, summary = Toolbox(tools), ""
        with suppress(_OutOfInvocationsError):
            summary = await self.run(Request((Message("user", request),), _LEAD))
        if response == "scored" and summary and self.last is not None:
            material = as_json({"request": request, "responses": [self.last, summary]})
            shape = Shape(tuple[float, float], "scores")
            scores = await ask(self.model, material, system=_SCORE, shape=shape)
            return summary if scores[1] > scores[0] else self.last
        if response == "summary" or self.last is None:
            return summary or self.last
        return self.last

    async def after_batch(self, batch: Sequence[Execution]) -> None:
        if self.failure:
            raise self.failure
        if not self.invocations_left:
            raise _OutOfInvocationsError
        await super().after_batch(batch)

    async def _invoke(self, node: Node, call: Call) -> Any:
        run = self.workflow_run
        if self.failure or not self.invocations_left:
            raise ArgumentError("no further agent may run")
        given = {name: each for name, each in call.arguments.items() if each is not None}
        for name in [name for name in given if name in fixed_keys(run.scope)]:
            if given.pop(name) != await read(run.scope, name):
                raise ArgumentError(f"`{name}` is already set and cannot be changed; leave it out")
        self.invocations_left -= 1
        write_for_model(run.scope, given)
        try:
            self.last = await (await node.invoke(run))()
        except MissingArgumentError:
            raise  # The model is told, and can supply it.
        except Exception as error:
            self.failure = error
            raise
        return self.last


def _as_tool(node: Node, fixed: Collection[Any]) -> Action:
    """Every argument is optional to the model, since an earlier agent may have supplied it."""
    site, inputs = Site(node.name), {each.name: each for each in node.inputs()}
    listed = [each.replace(default=None) for each in inputs.values() if _has_schema(each, site)]
    parameters = Parameters(listed, site, unlisted=fixed)
    for each in parameters.schema["properties"].values():
        each.pop("default", None)
    return Action(node.name, site, node.invoke, inspect.Signature(), parameters, node.description)


def _has_schema(parameter: Any, site: Site) -> bool:
    """An argument that JSON cannot hold, such as a connection, comes from the scope alone."""
    try:
        return bool(Parameters([parameter], site).schema)
    except BindingError:
        return False
