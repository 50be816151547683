"""A record of every call, and of who is responsible for it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

from annotated_agents.core.clock import Clock
from annotated_agents.core.execution import invoke
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import (
    Call,
    Handler,
    Outcome,
    notifying,
    report_overrun,
)
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.accountability.principal import Principal


@dataclass(frozen=True)
class LiabilityRecord:
    """One call of an action or a tool. It holds no arguments; `AuditLog` records those."""

    time: datetime
    """When the call ended."""
    principal: Principal
    """Who is responsible for the agent."""
    caller: str
    """The id of the caller."""
    name: str
    """The name of the action or the tool."""
    outcome: Outcome
    """How the call ended: `ok`, `replayed`, `fallback`, `refused`, `withheld` or `failed`."""


class LiabilitySink(Protocol):
    """Somewhere to keep records. A list will do."""

    def append(self, record: LiabilityRecord, /) -> None:
        """Keep a record."""


def record_calls(
    action: Action, sink: LiabilitySink, principal: Callable[[], Principal], clock: Clock
) -> None:
    """Give a sink a record of each call of an action or a tool."""

    async def record(call: Call, proceed: Handler) -> Any:
        def write(outcome: Outcome) -> None:
            time = datetime.fromtimestamp(clock.now(), UTC)
            sink.append(LiabilityRecord(time, principal(), call.caller.id, call.action, outcome))

        async def notify(_result: Any, error: BaseException | None) -> None:
            await invoke(write, call.outcome(error))
            report_overrun(call.progress, lambda _result, late: write(call.late_outcome(late)))

        return await notifying(call, proceed, notify)

    action.wrap(Stage.LIABILITY, record)
