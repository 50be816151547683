"""On the controller, turn each batch back into the reports of its contracts."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pytest

from docwire.pages.model import Contract
from docwire.plugin.journal import BATCH_NAME, Journal

_LETTERS = {"passed": ".", "failed": "F", "skipped": "s"}


class Batches:
    """A plugin. The pages that it offers are run as batches, if the workers see no objection."""

    def __init__(self) -> None:
        self.pages: Mapping[str, Sequence[Contract]] = {}
        self._scratch = ""
        self._reported: Counter[str] = Counter()
        self._current: pytest.TestReport | None = None
        self._letters = ""

    def offer(self, scratch: str) -> None:
        """Write each page's contracts for the workers, which then need not parse it."""
        self._scratch = scratch
        for page, contracts in self.pages.items():
            Journal(scratch, page).offer(contracts)

    def died(self, crash: pytest.TestReport) -> Contract:
        """Report the contracts that ended before a worker died, and return the one to blame."""
        page = crash.nodeid.rpartition("::")[0]
        contracts, done = self.pages[page], self._report(crash)
        if done == len(Journal(self._scratch, page).results()):
            Journal(self._scratch, page).pass_over()
        self._reported[page] += 1
        return contracts[min(done, len(contracts) - 1)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """Count the contracts and not their batch, which shows all their letters in one write."""
        if report.nodeid.endswith(BATCH_NAME):
            letters = self._letters if report.when == "call" else ""
            return ("", letters, letters) if report.passed else None
        is_in_the_letters = report is self._current and not hasattr(report, "wasxfail")
        return (report.outcome, "", "") if is_in_the_letters else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Report the contracts of a batch that has ended."""
        if report.when == "call" and report.nodeid.endswith(BATCH_NAME):
            self._report(report)

    def _report(self, batch: pytest.TestReport) -> int:
        page, node = batch.nodeid.rpartition("::")[0], batch.node
        results = Journal(self._scratch, page).results()
        self._letters = ""
        first = self._reported[page]
        for contract, result in zip(self.pages[page][first:], results[first:], strict=False):
            if result is None:
                break
            if isinstance(result, float):
                place = (contract.page, contract.where.line - 1, contract.id)
                result = pytest.TestReport(
                    contract.id, place, {}, "passed", None, "call", (), result
                )
            result.node = node  # type: ignore[attr-defined]
            self._current = result
            self._letters += _LETTERS[result.outcome]
            node.config.hook.pytest_runtest_logreport(report=result)
            self._reported[page] += 1
        return self._reported[page]
