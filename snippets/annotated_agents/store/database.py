"""The SQLite database that holds an agent's conversations and approvals, in memory or in a file."""

import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from annotated_agents.core.execution import invoke

FORMAT = 2
_APPLICATION_ID = int.from_bytes(b"AAMe")
_BUSY_SECONDS = 30

# With AUTOINCREMENT an id is never used again, so a stale one cannot name another caller's row.
_SCHEMA = (
    """CREATE TABLE exchanges
    (id INTEGER PRIMARY KEY AUTOINCREMENT, agent, caller, conversation, messages)""",
    "CREATE INDEX exchanges_by_conversation ON exchanges (agent, caller, conversation, id)",
    """CREATE TABLE approvals (id PRIMARY KEY, agent, call, request, ttl_seconds, expires_at,
    is_approved, UNIQUE (agent, call))""",
    "CREATE INDEX approvals_by_expiry ON approvals (agent, expires_at)",
    "CREATE INDEX approvals_by_decision ON approvals (agent, is_approved)",
    """CREATE TABLE paused_turns
    (approval PRIMARY KEY, exchange INTEGER REFERENCES exchanges ON DELETE CASCADE)""",
    "CREATE INDEX paused_turns_by_exchange ON paused_turns (exchange)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_FROM_FORMAT_1 = (
    "ALTER TABLE exchanges RENAME TO earlier",
    *_SCHEMA,
    "INSERT INTO exchanges SELECT id, agent, caller, '', messages FROM earlier",
    "DROP TABLE earlier",
)

_Result = TypeVar("_Result")


class Database:
    """It is in memory until `use_file` is called, which happens while the agent is built."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._lock = threading.Lock()

    def use_file(self, path: Path) -> None:
        """Create the file, or bring an earlier format up to date in one transaction."""
        self._path = path.absolute()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(mode=0o600)
        with self.transaction() as db:
            owner, version, has_tables = (
                db.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", "schema_version")
            )
            if has_tables and owner != _APPLICATION_ID:
                raise ValueError("it is another program's database")
            if version > FORMAT:
                raise ValueError(f"it has format {version}, and this release reads up to {FORMAT}")
            if version < FORMAT:
                for statement in _FROM_FORMAT_1 if has_tables else _SCHEMA:
                    db.execute(statement)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Hold the database, against other threads and processes, and commit at the end."""
        with self._lock, self._connected() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    async def run(self, work: Callable[..., _Result], /, *arguments: Any) -> _Result:
        """Call a function that uses the database. Only a file is slow enough to need a thread."""
        result: _Result = await invoke(work, *arguments) if self._path else work(*arguments)
        return result

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if self._path is None:
            yield self._in_memory
        else:
            with closing(_connect(self._path)) as db:
                yield db

    @cached_property
    def _in_memory(self) -> sqlite3.Connection:
        db = _connect(":memory:")
        weakref.finalize(self, db.close)
        for statement in _SCHEMA:
            db.execute(statement)
        return db


def storable(name: str) -> str | bytes:
    """Return a name as SQLite can hold it. One with a lone surrogate becomes distinct bytes."""
    try:
        str(name).encode()
    except UnicodeEncodeError:
        return name.encode(errors="surrogatepass")
    return name if isinstance(name, str | int) else str(name)


def _connect(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA secure_delete = ON")  # What `forget` deletes must not stay in the file.
    return db
