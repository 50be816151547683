"""Run a page's contracts as one pytest item, with a report for each.

pytest's three phases, and xdist's messages, cost several times as much as a small contract. They
are spared only where they would do nothing: each contract stands alone, with no fixture or mark,
and no plugin, conftest.py or option looks on.
"""

import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any, Protocol

import pytest

from docwire.pages.model import Contract, Page
from docwire.plugin import private
from docwire.plugin.items import ContractItem, may_want_fixtures, refuse_fixture
from docwire.running.group_run import GroupRun, RunContext

_PHASES = (
    "protocol",
    "logstart",
    "setup",
    "call",
    "teardown",
    "makereport",
    "logreport",
    "logfinish",
)
_HOOKS = ("itemcollected", "collection_modifyitems", *(f"runtest_{each}" for each in _PHASES))
_OPTIONS = (
    "usepdb",
    "trace",
    "setupshow",
    "setuponly",
    "stepwise",
    "maxfail",
    "xmlpath",
    "log_cli_level",
    "log_file",
)
_SETTINGS = {"logging": "log_cli", "faulthandler": "faulthandler_timeout"}
_UNCONCERNED = ("_pytest", "xdist", "__channelexec__", "docwire")
"""execnet gives the third name to xdist's code in a worker."""


class Progress(Protocol):
    """Says what a batch is to run, and is told how it goes."""

    def contracts(self) -> Iterable[Contract]:
        """Yield each contract just before it runs."""

    def ended(self, report: pytest.TestReport) -> None:
        """Take a contract's report."""


def is_plain(page: Page) -> bool:
    """Whether a page's own contracts allow a batch."""
    return not any(
        others
        or may_want_fixtures(each)
        or each.options.skip
        or each.options.xfail
        or each.options.requires
        for each, *others in page.groups
    )


def is_unwatched(config: pytest.Config) -> bool:
    """Whether nothing in this process could tell a batch from separate items."""
    has = config.pluginmanager.has_plugin
    return not (
        config.get_verbosity(config.VERBOSITY_TEST_CASES) > 0
        or config.getoption("capture", "no") not in ("fd", "sys")
        or any(config.getoption(name, None) for name in _OPTIONS)
        or any(has(plugin) and float(config.getini(key) or 0) for plugin, key in _SETTINGS.items())
        or any(
            str(each.function.__module__).partition(".")[0] not in _UNCONCERNED
            for name in _HOOKS
            for each in getattr(config.hook, f"pytest_{name}").get_hookimpls()
        )
    )


class Batch(pytest.Item):
    """It passes whatever its contracts do; their reports go to `progress`."""

    def __init__(self, *, context: RunContext, progress: Progress, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._context = context
        self._progress = progress

    def runtest(self) -> None:
        """Run the contracts."""
        with self._context.watchdog.kept():
            for contract in self._progress.contracts():
                self._progress.ended(self._run(contract))

    def _run(self, contract: Contract) -> pytest.TestReport:
        assert self.parent is not None
        run = GroupRun((contract,), self._context)
        nodeid = f"{self.parent.nodeid}::{contract.name}"
        stops = (KeyboardInterrupt, pytest.exit.Exception)
        call = pytest.CallInfo.from_call(partial(self._call, contract, run), "call", stops)
        if call.excinfo is None:
            place = (self.location[0], contract.where.line - 1, contract.id)
            report = pytest.TestReport(nodeid, place, {}, "passed", None, "call")
            report.duration, report.start, report.stop = call.duration, call.start, call.stop
        else:
            item = ContractItem.from_parent(
                self.parent,
                name=contract.name,
                nodeid=nodeid,
                contract=contract,
                group=(contract,),
                run=run,
            )
            report = self.ihook.pytest_runtest_makereport(item=item, call=call)
        report.sections += private.take_sections(self.config)
        return report

    def _call(self, contract: Contract, run: GroupRun) -> None:
        with warnings.catch_warnings():
            try:
                run.run(contract, refuse_fixture)
            finally:
                run.close()
            private.raise_stray_errors(self.config)
