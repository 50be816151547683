"""Give a contract's code a file name and line numbers that Python's own tools can follow."""

import ast
import linecache
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from docwire.pages.lines import Line
from docwire.project.layout import is_markdown


@dataclass(frozen=True, slots=True)
class Source:
    """Code that is compiled as lines `first`, `first + 1`, … of `filename`."""

    filename: str
    first: int
    lines: Sequence[Line]
    is_real: bool = False
    """The file on disk is this very Python, so `linecache` can read it unaided."""

    @classmethod
    def of(cls, root: Path, lines: Sequence[Line], label: str) -> "Source":
        """Use the true file and lines. Code from several places is named `label` instead."""
        path, first, _ = lines[0]
        is_one_run = all(line[:2] == (path, first + n) for n, line in enumerate(lines))
        is_docstring = not is_markdown(path) and label.startswith(f"{path}:")
        if is_one_run and not is_docstring:
            return cls(f"{root}/{path}", first, lines, is_real=not is_markdown(path))
        return cls(f"{root}/{label}", 1, lines)

    def text(self, start: int = 0, stop: int | None = None) -> str:
        """Return some of the lines, padded so that the parser gives them their true numbers."""
        code = "\n".join([line.text for line in self.lines[start:stop]])
        return "\n" * (self.first + start - 1) + code + "\n"

    def segment(self, node: ast.expr) -> str:
        """Return the text of an expression. It is quicker than `ast.get_source_segment`."""
        own = self.lines[node.lineno - self.first : (node.end_lineno or 0) - self.first + 1]
        lines = [line.text.encode() for line in own]  # A node's columns count bytes.
        lines[-1] = lines[-1][: node.end_col_offset]
        return b"\n".join(lines)[node.col_offset :].decode()

    def line(self, number: int) -> Line | None:
        """Return the origin of a compiled line."""
        index = number - self.first
        return self.lines[index] if 0 <= index < len(self.lines) else None


class Sources:
    """The code that one group has run so far."""

    def __init__(self) -> None:
        self._by_filename: dict[str, list[Source]] = {}
        self._published: dict[str, list[str]] = {}
        self._in_order: list[Source] = []

    def add(self, source: Source) -> None:
        """Let `inspect.getsource` and pdb see the code, without the prose around it."""
        self._by_filename.setdefault(source.filename, []).append(source)
        self._in_order.append(source)
        if source.is_real:
            return
        shown = self._published.setdefault(source.filename, [])
        start = source.first - 1
        shown += ["\n"] * (start - len(shown))
        shown[start : start + len(source.lines)] = [f"{line.text}\n" for line in source.lines]
        linecache.cache[source.filename] = (0, None, shown, source.filename)

    def line(self, filename: str, number: int) -> Line | None:
        """Return the origin of a frame's line, if a contract holds it."""
        lines = (source.line(number) for source in self._by_filename.get(filename, ()))
        return next(filter(None, lines), None)

    def texts(self) -> list[tuple[str, str]]:
        """Return the file name and the code of each block, in the order in which they ran."""
        return [(source.filename, source.text()) for source in self._in_order]

    def withdraw(self) -> None:
        """Take the code out of `linecache` again."""
        for filename in self._published:
            linecache.cache.pop(filename, None)
