"""A workflow whose order a model decides, by calling its agents as tools."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal, Unpack, get_args

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import ArgumentError, BindingError
from annotated_agents.core.values import as_json, as_text
from annotated_agents.models.messages import Message, Request, ToolSpec
from annotated_agents.models.shapes import Shape
from annotated_agents.tools.loop import MAX_TURNS, ask, run_tool_loop
from annotated_agents.tools.parameters import Parameters
from annotated_agents.tools.toolbox import Execution, Function, Toolbox
from annotated_agents.workflows.errors import MissingArgumentError
from annotated_agents.workflows.run import Node, Run
from annotated_agents.workflows.workflow import Options, Workflow

Response = Literal["last", "summary", "scored"]

_LEAD = "Meet the user's request by calling the agents. When it is met, answer in words."
_SCORE = "Score each response from 0 to 10 for how well it meets the request, in their order."


def supervisor(
    *agents: Any, max_invocations: int = 10, response: Response = "last", **options: Unpack[Options]
) -> Workflow:
    """Let a model meet the scope's `request`.

    The result is the last agent's, the model's summary, or whichever of the two it scores higher.
    """
    if response not in get_args(Response) or max_invocations < 1:
        problem = "`response` is last, summary or scored, and `max_invocations` is at least 1"
        raise BindingError(f"supervisor: {problem}")

    def perform(nodes: Sequence[Node], run: Run) -> Any:
        return _Supervision(workflow.name, run, max_invocations).lead(nodes, response)

    workflow = Workflow("supervisor", agents, perform, options, needs_model=True)
    Toolbox(_function(node, lambda _arguments: None) for node in workflow._children)
    return workflow


class _OutOfInvocationsError(Exception):
    """Ends the conversation, which is a normal end for the workflow."""


class _Supervision:
    def __init__(self, name: str, run: Run, max_invocations: int) -> None:
        if (request := run.scope.get("request")) is None:
            raise MissingArgumentError(name, "needs `request`, which the scope lacks")
        self._request, self._run, self._left = as_text(request), run, max_invocations
        self._last: Any = None
        self._failure: Exception | None = None

    def lead(self, nodes: Sequence[Node], response: Response) -> Any:
        llm, summary = self._run.client(self._run.llm), ""
        toolbox = Toolbox(_function(node, partial(self._invoke, node)) for node in nodes)
        request = Request((Message("user", self._request),), _LEAD)
        with suppress(_OutOfInvocationsError):
            turns = self._left + MAX_TURNS
            summary = run_tool_loop(
                llm, request, toolbox, max_turns=turns, after_batch=self._check
            ).value
        if response == "scored" and summary and self._last is not None:
            material = as_json({"request": self._request, "responses": [self._last, summary]})
            scores = ask(llm, material, system=_SCORE, shape=Shape(tuple[float, float], "scores"))
            return summary if scores[1] > scores[0] else self._last
        if response == "summary" or self._last is None:
            return summary or self._last
        return self._last

    def _invoke(self, node: Node, arguments: Mapping[str, Any]) -> Any:
        if self._failure or not self._left:
            raise ArgumentError("no further agent may run")
        self._left -= 1
        self._run.scope.update({name: each for name, each in arguments.items() if each is not None})
        try:
            self._last = node.invoke(self._run)()
        except MissingArgumentError:
            raise  # The model is told, and can supply it.
        except Exception as error:
            self._failure = error
            raise
        return self._last

    def _check(self, _batch: list[Execution]) -> None:
        if self._failure:
            raise self._failure
        if not self._left:
            raise _OutOfInvocationsError


def _function(node: Node, invoke: Callable[[Mapping[str, Any]], Any]) -> Function:
    """Every argument is optional to the model, since an earlier agent may have supplied it."""
    site, inputs = Site(node.name), {each.name: each for each in node.inputs()}
    listed = [each.replace(default=None) for each in inputs.values() if _has_schema(each, site)]
    parameters = Parameters(listed, site)
    for each in parameters.schema["properties"].values():
        each.pop("default", None)
    spec = ToolSpec(node.name, node.description, parameters.schema)
    return Function(spec, node.name, lambda arguments: invoke(parameters.validate(arguments)))


def _has_schema(parameter: Any, site: Site) -> bool:
    """An argument that JSON cannot hold, such as a connection, comes from the scope alone."""
    try:
        return bool(Parameters([parameter], site).schema)
    except BindingError:
        return False
