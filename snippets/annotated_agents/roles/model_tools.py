"""Turn an agent's actions, servers and tools into what its model can call."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from annotated_agents.models.messages import ToolSpec
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.call import Call, Caller
from annotated_agents.tools.toolbox import Function, Toolbox


def toolbox_for(
    caller: Caller, assembly: Assembly, tools: Sequence[Function], *, with_servers: bool = True
) -> Toolbox:
    """Return the dispatcher for one caller's chat. A repeated name is an error."""
    functions = (
        function
        for action in assembly.actions.values()
        if not action.is_hidden and (with_servers or not action.served_tools)
        for function in _functions(action, caller, assembly)
    )
    return Toolbox([*functions, *tools], assembly.policy)


def _functions(action: Action, caller: Caller, assembly: Assembly) -> Iterator[Function]:
    def function(spec: ToolSpec) -> Function:
        def call(arguments: Mapping[str, Any]) -> Call:
            given = (
                {"tool": spec.name, "arguments": arguments} if action.served_tools else arguments
            )
            return Call(action.name, given, caller)

        return Function(
            spec,
            str(action.site),
            lambda arguments: assembly.pipelines[action.name](call(arguments)),
            lambda: all(gate(call({})) for gate in action.gates),
        )

    if action.served_tools:
        return map(function, action.served_tools())
    return iter([function(ToolSpec(action.name, action.description, action.parameters.schema))])
