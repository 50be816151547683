"""Record what a contract prints, in order, and which of its lines printed it."""

import ast
import codecs
import io
import os
import sys
import threading
from types import FrameType
from typing import ClassVar, NamedTuple, Self

from docwire.contracts.sources import Source
from docwire.contracts.streams import StandardStream
from docwire.contracts.taps import MAX_OUTPUT_BYTES, Tap

STATEMENT_HOOK = "__docwire_statement__"
"""The name by which a contract's code calls `Listener.begin_statement`."""


class Printed(NamedTuple):
    """A line of standard output."""

    text: str
    stack: tuple[int, ...] = (0,)
    """The indexes of the lines of code that were running, from the innermost to the top level."""


class Output(NamedTuple):
    """All that a contract printed."""

    lines: list[Printed]
    errors: list[str]
    """The lines of standard error."""
    is_cut: bool = False
    """Standard output passed `MAX_OUTPUT_BYTES`, and the rest is missing."""


class _Chunk(NamedTuple):
    text: str
    stack: tuple[int, ...]
    is_from_python: bool


class Listener:
    """A context manager that records standard output and standard error."""

    active: ClassVar["Listener | None"] = None

    def __init__(self, source: Source, scratch: str | None) -> None:
        self.was_abandoned = False
        self._source = source
        self._scratch = scratch
        self._chunks: list[_Chunk] = []
        self._errors = b""
        self._statement = 0
        self._decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder("utf-8")("replace"), translate=True
        )
        self._lock = threading.RLock()
        self._pid = os.getpid()

    def __enter__(self) -> Self:
        self._stdout = Tap(1, sys.stdout, self._scratch)
        self._stderr = Tap(2, sys.stderr, self._scratch)
        StandardStream.diversions = {1: self._write, 2: self._stderr.write}
        Listener.active = self
        return self

    def __exit__(self, *_error: object) -> None:
        if not self.was_abandoned and os.getpid() == self._pid:
            self._stop()

    def abandon(self) -> None:
        """Stop early, so that a debugger's prompt can be seen."""
        self.was_abandoned = True
        self._stop()

    def begin_statement(self, number: int) -> None:
        """Note that the top-level statement at a line of the source is about to run."""
        if Listener.active is self and os.getpid() == self._pid:
            with self._lock:
                self._collect((self._statement,), is_from_python=False)
                self._statement = number - self._source.first

    def text(self, *, python_only: bool = False) -> str:
        """Return standard output, or only the part that went through `sys.stdout`."""
        return "".join(each.text for each in self._chunks if each.is_from_python or not python_only)

    def output(self) -> Output:
        """Return what was recorded, as lines."""
        lines: list[Printed] = []
        unfinished: list[str] = []
        for text, stack, _ in self._chunks:
            *finished, rest = text.split("\n")
            for ending in finished:
                lines.append(Printed("".join([*unfinished, ending]), stack))
                unfinished = []
            unfinished.append(rest)
        if last := "".join(unfinished):
            lines.append(Printed(last, self._chunks[-1].stack))
        errors = self._errors.decode(errors="replace").splitlines()
        return Output(lines, errors, self._stdout.size > MAX_OUTPUT_BYTES)

    def _write(self, text: str) -> None:
        if os.getpid() != self._pid:  # In a forked child. The parent reads the file.
            self._stdout.write(text)
            return
        with self._lock:
            if Listener.active is not self:
                return  # A thread that outlives the contract has lost the race with `_stop`.
            self._collect((self._statement,), is_from_python=False)
            self._stdout.write(text)
            if self._stdout.size <= MAX_OUTPUT_BYTES:
                self._collect(self._stack(sys._getframe()), is_from_python=True)

    def _collect(self, stack: tuple[int, ...], *, is_from_python: bool) -> None:
        if data := self._stdout.read():
            self._chunks.append(_Chunk(self._decoder.decode(data), stack, is_from_python))

    def _stack(self, frame: FrameType | None) -> tuple[int, ...]:
        indexes = []
        while frame:
            if frame.f_code.co_filename == self._source.filename:
                index = (frame.f_lineno or 0) - self._source.first
                if 0 <= index < len(self._source.lines):
                    indexes.append(index)
            frame = frame.f_back
        return (*indexes, self._statement)

    def _stop(self) -> None:
        with self._lock:
            StandardStream.diversions, Listener.active = {}, None
            try:
                self._collect((self._statement,), is_from_python=False)
                self._errors = self._stderr.read()
            finally:
                self._stderr.close(only_if_unchanged=self.was_abandoned)
                self._stdout.close(only_if_unchanged=self.was_abandoned)


def announce_statements(tree: ast.Module) -> None:
    """Insert a call of `STATEMENT_HOOK` before the top-level statements.

    That places output which comes with no Python stack, such as a subprocess's.
    """
    body = tree.body[:1]
    for node in tree.body[1:]:
        is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
        if node.lineno > body[-1].lineno and not is_future:
            call = ast.Call(ast.Name(STATEMENT_HOOK, ast.Load()), [ast.Constant(node.lineno)], [])
            body.append(ast.fix_missing_locations(ast.copy_location(ast.Expr(call), node)))
        body.append(node)
    tree.body = body
