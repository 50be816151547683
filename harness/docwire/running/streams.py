"""Keep a contract from closing pytest's capture, which would end the whole run."""

from typing import Any, Self


class Unclosable:
    """A stream that stays open. A discarded wrapper of `sys.stdout.buffer` would close it too."""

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
