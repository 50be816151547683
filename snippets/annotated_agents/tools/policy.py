"""The stages that stand between a model and everything that it calls."""

import copy
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from annotated_agents.core.errors import AccessDeniedError, ArgumentError
from annotated_agents.core.execution import invoke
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
    """What an agent or a run requires of every call that its model makes."""

    filter: ToolCallFilter | None = None
    confirm: Callable[[ToolCall], Any] | None = None
    confirm_keywords: Collection[str] = ()
    timeout_ms: int = 0

    def stages(self, action: Action) -> Iterator[tuple[Stage, Wrapper]]:
        """Yield the stages to add to an action or a tool when it is the model that calls it."""
        yield Stage.FILTER, partial(self._filter, action)
        if (tool := action.tool) is None:
            return
        is_sensitive = not tool.keywords.isdisjoint(map(str.casefold, self.confirm_keywords))
        if needs_confirmation := tool.requires_confirmation or is_sensitive:
            yield Stage.CONFIRMATION, partial(self._confirm, action)
        if timeout_ms := tool.timeout_ms or self.timeout_ms:
            # The time that a person takes to confirm a call does not count.
            stage = Stage.CONFIRMATION if needs_confirmation else Stage.TOOL_TIMEOUT
            yield stage, Timeout(timeout_ms, action)

    async def _filter(self, action: Action, call: Call, proceed: Handler) -> Any:
        assert call.tool_call is not None
        if isinstance(sent := call.tool_call.arguments, str):
            raise ArgumentError("the arguments must be a JSON object")
        if check := self.filter:
            aliases = {} if action.server else action.parameters.aliases
            shown = replace(call.tool_call, arguments=Arguments(_copied(sent), aliases))
            _require_consent(await invoke(check, shown), f"`{shown.name}` was blocked")
        return await proceed(call)

    async def _confirm(self, action: Action, call: Call, proceed: Handler) -> Any:
        assert call.tool_call is not None
        if self.confirm is None:
            raise AccessDeniedError(f"`{action.name}` needs confirmation, and no one can give it")
        shown = replace(
            call.tool_call, arguments=action.parameters.by_alias(_copied(call.arguments))
        )
        _require_consent(await invoke(self.confirm, shown), f"`{action.name}` was not confirmed")
        return await proceed(call)


def _copied(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy, so that a hook cannot change the values that it has agreed to."""
    try:
        return copy.deepcopy(dict(arguments))
    except TypeError:  # Code has passed something like a connection.
        return dict(arguments)


def _require_consent(answer: Any, refusal: str) -> None:
    """Only True is consent, so a hook that forgets to return a value blocks the call."""
    if answer is not True:
        raise AccessDeniedError(f"{refusal}: {answer}" if isinstance(answer, str) else refusal)
