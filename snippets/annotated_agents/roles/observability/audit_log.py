"""`@AuditLog`: one line of JSON for each call, whether it ran, failed or was refused."""

import os
from dataclasses import KW_ONLY, dataclass
from datetime import UTC, datetime
from functools import partial
from io import FileIO
from pathlib import Path
from typing import Any

from annotated_agents.core.values import as_json
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler, reporting
from annotated_agents.roles.pipeline.order import Stage

FORMAT = 1


@dataclass(frozen=True)
class AuditLog(RoleAnnotation):
    """Appends each call to a JSON Lines file. If that cannot be opened, the call is not made."""

    places = Place.ROLE | Place.ACTION

    path: str | os.PathLike[str] = "audit.jsonl"
    """The file. If there is none, it is made, readable by its owner alone."""
    _: KW_ONLY
    include_args: bool = True
    """Records the arguments, masked."""
    include_result: bool = False
    """Records the result, masked."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add the stage."""
        path = Path(self.path).absolute()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with _opened(path) as log:
                _end_torn_line(log)
        except OSError as error:
            raise action.site.error(self, f"cannot be written: {error}", "path") from None

        def audit(call: Call, proceed: Handler) -> Any:
            record: dict[str, Any] = {
                "format": FORMAT,
                "time": datetime.fromtimestamp(assembly.clock.now(), UTC),
                "agent": assembly.name,
                "caller": call.caller.id,
                "action": call.action,
            }
            if self.include_args:
                record["arguments"] = action.mask.data(call.arguments)

            def report(call: Call, result: Any, error: BaseException | None) -> None:
                record["outcome"] = call.outcome(error)
                if error is not None:
                    record["error"] = action.mask.error(error, call.arguments)
                elif self.include_result:
                    record["result"] = action.mask.data(result, call.arguments)
                # One write in append mode, so lines from threads and processes never mix.
                log.write(f"{as_json(record)}\n".encode())

            with _opened(path) as log:  # Each time, so that the file can be rotated.
                return reporting(call, proceed, report)

        action.wrap(Stage.AUDIT, audit)


def _opened(path: Path) -> FileIO:
    return FileIO(path, "a+", opener=partial(os.open, mode=0o600))


def _end_torn_line(log: FileIO) -> None:
    """After a crash or a full disk, the next record must not join half of the last."""
    if log.seek(0, os.SEEK_END) and log.seek(-1, os.SEEK_END) >= 0 and log.read(1) != b"\n":
        log.write(b"\n")
