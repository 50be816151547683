"""In a plain `pytest` run each contract stays an item, but a page's items are run in one batch."""

from collections.abc import Iterator
from itertools import groupby, zip_longest

import pytest

from docwire.pages.model import Contract
from docwire.plugin import private
from docwire.plugin.batch import Batch, is_unwatched
from docwire.plugin.items import ContractItem
from docwire.plugin.journal import BATCH_NAME
from docwire.plugin.nodes import PageNode
from docwire.running.group_run import RunContext


class InlineBatches:
    """The first item of a page runs them all, and each one then logs its own report."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._batches: dict[pytest.Item, tuple[list[ContractItem], pytest.Item | None]] = {}
        self._running: list[ContractItem] = []
        self._reports: dict[str, pytest.TestReport] = {}

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Find the runs of plain items, as they were selected and ordered."""
        if not is_unwatched(session.config):
            return
        runs = [list(items) for _, items in groupby(session.items, key=lambda item: item.parent)]
        for items, following in zip_longest(runs, [each[0] for each in runs[1:]]):
            page = items[0].parent
            plain = [x for x in items if isinstance(x, ContractItem) and not x.own_markers]
            if (
                isinstance(page, PageNode)
                and plain == items
                and plain[1:]
                and not any(page.iter_markers())
            ):
                self._batches[items[0]] = plain, following

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> bool | None:
        """Log an item's report, or leave the item to pytest."""
        if item in self._batches and item.parent:
            self._running, following = self._batches.pop(item)
            batch = Batch.from_parent(
                item.parent, name=BATCH_NAME, context=self._context, progress=self
            )
            for report in private.run_unlogged(batch, following):
                if not report.passed:
                    item.ihook.pytest_runtest_logreport(report=report)
        if (own := self._reports.pop(item.nodeid, None)) is None:
            return None
        item.ihook.pytest_runtest_logstart(nodeid=own.nodeid, location=own.location)
        item.ihook.pytest_runtest_logreport(report=own)
        item.ihook.pytest_runtest_logfinish(nodeid=own.nodeid, location=own.location)
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """After Ctrl-C, count the contracts that had ended."""
        for report in self._reports.values():
            session.ihook.pytest_runtest_logreport(report=report)

    def contracts(self) -> Iterator[Contract]:
        """Yield the contracts of the batch that is running."""
        return (item.contract for item in self._running)

    def ended(self, report: pytest.TestReport) -> None:
        """Keep a report until its item's turn."""
        self._reports[report.nodeid] = report
