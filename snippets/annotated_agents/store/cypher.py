"""Run Cypher, with parameters, on an embedded Ladybug database or on a Neo4j server."""

import os
import weakref
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote, urlsplit

from annotated_agents.core.errors import BindingError, ServiceError
from annotated_agents.core.extras import import_extra
from annotated_agents.core.secrets import redact, without_url_secrets
from annotated_agents.core.values import valid_unicode

Rows = list[dict[str, Any]]

_NEO4J_SCHEMES = tuple(kind + tls for kind in ("neo4j", "bolt") for tls in ("", "+s", "+ssc"))
_TIMEOUT_SECONDS = 30
# By default Ladybug reserves most of the machine's memory, and 8 TB of address space.
_LADYBUG_LIMITS = {"buffer_pool_size": 2**28, "max_db_size": 2**36}


class Cypher(Protocol):
    """A graph database. Its errors are `ServiceError`s that hold no password."""

    kind: str
    """`ladybug` or `neo4j`."""

    def read(self, query: str, parameters: Mapping[str, Any]) -> Rows:
        """Return the rows of a query, which the database does not let change the graph."""

    def write(self, query: str, parameters: Mapping[str, Any]) -> Rows:
        """Run a statement that may change the graph, and return its rows."""


def open_cypher(location: str) -> Cypher:
    """Return the database at a `ladybug://` or Neo4j location, without opening it yet."""
    scheme, _, rest = location.partition("://")
    if scheme.lower() == "ladybug" and rest:
        return Ladybug(Path(rest).absolute())
    if scheme.lower() in _NEO4J_SCHEMES:
        return Neo4j(location)
    problem = "is not `ladybug://` with a path, `neo4j://` or `bolt://`"
    raise BindingError(f"the graph {without_url_secrets(location)} {problem}")


class Ladybug:
    """It allows one writing process, so the file is opened for each statement, under a lock."""

    kind = "ladybug"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._engine = import_extra("ladybug", "graph")
        self._locks = import_extra("filelock", "graph")

    def read(self, query: str, parameters: Mapping[str, Any]) -> Rows:
        """Return the rows of a query."""
        if not self._path.exists():
            raise ServiceError(f"there is no graph at {self._path}", status=404)
        return self._run(query, parameters, read_only=True)

    def write(self, query: str, parameters: Mapping[str, Any]) -> Rows:
        """Run a statement. The file is created if it is missing."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        return self._run(query, parameters, read_only=False)

    def _run(self, query: str, parameters: Mapping[str, Any], *, read_only: bool) -> Rows:
        try:
            with (
                self._locks.FileLock(f"{self._path}.lock", timeout=_TIMEOUT_SECONDS),
                closing(
                    self._engine.Database(self._path, read_only=read_only, **_LADYBUG_LIMITS)
                ) as db,
                closing(self._engine.Connection(db)) as connection,
            ):
                connection.set_query_timeout(_TIMEOUT_SECONDS * 1000)
                with closing(connection.execute(query, valid_unicode(dict(parameters)))) as result:
                    names = result.get_column_names()
                    return [dict(zip(names, row, strict=True)) for row in result.get_all()]
        except (RuntimeError, OSError) as error:
            status = None if isinstance(error, TimeoutError) else 400
            raise ServiceError(f"the graph at {self._path} failed: {error}", status) from None


class Neo4j:
    """The login is in the URL, or else in `NEO4J_USERNAME` and `NEO4J_PASSWORD`."""

    kind = "neo4j"

    def __init__(self, location: str) -> None:
        self._sdk = import_extra("neo4j", "neo4j")
        self._place, self._password = without_url_secrets(location), ""
        with self._reporting():
            parts = urlsplit(location)
            user = unquote(parts.username or "") or os.environ.get("NEO4J_USERNAME", "neo4j")
            self._password = unquote(parts.password or "") or os.environ.get("NEO4J_PASSWORD", "")
            self._database = unquote(parts.path.strip("/")) or None
            self._driver = self._sdk.GraphDatabase.driver(
                f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}",
                auth=(user, self._password) if self._password else None,
            )
        weakref.finalize(self, self._driver.close)

    def read(self, query: str, parameters: Mapping[str, Any]) -> Rows:
        """Return the rows of a query, from a read transaction."""
        return self._run(query, parameters, self._sdk.READ_ACCESS)

    def write(self, query: str, parameters: Mapping[str, Any]) -> Rows:
        """Run a statement."""
        return self._run(query, parameters, self._sdk.WRITE_ACCESS)

    def _run(self, query: str, parameters: Mapping[str, Any], mode: str) -> Rows:
        with (
            self._reporting(),
            self._driver.session(database=self._database, default_access_mode=mode) as session,
        ):
            timed = self._sdk.Query(query, timeout=_TIMEOUT_SECONDS)
            rows: Rows = session.run(timed, valid_unicode(dict(parameters))).data()
            return rows

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        errors = self._sdk.exceptions
        try:
            yield
        except (errors.Neo4jError, errors.DriverError, OSError, ValueError) as error:
            problem = "the URL is not valid" if type(error) is ValueError else str(error)
            raise ServiceError(
                redact(f"{self._place} failed: {problem}", [self._password])
            ) from None
