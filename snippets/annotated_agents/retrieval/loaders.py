"""Read documents from files, a URL or SQLite."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

from annotated_agents.core.http import MAX_BYTES, exchange, is_url, public_url
from annotated_agents.retrieval.passages import Document

URL_TIMEOUT_MS = 10_000


@dataclass(frozen=True)
class Source:
    """What a loader is asked to read."""

    location: str
    """The `location` of the `Knowledge`."""
    query: str = ""
    """The `query` of the `Knowledge`."""
    skipped: list[str] = field(default_factory=list)
    """A loader adds a line for each thing that it leaves out, and binding warns of it."""


Loader = Callable[[Source], Iterable[Document]]


def load_files(source: Source) -> Iterator[Document]:
    """Read a UTF-8 file, or each one in a folder whose name does not start with a dot."""
    root = Path(source.location)
    root.stat()
    for path in _files(root, source) if root.is_dir() else [root]:
        name = path.relative_to(root).as_posix() if path != root else path.name
        try:
            yield Document(name, _text_of(path), path.stat().st_mtime)
        except UnicodeDecodeError:
            source.skipped.append(f"{path}, which is not UTF-8 text")
        except (OSError, ValueError) as error:
            source.skipped.append(f"{path}: {getattr(error, 'strerror', None) or error}")


def load_nothing(_source: Source) -> list[Document]:
    """Begin a source whose documents are added while the agent runs."""
    return []


def load_url(source: Source) -> Iterator[Document]:
    """Fetch one page."""
    if not is_url(source.location):
        raise ValueError("the location is not an http or https URL")
    reply = exchange("GET", source.location, timeout_ms=URL_TIMEOUT_MS, follow_redirects=True)
    if not reply.media_type.startswith("text/") and not reply.media_type.endswith(("json", "xml")):
        raise ValueError(
            f"{public_url(source.location)} is {reply.media_type or 'untyped'}, not text"
        )
    text = reply.body.decode(reply.encoding, errors="replace").removeprefix("\ufeff")
    yield Document(
        public_url(source.location), _visible(text) if "html" in reply.media_type else text
    )


def load_sqlite(source: Source) -> Iterator[Document]:
    """Make a document of each row of a query. Nothing can be written."""
    path = Path(source.location.removeprefix("sqlite:///")).absolute()
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        cursor = db.execute(source.query)
        for number, row in enumerate(cursor, 1):
            cells = zip((column[0] for column in cursor.description), row, strict=True)
            lines = (
                f"{name}: {cell}" for name, cell in cells if not isinstance(cell, bytes | None)
            )
            yield Document(f"{path.name}, row {number}", "\n".join(lines))


def _files(root: Path, source: Source) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        source.skipped.append(f"{error.filename}: {error.strerror}")

    for folder, folders, names in os.walk(root, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _text_of(path: Path) -> str:
    if not path.is_file():
        raise ValueError("not a regular file")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"over {MAX_BYTES:,} bytes")
    if "\0" in (text := path.read_text(encoding="utf-8-sig")):
        raise ValueError("binary")
    return _visible(text) if path.suffix.lower() in (".html", ".htm") else text


def _visible(html: str) -> str:
    parser = _VisibleText()
    parser.feed(html)
    parser.close()
    return "".join(parser.pieces)


class _VisibleText(HTMLParser):
    """Keeps what a reader sees, with the headings as Markdown."""

    _UNSEEN = frozenset({"script", "style", "template", "title"})
    _BREAKS = frozenset({"p", "div", "br", "li", "tr", "pre", "section", "article", "table"})
    _HEADINGS = frozenset(f"h{level}" for level in range(1, 7))

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unseen = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._unseen += tag in self._UNSEEN
        if tag in self._BREAKS | self._HEADINGS:
            self.pieces.append("\n\n# " if tag in self._HEADINGS else "\n")
        elif tag in ("td", "th"):
            self.pieces.append(" ")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = max(self._unseen - (tag in self._UNSEEN), 0)
        if tag in self._BREAKS | self._HEADINGS:
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.pieces.append(data)
