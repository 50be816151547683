"""End the process when a contract ignores its alarm."""

import faulthandler


class Watchdog:
    """It is a C thread, so it fires even while C code holds the GIL."""

    def __init__(self, dump_to: int | None = None) -> None:
        """Without a file for the stack of the contract that it kills, it does nothing."""
        self._dump_to = dump_to

    def arm(self, seconds: float) -> None:
        """End the process after so many seconds."""
        if self._dump_to is not None:
            faulthandler.dump_traceback_later(seconds, exit=True, file=self._dump_to)

    def disarm(self) -> None:
        """Cancel the deadline."""
        if self._dump_to is not None:
            faulthandler.cancel_dump_traceback_later()
