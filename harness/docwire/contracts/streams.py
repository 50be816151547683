"""The standard streams that a contract is given."""

import io
import os
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

MAX_KEPT_CHARACTERS = 10_000_000
"""How much of one stream a contract may pass on to pytest, which holds all of it in memory."""
CUT_NOTE = "\n… docwire left out the rest of this output …\n"


class Unclosable:
    """A stream that ignores `close`, because closing pytest's capture would end the whole run."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    @property
    def buffer(self) -> "Unclosable":
        """The binary stream below."""
        return Unclosable(self._stream.buffer)

    def detach(self) -> "Unclosable":
        """Return the binary stream, and stay usable."""
        return self.buffer

    def close(self) -> None:
        """Do nothing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class StandardStream(Unclosable):
    """Standard output or standard error, as a contract sees it.

    A logging handler keeps the stream that it was given. So that a later contract can still hear
    that handler, every instance looks in `diversions` each time it writes.
    """

    diversions: ClassVar[dict[int, Callable[[str], None]]] = {}
    """Where text goes instead, by file descriptor, while a contract's output is recorded."""

    def __init__(self, stream: Any, descriptor: int) -> None:
        super().__init__(stream)
        self._descriptor = descriptor
        self._size = 0

    def write(self, text: str) -> int:
        """Write text, to the diversion if there is one."""
        if not isinstance(text, str):  # Libraries write bytes to see whether a stream takes them.
            written: int = self._stream.write(text)
            return written
        if divert := self.diversions.get(self._descriptor):
            divert(text)
        elif self._size <= MAX_KEPT_CHARACTERS:
            self._size += len(text)
            is_cut = self._size > MAX_KEPT_CHARACTERS
            self._stream.write(text[:MAX_KEPT_CHARACTERS] + CUT_NOTE if is_cut else text)
        return len(text)

    @property
    def buffer(self) -> Unclosable:
        """The binary stream below."""
        return _StandardBuffer(self._stream.buffer, self._descriptor)

    def writelines(self, texts: Iterable[str]) -> None:
        """Write each text."""
        for text in texts:
            self.write(text)

    def unwrapped(self) -> Any:
        """Return the stream that this one stands in for."""
        return self._stream


class _StandardBuffer(Unclosable):
    def __init__(self, stream: Any, descriptor: int) -> None:
        super().__init__(stream)
        self._descriptor = descriptor

    def write(self, data: bytes) -> int:
        # Under `--capture=sys` the stream is in memory, and only file descriptors are recorded.
        if isinstance(self._stream, io.BytesIO) and self._descriptor in StandardStream.diversions:
            os.write(self._descriptor, data)
        written: int = self._stream.write(data)
        return written
