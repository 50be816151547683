"""End the process when a contract ignores its alarm."""

import faulthandler


class Watchdog:
    """A deadline that kills the process. It uses a C thread, so it works without the GIL."""

    def __init__(self, dump_to: int | None = None) -> None:
        """Take the file descriptor for the stack trace. With None, the watchdog does nothing."""
        self._dump_to = dump_to

    def arm(self, seconds: float) -> None:
        """End the process after this many seconds."""
        if self._dump_to is not None:
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._dump_to)

    def disarm(self) -> None:
        """Cancel the deadline."""
        if self._dump_to is not None:
            faulthandler.cancel_dump_traceback_later()
