"""How the command hands a page to a worker's batch, and learns what came of it.

It goes through files in the run's scratch folder, so that it outlives a worker that dies.
"""

import hashlib
import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from docwire.pages.model import Contract

BATCH_NAME = "<page>"
_STARTED = "started"


class Journal:
    """A page's contracts, and then for each one a note that it started and its report."""

    def __init__(self, scratch: str, page: str) -> None:
        self._file = Path(scratch, hashlib.sha256(os.fsencode(page)).hexdigest())
        self._log: Any = None

    def exists(self) -> bool:
        """Whether the command has offered the page as a batch."""
        return self._file.exists()

    def offer(self, contracts: Sequence[Contract]) -> None:
        """Begin the journal."""
        # Pickled twice, so that reading the results need not rebuild the contracts.
        self._file.write_bytes(pickle.dumps(pickle.dumps(contracts)))

    def contracts(self) -> Iterator[Contract]:
        """Yield, in a worker, the contracts that no earlier worker has started."""
        offered, *entries = self._entries()
        with self._file.open("ab", buffering=0) as self._log:
            for contract in pickle.loads(offered)[entries.count(_STARTED) :]:
                self._log.write(pickle.dumps(_STARTED))
                yield contract

    def ended(self, report: pytest.TestReport) -> None:
        """Note a report. Of a pass, which is nearly always what it is, the time is enough."""
        self._log.write(pickle.dumps(report.duration if report.passed else report))

    def results(self) -> list[float | pytest.TestReport | None]:
        """Return one for each contract that was started: None if it never ended."""
        results: list[Any] = []
        for entry in self._entries()[1:]:
            if entry == _STARTED:
                results.append(None)
            else:
                results[-1] = entry
        return results

    def pass_over(self) -> None:
        """Note the next contract as started, so that no worker runs it."""
        with self._file.open("ab") as log:
            log.write(pickle.dumps(_STARTED))

    def _entries(self) -> list[Any]:
        entries = []
        with self._file.open("rb") as log, suppress(EOFError, pickle.UnpicklingError):
            while True:
                entries.append(pickle.load(log))
        return entries
