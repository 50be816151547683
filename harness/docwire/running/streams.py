"""The standard streams that a contract is given."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self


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

    def write(self, text: str) -> int:
        """Write text, to the diversion if there is one."""
        divert = self.diversions.get(self._descriptor)
        if divert is None or not isinstance(text, str):  # The real stream refuses what is not text.
            written: int = self._stream.write(text)
            return written
        divert(text)
        return len(text)

    def writelines(self, texts: Iterable[str]) -> None:
        """Write each text."""
        for text in texts:
            self.write(text)

    def unwrapped(self) -> Any:
        """Return the stream that this one stands in for."""
        return self._stream
