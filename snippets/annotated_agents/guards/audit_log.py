"""`@AuditLog`: a line of JSON before each call takes effect, and one with its outcome."""

import logging
import os
import sys
import uuid
from dataclasses import KW_ONLY, dataclass
from datetime import UTC, datetime
from functools import partial
from io import FileIO
from pathlib import Path
from typing import Any

from annotated_agents.core.values import as_json
from annotated_agents.guards.guard import Guard
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.annotation import Place
from annotated_agents.pipeline.call import (
    Call,
    Handler,
    Outcome,
    report_overrun,
    reporting,
)
from annotated_agents.pipeline.order import Stage

if sys.platform != "win32":
    import fcntl

FORMAT = 2

_log = logging.getLogger("annotated_agents")
_Record = dict[str, Any]


@dataclass(frozen=True)
class AuditLog(Guard):
    """Appends each call to a JSON Lines file. If the file cannot be opened, the call fails."""

    places = Place.ROLE | Place.ACTION | Place.TOOL
    identified_by = ("path",)

    path: str | os.PathLike[str] = "audit.jsonl"
    """The file to append to. A missing one is created, readable only by its owner."""
    _: KW_ONLY
    include_args: bool = True
    """Records the arguments, with their secrets hidden."""
    include_result: bool = False
    """Records the result, with its secrets hidden."""

    def bind_action(self, action: Action) -> None:
        """Add the stage."""
        path = Path(self.path).absolute()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _opened(path).close()
        except OSError as error:
            raise action.site.error(self, f"cannot be written: {error}", "path") from None

        async def audit(call: Call, proceed: Handler) -> Any:
            host = call.origin.host
            about: _Record = {
                "id": uuid.uuid4().hex,
                "agent": host.name,
                "caller": call.origin.stored_caller or None,
                "action": call.action,
            }
            if self.include_args:
                about["arguments"] = action.mask.data(call.arguments)

            def line(outcome: str) -> _Record:
                time = datetime.fromtimestamp(host.clock.now(), UTC)
                return {"format": FORMAT, "time": time, **about, "outcome": outcome}

            def ending(outcome: Outcome, result: Any, error: BaseException | None) -> _Record:
                if error is not None:
                    return line(outcome) | {"error": action.mask.error(error, call.arguments)}
                if self.include_result:
                    return line(outcome) | {"result": action.mask.data(result, call.arguments)}
                return line(outcome)

            async def announce() -> None:
                _append(path, line("started"))

            def report(result: Any, error: BaseException | None) -> None:
                _append_outcome(path, ending(call.outcome(error), result, error))
                report_overrun(call.progress, report_late)

            def report_late(result: Any, error: BaseException | None) -> None:
                record = ending(call.late_outcome(error), result, error)
                _append_outcome(path, record | {"late": True})

            call.progress.before_effect += (announce,)
            return await reporting(call, proceed, report)

        action.announce_effects()
        action.wrap(Stage.AUDIT, audit)


def _opened(path: Path) -> FileIO:
    return FileIO(path, "a+", opener=partial(os.open, mode=0o600))


def _append_outcome(path: Path, record: _Record) -> None:
    """An error here would have the caller repeat a call that has taken effect."""
    try:
        _append(path, record)
    except OSError as error:
        _log.error("the outcome of `%s` could not be audited: %s", record["action"], error)


def _append(path: Path, record: _Record) -> None:
    """Write a line in one piece, so that lines from threads and processes never mix."""
    line = f"{as_json(record)}\n".encode()
    with _opened(path) as log:  # Each time, so that the file can be rotated.
        if sys.platform != "win32":  # Or another's unfinished write could look like a torn line.
            fcntl.flock(log, fcntl.LOCK_EX)
        # After a crash or a full disk, this line must not join half of the last one.
        if log.seek(0, os.SEEK_END):
            log.seek(-1, os.SEEK_END)
            line = line if log.read(1) == b"\n" else b"\n" + line
        if log.write(line) != len(line):
            raise OSError(f"only a part of a line could be written to {path}")
