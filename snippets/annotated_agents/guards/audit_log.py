"""`@AuditLog`: one line of JSON for each call, whether it ran, failed or was refused."""

import os
import sys
from dataclasses import KW_ONLY, dataclass
from datetime import UTC, datetime
from functools import partial
from io import FileIO
from pathlib import Path
from typing import Any

from annotated_agents.core.clock import Clock
from annotated_agents.core.values import as_json
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import (
    Call,
    Handler,
    Outcome,
    outcome_of,
    report_overrun,
    reporting,
)
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation

if sys.platform != "win32":
    import fcntl

FORMAT = 1

_Record = dict[str, Any]


@dataclass(frozen=True)
class AuditLog(RoleAnnotation):
    """Appends each call to a JSON Lines file. If the file cannot be opened, the call fails."""

    places = Place.ROLE | Place.ACTION | Place.TOOL

    path: str | os.PathLike[str] = "audit.jsonl"
    """The file to append to. A missing one is created, readable only by its owner."""
    _: KW_ONLY
    include_args: bool = True
    """Records the arguments, with their masked fields hidden."""
    include_result: bool = False
    """Records the result, with its masked fields hidden."""

    def bind_action(self, action: Action, agent_name: str, clock: Clock) -> None:
        """Add the stage."""
        path = Path(self.path).absolute()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _opened(path).close()
        except OSError as error:
            raise action.site.error(self, f"cannot be written: {error}", "path") from None

        async def audit(call: Call, proceed: Handler) -> Any:
            opening: dict[str, Any] = {
                "format": FORMAT,
                "time": datetime.fromtimestamp(clock.now(), UTC),
                "agent": agent_name,
                "caller": call.caller.id,
                "action": call.action,
            }
            if self.include_args:
                opening["arguments"] = action.mask.data(call.arguments)

            def record(outcome: Outcome, result: Any, error: BaseException | None) -> _Record:
                ending: _Record = {"outcome": outcome}
                if error is not None:
                    ending["error"] = action.mask.error(error, call.arguments)
                elif self.include_result:
                    ending["result"] = action.mask.data(result, call.arguments)
                return opening | ending

            def report(result: Any, error: BaseException | None) -> None:
                _append(log, record(call.outcome(error), result, error))
                report_overrun(call.progress, report_late)

            def report_late(result: Any, error: BaseException | None) -> None:
                with _opened(path) as reopened:
                    _append(reopened, record(outcome_of(error), result, error) | {"late": True})

            with _opened(path) as log:  # Each time, so that the file can be rotated.
                return await reporting(call, proceed, report)

        action.wrap(Stage.AUDIT, audit)


def _opened(path: Path) -> FileIO:
    return FileIO(path, "a+", opener=partial(os.open, mode=0o600))


def _append(log: FileIO, record: _Record) -> None:
    """Write a line in one piece, so that lines from threads and processes never mix."""
    line = f"{as_json(record)}\n".encode()
    if sys.platform != "win32":
        fcntl.flock(
            log, fcntl.LOCK_EX
        )  # Or another's unfinished write could look like a torn line.
    # After a crash or a full disk, this line must not join half of the last one.
    is_torn = log.seek(0, os.SEEK_END) and log.seek(-1, os.SEEK_END) >= 0 and log.read(1) != b"\n"
    log.write(b"\n" + line if is_torn else line)
    if sys.platform != "win32":
        fcntl.flock(log, fcntl.LOCK_UN)
