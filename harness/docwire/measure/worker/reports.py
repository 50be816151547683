"""Run one item of a trial through pytest, and keep what its reports say."""

from collections.abc import Generator
from warnings import WarningMessage

import pytest

from docwire.measure.observations import Lines
from docwire.measure.trial.trial import Trial
from docwire.measure.worker.phases import PhaseTracing
from docwire.plugin import private


class ReportListener:
    """A pytest plugin that keeps what the reports on the running item say."""

    def __init__(self, phases: PhaseTracing) -> None:
        self._phases = phases
        self.reports: list[pytest.TestReport] = []
        self.error: BaseException | None = None
        self.warnings: set[str] = set()
        self.lines_before_failure: Lines = {}
        self.stops_at_failure = True
        self._trial: Trial

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Keep the first exception, which a report does not hold."""
        report = yield
        if report.failed and call.excinfo and self.error is None:
            self.error = call.excinfo.value
            if self.stops_at_failure:
                self.lines_before_failure = self._trial.lines
                item.session.shouldstop = "failed"  # pytest now tears every fixture down.
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Keep a report."""
        self.reports.append(report)

    def pytest_warning_recorded(self, warning_message: WarningMessage) -> None:
        """Keep where a warning came from. Its text may hold a value that varies."""
        if not issubclass(warning_message.category, ResourceWarning):  # It comes at any time.
            self.warnings.add(f"{warning_message.category.__name__} {warning_message.lineno}")

    def run(self, item: pytest.Item, following: pytest.Item | None, trial: Trial) -> None:
        """Run an item, with its fixtures, as part of a trial."""
        self.reports, self.error, self._trial = [], None, trial
        private.skip_report_details(item)
        with trial:
            self._phases.begin(trial.tracer)
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)

    @property
    def has_failed(self) -> bool:
        """Whether the last item failed in any phase."""
        return any(report.failed for report in self.reports)

    @property
    def was_skipped(self) -> bool:
        """Whether the last item was skipped, or failed as it was marked to."""
        return any(report.skipped for report in self.reports)

    @property
    def output(self) -> str:
        """What the last item printed and logged."""
        return "".join(text for report in self.reports[-1:] for _, text in report.sections)
