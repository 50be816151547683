"""Leases: how a worker shows the others that it is still at work on a conversation or a call."""

import logging
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

from annotated_agents.core.errors import StoreError
from annotated_agents.store.database import Database
from annotated_agents.store.schema import calls, conversations

LEASE_SECONDS = 20.0
RELEASED = {"holder": None, "lease_until": None}
"""The columns of a row that nobody holds."""

_RENEWALS_PER_LEASE = 4
_log = logging.getLogger("annotated_agents")


class Leases:
    """The leases that one worker holds. They run on real time, whatever the agent's clock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._held: set[str] = set()
        self._lock = threading.Lock()
        self._renewer: threading.Thread | None = None

    def new_holder(self) -> str:
        """Return a name under which to hold rows, whose leases are renewed until `drop`."""
        holder = f"{uuid.uuid4().hex} {os.getpid()} {_machine()}"
        with self._lock:
            self._held.add(holder)
            if self._database.location and not (self._renewer and self._renewer.is_alive()):
                self._renewer = threading.Thread(target=self._renew, name="leases", daemon=True)
                self._renewer.start()
        return holder

    def drop(self, holder: str) -> None:
        """Stop renewing a holder's leases."""
        with self._lock:
            self._held.discard(holder)

    def held_by(self, holder: str) -> dict[str, Any]:
        """Return the columns of a row that is held from now on."""
        return {"holder": holder, "lease_until": time.time() + LEASE_SECONDS}

    def is_held(self, row: Any) -> bool:
        """Return whether a worker that is still alive holds a row."""
        if row.holder is None:
            return False
        return row.holder in self._held or (row.lease_until > time.time() and _may_run(row.holder))

    def _renew(self) -> None:
        while True:
            time.sleep(LEASE_SECONDS / _RENEWALS_PER_LEASE)
            with self._lock:
                if not (holders := list(self._held)):
                    self._renewer = None
                    return
            try:
                for table in (conversations, calls):
                    with self._database.transaction() as db:
                        held = table.update().where(table.c.holder.in_(holders))
                        db.execute(held.values(lease_until=time.time() + LEASE_SECONDS))
            except StoreError as error:
                _log.warning("a lease could not be renewed: %s", error)


def _machine() -> str:
    """Process ids mean the same only on one host, and on Linux within one namespace."""
    with suppress(OSError):
        return f"{socket.gethostname()}/{os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()


def _may_run(holder: str) -> bool:
    """A worker on this machine is known to have died before its lease runs out."""
    _, process, machine = holder.split(" ", 2)
    if os.name == "posix" and machine == _machine():
        try:
            os.kill(int(process), 0)
        except OSError as error:
            return not isinstance(error, ProcessLookupError)
    return True
