"""Divert a standard stream to a temporary file, at the level of file descriptors."""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from docwire.contracts.streams import CUT_NOTE, MAX_KEPT_CHARACTERS, StandardStream

MAX_OUTPUT_BYTES = 1_000_000


class Tap:
    """Collects all that is written to one stream: by Python, by C code or by a child process."""

    def __init__(self, descriptor: int, stream: Any, scratch: str | None) -> None:
        self.size = 0
        """How many bytes `read` has returned."""
        self._stream = stream.unwrapped() if isinstance(stream, StandardStream) else stream
        self._file = tempfile.TemporaryFile(buffering=0, dir=scratch)  # noqa: SIM115
        self._position = self._written = 0
        self._flush()
        # pytest's capture has a descriptor of its own, and a logging handler may be holding it.
        self._stream_descriptor = _descriptor_of(self._stream)
        numbers = {descriptor, self._stream_descriptor or descriptor}
        self._saved = {number: os.dup(number) for number in numbers}
        for number in numbers:
            os.dup2(self._file.fileno(), number, inheritable=number <= 2)

    def write(self, text: str) -> None:
        """Take text that was meant for the stream."""
        if self._written > MAX_KEPT_CHARACTERS:
            return
        self._written += len(text)
        self._file.write(text.encode(errors="replace"))
        if self._stream_descriptor is None:
            self._stream.write(text)  # It is held in memory, as by `capsys`, which may be read now.

    def read(self) -> bytes:
        """Return what has arrived since the last call, until the total passes the limit."""
        if self.size > MAX_OUTPUT_BYTES:
            return b""
        self._flush()
        end = os.fstat(self._file.fileno()).st_size
        if end < self._position:  # The contract has emptied the file, as `capfd` does.
            self._position = 0
        count = min(end - self._position, MAX_OUTPUT_BYTES + 1)
        data = self._read_at(self._position, count) if count else b""
        self._position += len(data)
        self.size += len(data)
        return data

    def close(self, *, only_if_unchanged: bool = False) -> None:
        """Restore the stream, and pass on to it what was written.

        With `only_if_unchanged`, leave alone a descriptor that someone else has since redirected.
        """
        self._flush()
        with self._file:
            for number, saved in self._saved.items():
                if not only_if_unchanged or os.path.sameopenfile(number, self._file.fileno()):
                    os.dup2(saved, number, inheritable=number <= 2)
                os.close(saved)
            if self._stream_descriptor is not None:
                size = os.fstat(self._file.fileno()).st_size
                with open(self._stream_descriptor, "wb", closefd=False) as stream:
                    stream.write(self._read_at(0, min(size, MAX_KEPT_CHARACTERS)))
                    stream.write(CUT_NOTE.encode() if size > MAX_KEPT_CHARACTERS else b"")

    def _read_at(self, position: int, count: int) -> bytes:
        if sys.platform != "win32":
            # Child processes share the file's offset, so it must not move.
            return os.pread(self._file.fileno(), count, position)
        self._file.seek(position)
        return self._file.read(count)

    def _flush(self) -> None:
        for stream in (self._stream, sys.__stdout__):
            with suppress(OSError, ValueError, AttributeError):  # It may be closed, or None.
                stream.flush()  # type: ignore[union-attr]
        _c_flush()(None)


def _descriptor_of(stream: Any) -> int | None:
    with suppress(OSError, ValueError, AttributeError):
        return int(stream.fileno())
    return None


@cache
def _c_flush() -> Callable[[None], object]:
    """Return C's `fflush`. What an extension module prints waits in C's buffers until then."""
    import ctypes

    return ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush
