"""Run the contracts of one group, each once and in page order."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from docwire.contracts import output
from docwire.contracts.expectations import expecting
from docwire.contracts.failures import explain
from docwire.contracts.folders import Folders
from docwire.contracts.isolation import CoroutineRunner, IsolatedModule
from docwire.contracts.limits import Limits, Stopped
from docwire.contracts.listening import Listener, Output
from docwire.contracts.logs import pytest_handlers_aside
from docwire.contracts.output_fixes import OutputFix
from docwire.contracts.python_code import Compiled, Rewriter, compile_python, run_python
from docwire.contracts.requirements import unmet
from docwire.contracts.shown import find_shown
from docwire.contracts.sources import Source, Sources
from docwire.contracts.watchdog import Watchdog
from docwire.findings import Finding, FindingError, Location
from docwire.pages.model import Contract, Group, Runner
from docwire.project.layout import Project

if TYPE_CHECKING:
    import doctest


def _plain_doctest() -> tuple["doctest.OutputChecker", int]:
    import doctest

    return doctest.OutputChecker(), 0


@dataclass
class RunContext:
    """How this process runs contracts. A trial changes these values in its own fork."""

    project: Project
    rewrite_asserts: Rewriter
    home: str
    """The directory that pytest began in."""
    scratch: str | None = None
    watchdog: Watchdog = field(default_factory=Watchdog)
    longest: float | None = float("inf")
    """A cap on every timeout; None lifts them all."""
    instrument: Rewriter | None = None
    """In a trial, this takes the place of `rewrite_asserts`."""
    folders: Folders = field(default_factory=Folders)
    limits: Limits | None = None
    """The limits of the contract that is running."""
    doctest_settings: Callable[[], tuple["doctest.OutputChecker", int]] = _plain_doctest
    """Returns the checker that compares a doctest's output, and the project's option flags."""
    proposes_output: bool = False
    """Whether to work out `#>` comments for the Python blocks that show no output."""


class Fixtures(NamedTuple):
    """What a contract gets from pytest's fixtures."""

    value: Callable[[str], Any]
    loop: Callable[[], CoroutineRunner | None]
    """Returns a way to run a coroutine on the async fixtures' event loop, if there is one."""


def skip_reason(contract: Contract) -> str:
    """Return why a contract is not run here, or "" if it is."""
    if reason := contract.options.skip or unmet(contract.options.requires):
        return reason
    if contract.runner is Runner.DOCTEST and any("SKIP" in line.text for line in contract.code):
        from docwire.contracts import doctests

        if doctests.is_wholly_skipped(contract.code):
            return "every example is marked +SKIP"
    return ""


class GroupRun:
    """One pass through a group. Asked for a later contract, it first runs those before it."""

    def __init__(self, group: Group, context: RunContext) -> None:
        self.proposed: dict[str, tuple[OutputFix, ...]] = {}
        """By contract id, the fixes that would add `#>` comments, if the context asks for them."""
        self._group = group
        self._context = context
        self._isolated: IsolatedModule | None = None
        self._sources = Sources()
        self._next = 0
        self._compiled: dict[str, Compiled] = {}
        """By contract id. A proof runs its contracts three times in one process."""

    def run(self, contract: Contract, fixtures: Fixtures) -> None:
        """Run a contract, and raise if it does not hold."""
        index = next(n for n, each in enumerate(self._group) if each is contract)
        if index < self._next:
            self.close()
        earlier, self._next = self._group[self._next : index], index + 1
        for predecessor in earlier:
            self._replay(predecessor, contract, fixtures)
        self._run_one(contract, fixtures)

    def explain(self, error: BaseException, contract: Contract) -> Finding:
        """Describe what `run` raised."""
        return explain(error, self._sources, self._context.project.root, contract.where)

    def place(self, filename: str, number: int) -> Location | None:
        """Return where a frame's line was written, if a contract of the group holds it."""
        line = self._sources.line(filename, number)
        return line.where if line else None

    def close(self) -> None:
        """End the group's run, and restore what it changed."""
        if self._isolated is not None:
            self._isolated.close()
        self._isolated, self._next = None, 0

    def _replay(self, contract: Contract, asked: Contract, fixtures: Fixtures) -> None:
        if skip_reason(contract):
            return
        try:
            self._run_one(contract, fixtures)
        except (output.OutputMismatchError, pytest.skip.Exception):
            pass  # After either, the group is in the same state as in a full run.
        except (Exception, Stopped, pytest.fail.Exception) as error:
            if not contract.options.xfail:
                found = self.explain(error, contract)
                cause = f"{found.cause} (in a block that {asked.where} builds on)"
                raise FindingError(found.where, cause, found.fix, found.detail) from error

    def _run_one(self, contract: Contract, fixtures: Fixtures) -> None:
        if contract.runner is Runner.NONE:
            return
        context = self._context
        settings = context.project.settings
        isolated = self._isolated = self._isolated or self._open(contract)
        isolated.other_loop = fixtures.loop
        for name in contract.options.fixtures:
            vars(isolated.module)[name] = fixtures.value(name)
        seconds = context.longest and min(
            contract.options.timeout or settings.timeout, context.longest
        )
        is_python = contract.runner is Runner.PYTHON
        checked = settings.check_output and contract.runner is not Runner.DOCTEST
        shown = find_shown(contract.code, is_python=is_python) if checked else []
        listen = bool(shown) or (is_python and context.proposes_output)
        limits = context.limits = Limits(seconds, context.watchdog)
        try:
            with pytest_handlers_aside(), isolated.logging.noting(), limits:
                printed = self._execute(contract, isolated, fixtures.value, listen=listen)
        except (KeyboardInterrupt, SystemExit, pytest.exit.Exception) as error:
            if error is limits.stop:
                raise
            # Left alone, these would end the whole run, and perhaps with exit code 0.
            found = self.explain(error, contract)
            cause = f"the contract ended early with {found.cause}"
            raise FindingError(found.where, cause, detail=found.detail) from error
        finally:
            context.limits = None
        if printed and shown:
            output.compare(contract.code, shown, printed, is_python=is_python)
        elif printed and listen:
            self.proposed[contract.id] = output.additions(contract.code, printed)

    def _open(self, contract: Contract) -> IsolatedModule:
        project = self._context.project
        directory = None
        if (now := os.getcwd()) != self._context.home:
            directory = Path(now)  # A fixture chose it.
        elif project.settings.cwd != "temp":
            is_root = project.settings.cwd == "root"
            directory = project.root if is_root else (project.root / contract.page).parent
        isolated = IsolatedModule(directory, self._context.folders, self._context.scratch)
        self._sources = isolated.sources
        return isolated

    def _execute(
        self,
        contract: Contract,
        isolated: IsolatedModule,
        fixture: Callable[[str], Any],
        *,
        listen: bool,
    ) -> Output | None:
        """Run the code, and return its output if that was recorded."""
        if not contract.runner.is_python:
            return self._run_program(contract)
        namespace, instrument = vars(isolated.module), self._context.instrument
        rewrite = instrument or self._context.rewrite_asserts
        lines, examples = list(contract.code), None
        if contract.runner is Runner.DOCTEST:
            from docwire.contracts import doctests  # Importing doctest brings in pdb and unittest.

            examples, lines = doctests.parse_session(contract.code)
        source = Source.of(self._context.project.root, lines, str(contract.where))
        isolated.sources.add(source)
        namespace["__file__"] = source.filename
        scratch = self._context.scratch
        listener = Listener(source, scratch) if listen else None
        with (
            listener or nullcontext(),
            expecting(contract, namespace) if contract.options.raises else nullcontext(),
        ):
            if examples is None:
                if contract.id not in self._compiled:
                    compiled = compile_python(source, rewrite, has_listener=listen)
                    self._compiled[contract.id] = compiled
                run_python(self._compiled[contract.id], isolated, fixture, listener)
            else:
                settings = self._context.doctest_settings()
                doctests.run_session(examples, source, isolated, rewrite, settings, scratch)
        return listener.output() if listener and not listener.was_abandoned else None

    def _run_program(self, contract: Contract) -> Output:
        from docwire.contracts import programs

        scratch = self._context.scratch
        if contract.runner is Runner.SHELL:
            return programs.run_shell(contract, scratch)
        command = self._context.project.settings.runners[contract.language]
        return programs.run_command(contract, command, scratch)
