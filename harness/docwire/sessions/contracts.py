"""Run contracts in workers, so that one that kills its process fails by name."""

import json
import pickle
import re
from collections.abc import Sequence
from typing import Any

import pytest

from docwire.contracts.output_fixes import OutputFix
from docwire.contracts.processes import can_fork
from docwire.findings import Finding, Location, UsageError, printable
from docwire.pages.lines import Line
from docwire.pages.model import Contract, Page
from docwire.plugin import private
from docwire.plugin.arguments import PytestOptions
from docwire.plugin.assignment import REPORT_KEY
from docwire.plugin.cleanup import crash_note
from docwire.plugin.page_forks import PageTrace
from docwire.project.layout import Project
from docwire.sessions.outcomes import Outcome, Run, State
from docwire.sessions.scheduler import PageScheduler, Position
from docwire.sessions.session import Driver

_DEBUGGERS = {"--pdb", "--trace"}


def run_contracts(
    project: Project, pages: Sequence[Page], options: PytestOptions, *, is_watched: bool = False
) -> Run:
    """Run the contracts of some pages, with pytest's progress and failures on standard output."""
    pages = [page for page in pages if page.groups]
    if not pages:
        return Run()
    if printable(root := str(project.root)) != root:
        cause = "is not UTF-8, so pytest-xdist cannot start workers in it"
        raise UsageError(f"the project's path, {printable(root)}, {cause}; rename the folder")
    driver = _ContractDriver(project, pages)
    if _DEBUGGERS & set(options.arguments):
        workers = ["-n0"]  # A debugger needs the terminal, which only this process has.
    elif options.gateways():
        workers = ["--dist=load"]
    else:
        workers = ["-n", str(min(len(pages), options.most_workers()))]
    restarts = f"--max-worker-restart={len(driver.contracts)}"
    status = driver.run(
        ["-q", "-rN", *workers, restarts, *options.arguments], is_watched=is_watched
    )
    if driver.was_interrupted:
        raise KeyboardInterrupt
    if status == pytest.ExitCode.USAGE_ERROR:
        raise UsageError("pytest could not start; its reason is above")
    for contract, variants in driver.variants.items():
        driver.result.outcomes[contract] = Outcome.of_variants(list(variants.values()))
    is_fine = status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    driver.result.is_broken = not is_fine and not driver.result.failures
    return driver.result


class _ContractDriver(Driver):
    def __init__(self, project: Project, pages: Sequence[Page]) -> None:
        super().__init__(project, [page.path for page in pages])
        groups = [group for page in pages for group in page.groups]
        self.contracts = {contract.id: contract for group in groups for contract in group}
        self.result = Run()
        self.was_interrupted = False
        self.variants: dict[str, dict[str, Outcome]] = {}
        """The outcome of each item, by its contract's id and then its own."""
        self._positions = {
            contract.id: Position(contract.page, number, "", index)
            for number, group in enumerate(groups)
            for index, contract in enumerate(group)
        }
        self._pages = {printable(page.path): page.path for page in pages}
        self._collected: set[Any] = set()
        self._scheduler: PageScheduler

    def pytest_xdist_make_scheduler(self, config: pytest.Config) -> PageScheduler:
        # This process has loaded the same conftest files as a worker, and so has the same threads.
        self._scheduler = PageScheduler(config, self._position, reuses_workers=can_fork())
        return self._scheduler

    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        self._collected.add(node)

    def pytest_testnodedown(self, node: Any, error: object) -> None:
        if error and node not in self._collected:
            pytest.exit(f"a worker died before it ran any contract: {error}", returncode=1)
        output = private.worker_output(node)
        traces: list[PageTrace] = pickle.loads(output[REPORT_KEY]) if REPORT_KEY in output else []
        for trace in traces:
            page = self._pages.get(trace.page, trace.page)
            self.result.imported[page] = trace.imported
            if trace.inputs:
                self.result.inputs[page] = trace.inputs
        if not error and not self._scheduler.tests_finished:
            private.replace_worker(node)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.was_interrupted = excinfo.type is KeyboardInterrupt
        super().pytest_keyboard_interrupt(excinfo)

    def pytest_handlecrashitem(
        self, crashitem: str, report: pytest.TestReport, sched: PageScheduler
    ) -> None:
        contract = self._contract(crashitem)
        assert contract is not None
        finding = self._crash(contract, report.node.gateway.id)
        report.when, report.longrepr = "call", printable(str(finding))
        report.location = (printable(contract.page), contract.where.line - 1, crashitem)
        setattr(report, REPORT_KEY, json.dumps({"where": finding.where, "cause": finding.cause}))
        for name in sched.orphans:
            path, line = (self._contract(name) or contract).where
            where, reason = (printable(path), line), printable(f"its group died at {finding.where}")
            skip = pytest.TestReport(name, (*where, name), {}, "skipped", (*where, reason), "call")
            skip.node = report.node  # type: ignore[attr-defined]
            report.node.config.hook.pytest_runtest_logreport(report=skip)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        contract = self._contract(report.nodeid)
        if contract is None or (outcome := _outcome(report, contract)) is None:
            return
        variants = self.variants.setdefault(contract.id, {})
        if report.nodeid not in variants or not variants[report.nodeid].finding:
            variants[report.nodeid] = outcome

    def _contract(self, item: str) -> Contract | None:
        """Return the contract of an item, whose id may end in its parameters."""
        ends = (len(item), *(found.start() for found in re.finditer(r"\[", item)))
        return next(filter(None, (self.contracts.get(item[:end]) for end in ends)), None)

    def _position(self, item: str) -> Position:
        if contract := self._contract(item):
            return self._positions[contract.id]._replace(variant=item.removeprefix(contract.id))
        return Position(item.partition("::")[0], len(self._positions), item, 0)

    def _crash(self, contract: Contract, worker: str) -> Finding:
        note = crash_note(self.assignment["scratch"], worker)
        stack = note.read_text(errors="replace") if note.exists() else ""
        frame = re.search(rf'{re.escape(contract.code[0].path)}", line (\d+)', stack)
        where = Location(contract.code[0].path, int(frame[1])) if frame else contract.where
        if stack.startswith("Timeout"):
            seconds = contract.options.timeout or self.project.settings.timeout
            return Finding(where, f"timed out after {seconds:g} s, and had to be killed")
        fault = re.match(r"Fatal Python error: (.*)", stack)
        return Finding(where, f"the contract's process died{f': {fault[1]}' if fault else ''}")


def _outcome(report: pytest.TestReport, contract: Contract) -> Outcome | None:
    """Return what one phase of an item says about its outcome, if anything."""
    details = json.loads(getattr(report, REPORT_KEY, "{}"))
    fixes = tuple(OutputFix(Line(*line), tuple(texts)) for line, texts in details.get("fixes", ()))
    if report.failed:
        where = Location(*details.get("where", contract.where))
        return Outcome(State.FAILED, Finding(where, details.get("cause", "failed")), fixes)
    if hasattr(report, "wasxfail"):
        return Outcome(State.XFAILED)
    if report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
        return Outcome(State.SKIPPED, skip_reason=reason.removeprefix("Skipped: "))
    return Outcome(State.PASSED, fixes=fixes) if report.when == "call" else None
