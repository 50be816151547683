"""Put a contract's finding into its test report, which is all that leaves a worker."""

from collections.abc import Generator
from typing import Any

import pytest

from docwire.findings import Finding
from docwire.plugin.items import ContractItem
from docwire.plugin.request import REPORT_KEY
from docwire.running.output import OutputMismatchError


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Give every failure a place on the page, those of fixtures and of `xfail` too."""
    report = yield
    if not report.failed or not isinstance(item, ContractItem):
        return report
    error = call.excinfo.value if call.excinfo else None
    if error is None:
        cause = f'the contract passes, but is marked xfail="{item.contract.options.xfail}"'
        finding = Finding(item.contract.where, cause, "remove the option")
    else:
        finding = item.explain(error)
    if not item.config.getoption("fulltrace"):
        report.longrepr = str(finding)
    details: dict[str, Any] = {"where": tuple(finding.where), "cause": finding.cause}
    if isinstance(error, OutputMismatchError):
        details["fixes"] = [(tuple(fix.line), fix.texts) for fix in error.fixes]
    setattr(report, REPORT_KEY, details)
    return report
