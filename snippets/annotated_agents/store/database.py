"""The database of an agent or a run: in memory, or in a SQLite file."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import ParamSpec, TypeVar

import sqlalchemy as sql

from annotated_agents.core.errors import StoreError
from annotated_agents.core.execution import WorkerPool, current_scope, settle
from annotated_agents.store.migrations import prepare
from annotated_agents.store.schema import metadata

Location = str | os.PathLike[str]
"""The path of a SQLite file. Empty text keeps everything in memory."""

_BUSY_SECONDS = 30

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Database:
    """It is in memory until `open` is called, which happens while the agent is built."""

    def __init__(self) -> None:
        self.location = ""
        self._lock = threading.Lock()
        # Threads of its own, so that slow actions cannot keep a record from being written.
        self._workers = WorkerPool(1)

    def open(self, location: Location) -> None:
        """Create the tables, or bring an earlier format up to date in one transaction."""
        path = Path(location).absolute()
        self.location = str(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
        except OSError as error:
            raise StoreError(f"{path} cannot be used: {error}") from None
        self._engine = _sqlite(partial(_connect, path), sql.NullPool)
        with self.transaction() as db:
            prepare(db, self.location)

    @contextmanager
    def transaction(self, *_subject: str) -> Iterator[sql.Connection]:
        """Commit at the end. Transactions on the same subject, in any process, take turns."""
        try:
            with self._lock, self._engine.begin() as db:
                db.exec_driver_sql("BEGIN IMMEDIATE")
                yield db
        except sql.exc.DBAPIError as error:
            raise StoreError(f"{self.location} cannot be used: {error.orig}") from None

    async def run(
        self,
        work: Callable[_Arguments, _Result],
        /,
        *arguments: _Arguments.args,
        **keywords: _Arguments.kwargs,
    ) -> _Result:
        """Call a function that uses the database. It finishes even if the call is cancelled."""
        if not self.location or current_scope().loop is None:
            return work(*arguments, **keywords)
        job = self._workers.submit(partial(work, *arguments, **keywords))
        await settle(job.future, lambda: None)
        result: _Result = job.future.result()
        return result

    @cached_property
    def _engine(self) -> sql.Engine:
        connection = _connect(":memory:")
        weakref.finalize(self, connection.close)
        engine = _sqlite(lambda: connection, sql.StaticPool)
        metadata.create_all(engine, checkfirst=False)
        return engine


def _sqlite(connect: Callable[[], sqlite3.Connection], pool: type[sql.Pool]) -> sql.Engine:
    return sql.create_engine("sqlite://", creator=connect, poolclass=pool, hide_parameters=True)


def _connect(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA secure_delete = ON")  # What `forget` deletes must not stay in the file.
    return db
