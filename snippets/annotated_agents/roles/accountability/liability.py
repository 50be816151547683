"""A record of every dispatch, and of who answers for it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

from annotated_agents.core.clock import Clock
from annotated_agents.roles.accountability.principal import Principal
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.call import Call, Caller, Outcome, outcome_of, reporting
from annotated_agents.roles.pipeline.order import Stage
from annotated_agents.tools.toolbox import Execution


@dataclass(frozen=True)
class LiabilityRecord:
    """One call of an action or tool. It holds no arguments; for those, see `AuditLog`."""

    time: datetime
    principal: Principal
    caller: str
    name: str
    outcome: Outcome


class LiabilitySink(Protocol):
    """Somewhere to keep records. A list will do."""

    def append(self, record: LiabilityRecord, /) -> None:
        """Keep a record."""


@dataclass(frozen=True)
class LiabilityRecorder:
    """Writes an agent's records, if it has a sink."""

    sink: LiabilitySink | None
    principal: Callable[[], Principal]
    clock: Clock

    def watch(self, action: Action) -> None:
        """Record each call of an action."""

        def report(call: Call, _result: Any, error: BaseException | None) -> None:
            self._write(call.caller, call.action, call.outcome(error))

        if self.sink is not None:
            action.wrap(Stage.LIABILITY, lambda call, proceed: reporting(call, proceed, report))

    def record_tool(self, execution: Execution, caller: Caller) -> None:
        """Record a call of a tool."""
        self._write(caller, execution.call.name, outcome_of(execution.error))

    def _write(self, caller: Caller, name: str, outcome: Outcome) -> None:
        if self.sink is not None:
            time = datetime.fromtimestamp(self.clock.now(), UTC)
            self.sink.append(LiabilityRecord(time, self.principal(), caller.id, name, outcome))
