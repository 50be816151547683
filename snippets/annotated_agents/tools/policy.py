"""The stages that stand between a model and everything that it calls."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from annotated_agents.core.errors import ArgumentError
from annotated_agents.core.execution import invoke
from annotated_agents.guards.approval import copied, require_consent
from annotated_agents.models.messages import ToolCall
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler, Wrapper
from annotated_agents.pipeline.order import Stage
from annotated_agents.pipeline.parameters import Arguments
from annotated_agents.pipeline.timeout import Timeout

ToolCallFilter = Callable[[ToolCall], Any]
"""Returns True to let a call through. Text blocks the call, and tells the model why."""


@dataclass
class Policy:
    """What an agent requires of every call that its model makes."""

    filter: ToolCallFilter | None = None
    confirm_keywords: Collection[str] = ()
    timeout_ms: int = 0

    def stages(self, action: Action) -> Iterator[tuple[Stage, Wrapper]]:
        """Yield the stages to add to an action or a tool when it is the model that calls it."""
        yield Stage.FILTER, partial(self._filter, action)
        if action.tool and (timeout_ms := action.tool.timeout_ms or self.timeout_ms):
            # The time that a person takes to confirm a call does not count.
            stage = (
                Stage.CONFIRMATION if action.has_stage(Stage.CONFIRMATION) else Stage.TOOL_TIMEOUT
            )
            yield stage, Timeout(timeout_ms, action)

    async def _filter(self, action: Action, call: Call, proceed: Handler) -> Any:
        assert call.tool_call is not None
        if isinstance(sent := call.tool_call.arguments, str):
            raise ArgumentError("the arguments must be a JSON object")
        if check := self.filter:
            aliases = {} if action.server else action.parameters.aliases
            shown = replace(call.tool_call, arguments=Arguments(copied(sent), aliases))
            require_consent(await invoke(check, shown), f"`{shown.name}` was blocked")
        return await proceed(call)
