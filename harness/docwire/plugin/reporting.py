"""Put a contract's finding into its test report, which is all that leaves a worker."""

import json
import warnings
from collections.abc import Generator
from typing import Any

import pytest

from docwire.contracts.output import OutputMismatchError
from docwire.findings import Finding, inert, is_github_actions, printable, shortened
from docwire.plugin.assignment import REPORT_KEY
from docwire.plugin.items import ContractItem, FindingItem


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Give every failure a place on the page, including those of fixtures and of `xfail`."""
    report = yield
    if not isinstance(item, ContractItem | FindingItem):
        return report
    if isinstance(item, ContractItem) and (details := _details(item, call, report)):
        setattr(report, REPORT_KEY, json.dumps(details))  # JSON carries any file name.
    _make_safe_to_show(report)
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_warning_recorded(warning_message: warnings.WarningMessage) -> None:
    """Keep the text of a warning, which pytest prints at the end, from being a workflow command."""
    if is_github_actions() and inert(text := str(warning_message.message)) != text:
        warning_message.message = inert(text)


def _details(
    item: ContractItem, call: pytest.CallInfo[None], report: pytest.TestReport
) -> dict[str, Any]:
    details: dict[str, Any] = {}
    fixes = item.run.proposed.pop(item.contract.id, ())
    if report.failed:
        error = call.excinfo.value if call.excinfo else None
        if error is None:
            cause = f'the contract passes, but is marked xfail="{item.contract.options.xfail}"'
            finding = Finding(item.contract.where, cause, "remove the option")
        else:
            finding = item.explain(error)
        if not item.config.getoption("fulltrace"):
            report.longrepr = str(finding)
        details = {"where": finding.where, "cause": shortened(finding.cause)}
        fixes = error.fixes if isinstance(error, OutputMismatchError) else ()
    if fixes:
        details["fixes"] = [(fix.line, fix.texts) for fix in fixes]
    return details


def _make_safe_to_show(report: pytest.TestReport) -> None:
    """Cut a flood of output, and keep to text that xdist can send and GitHub will not obey."""
    report.sections = [(title, inert(shortened(text))) for title, text in report.sections]
    if not report.nodeid.isascii() or "\\" in report.nodeid:
        report.keywords = {printable(name): value for name, value in report.keywords.items()}
    if isinstance(report.longrepr, str):
        report.longrepr = inert(printable(report.longrepr))
    elif isinstance(report.longrepr, tuple):
        path, line, reason = report.longrepr
        report.longrepr = (printable(path), line, printable(reason))
