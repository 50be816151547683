"""The database of an agent or a run: in memory, in a SQLite file, or on a PostgreSQL server."""

import hashlib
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
from annotated_agents.core.extras import import_extra
from annotated_agents.core.secrets import without_url_secrets
from annotated_agents.store.migrations import prepare
from annotated_agents.store.schema import metadata

Location = str | os.PathLike[str]
"""The path of a SQLite file, or a `postgresql://` URL. Empty text keeps everything in memory."""

_BUSY_SECONDS = 30
_SERVER_SCHEMES = ("postgresql", "postgres", "postgresql+psycopg")
_SERVER_DEFAULTS = {"connect_timeout": "10", "tcp_user_timeout": str(_BUSY_SECONDS * 1000)}
_SERVER_THREADS = 4

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Database:
    """It is in memory until `open` is called, which happens while the agent is built."""

    def __init__(self) -> None:
        self.location = ""
        """Where it is, without any password."""
        self._is_server = False
        self._lock = threading.Lock()
        self._process = os.getpid()
        # Threads of its own, so that slow actions cannot keep a record from being written.
        self._workers = WorkerPool(1)

    def open(self, location: Location) -> None:
        """Create the tables, or bring an earlier format up to date in one transaction."""
        location = os.fspath(location).removeprefix("sqlite:///")
        if "://" in location:
            self._open_server(location)
        else:
            self._open_file(Path(location).absolute())
        with self.transaction("format") as db:
            prepare(db, self.location)

    def close(self) -> None:
        """Close the connections to a server. They are opened again if they are needed."""
        if self._is_server:
            _dispose(self._engine, self._process)

    @contextmanager
    def transaction(self, *subject: str) -> Iterator[sql.Connection]:
        """Commit at the end. Transactions on the same subject, in any process, take turns."""
        try:
            with self._on_server(subject) if self._is_server else self._on_sqlite() as db:
                yield db
        except (sql.exc.DBAPIError, sql.exc.TimeoutError) as error:
            # Further lines may quote the values of a row.
            problem = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreError(f"{self.location} cannot be used: {problem}") from None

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

    def _open_file(self, path: Path) -> None:
        self.location = str(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
        except OSError as error:
            raise StoreError(f"{path} cannot be used: {error}") from None
        self._engine = _sqlite(partial(_connect, path), sql.NullPool)

    def _open_server(self, location: str) -> None:
        self.location = without_url_secrets(location)
        if location.partition("://")[0].lower() not in _SERVER_SCHEMES:
            raise StoreError(f"{self.location} is neither a path nor a postgresql:// URL")
        import_extra("psycopg", "postgresql")
        try:
            url = sql.make_url(location)
        except (sql.exc.ArgumentError, ValueError):
            raise StoreError(f"{self.location} is not a valid URL") from None
        if "@" in (url.host or ""):
            raise StoreError(f"{self.location} has an `@` in its password; write that as %40")
        url = url.set(drivername="postgresql+psycopg", query={**_SERVER_DEFAULTS, **url.query})
        self._engine = sql.create_engine(url, hide_parameters=True, pool_pre_ping=True)
        self._is_server, self._workers = True, WorkerPool(_SERVER_THREADS)
        weakref.finalize(self, _dispose, self._engine, self._process)

    @contextmanager
    def _on_sqlite(self) -> Iterator[sql.Connection]:
        """SQLite has one writer, so every transaction takes turns with every other."""
        with self._lock, self._engine.begin() as db:
            db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _on_server(self, subject: tuple[str, ...]) -> Iterator[sql.Connection]:
        with self._lock:
            if self._process != os.getpid():
                _dispose(self._engine, self._process)
                self._process = os.getpid()
        with self._engine.begin() as db:
            if subject:
                key = int.from_bytes(hashlib.sha256(ascii(subject).encode()).digest()[:7])
                db.execute(sql.select(sql.func.pg_advisory_xact_lock(key)))
            yield db

    @cached_property
    def _engine(self) -> sql.Engine:
        connection = _connect(":memory:")
        weakref.finalize(self, connection.close)
        engine = _sqlite(lambda: connection, sql.StaticPool)
        metadata.create_all(engine, checkfirst=False)
        return engine


def _dispose(engine: sql.Engine, process: int) -> None:
    """A forked process drops the connections, and leaves them open for its parent."""
    engine.dispose(close=process == os.getpid())


def _sqlite(connect: Callable[[], sqlite3.Connection], pool: type[sql.Pool]) -> sql.Engine:
    return sql.create_engine("sqlite://", creator=connect, poolclass=pool, hide_parameters=True)


def _connect(path: Path | str) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA secure_delete = ON")  # What `forget` deletes must not stay in the file.
    return db
