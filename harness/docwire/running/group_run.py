"""Run the contracts of one group, each once and in page order."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from docwire.findings import Finding, FindingError
from docwire.pages.model import Contract, Group, Runner
from docwire.project.layout import Project
from docwire.running import output
from docwire.running.expectations import expecting
from docwire.running.failures import explain
from docwire.running.folders import Folders
from docwire.running.isolation import IsolatedModule
from docwire.running.limits import Limits, Stopped
from docwire.running.python_code import Rewriter, run_python
from docwire.running.requirements import unmet
from docwire.running.sources import Source, Sources
from docwire.running.watchdog import Watchdog


@dataclass
class RunContext:
    """How this process runs contracts. A rerun changes them in its own fork."""

    project: Project
    rewrite_asserts: Rewriter
    home: str
    """The directory that pytest began in."""
    scratch: str | None = None
    watchdog: Watchdog = field(default_factory=Watchdog)
    longest: float | None = float("inf")
    """A cap on every timeout; None lifts them all."""
    instrument: Rewriter | None = None
    """In a rerun, takes the place of `rewrite_asserts`."""
    folders: Folders = field(default_factory=Folders)
    on_start: Callable[[Contract], None] | None = None
    limits: Limits | None = None
    """Those of the contract that is running."""


def skip_reason(contract: Contract) -> str:
    """Return why a contract is not run here, or nothing if it is."""
    return contract.options.skip or unmet(contract.options.requires)


class GroupRun:
    """One pass through a group. Asked for a later contract, it first runs those before it."""

    def __init__(self, group: Group, context: RunContext) -> None:
        self._group = group
        self._context = context
        self._isolated: IsolatedModule | None = None
        self._sources = Sources()
        self._next = 0

    def run(self, contract: Contract, fixture: Callable[[str], Any]) -> None:
        """Run a contract, and raise if it does not hold."""
        index = next(n for n, each in enumerate(self._group) if each is contract)
        if index < self._next:
            self.close()
        earlier, self._next = self._group[self._next : index], index + 1
        for predecessor in earlier:
            self._replay(predecessor, contract, fixture)
        self._run_one(contract, fixture)

    def explain(self, error: BaseException, contract: Contract) -> Finding:
        """Describe what `run` raised."""
        return explain(error, self._sources, self._context.project.root, contract.where)

    def close(self) -> None:
        """End the pass."""
        if self._isolated is not None:
            self._isolated.close()
        self._isolated, self._next = None, 0

    def _replay(self, contract: Contract, asked: Contract, fixture: Callable[[str], Any]) -> None:
        if skip_reason(contract):
            return
        try:
            self._run_one(contract, fixture)
        except (output.OutputMismatchError, pytest.skip.Exception):
            pass  # Neither leaves the group in another state than a full run would.
        except (Exception, Stopped, pytest.fail.Exception) as error:
            if not contract.options.xfail:
                found = self.explain(error, contract)
                cause = f"{found.cause} (in a block that {asked.where} builds on)"
                raise FindingError(found.where, cause, found.fix, found.detail) from error

    def _run_one(self, contract: Contract, fixture: Callable[[str], Any]) -> None:
        if contract.runner is Runner.NONE:
            return
        context = self._context
        settings = context.project.settings
        isolated = self._isolated = self._isolated or self._open(contract)
        vars(isolated.module).update({name: fixture(name) for name in contract.options.fixtures})
        if context.on_start:
            context.on_start(contract)
        seconds = context.longest and min(
            contract.options.timeout or settings.timeout, context.longest
        )
        is_python = contract.runner is Runner.PYTHON
        checked = settings.check_output and contract.runner is not Runner.DOCTEST
        marks = output.find_marks(contract.code, is_python=is_python) if checked else {}
        limits = context.limits = Limits(seconds, context.watchdog)
        try:
            with limits:
                printed = self._execute(contract, isolated, fixture, listen=bool(marks))
        except (KeyboardInterrupt, SystemExit, pytest.exit.Exception) as error:
            if error is limits.stop:
                raise
            # Left alone, these would end the whole run, and perhaps with exit code 0.
            found = self.explain(error, contract)
            cause = f"the contract ended early with {found.cause}"
            raise FindingError(found.where, cause, detail=found.detail) from error
        finally:
            context.limits = None
        if marks:
            output.compare(contract.code, marks, printed, is_python=is_python)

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
    ) -> list[output.Printed]:
        if not contract.runner.is_python:
            return [output.Printed(text, 0) for text in self._run_program(contract).splitlines()]
        namespace, instrument = vars(isolated.module), self._context.instrument
        rewrite = instrument or self._context.rewrite_asserts
        lines, examples = list(contract.code), None
        if contract.runner is Runner.DOCTEST:
            from docwire.running import doctests  # Importing doctest brings in pdb and unittest.

            examples, lines = doctests.parse_session(contract.code)
        source = Source.of(self._context.project.root, lines, str(contract.where))
        isolated.sources.add(source)
        namespace["__file__"] = source.filename
        nothing: list[output.Printed] = []
        with (
            output.listening(namespace, source.first)
            if listen
            else nullcontext(nothing) as printed,
            expecting(contract, namespace) if contract.options.raises else nullcontext(),
        ):
            if examples is None:
                run_python(source, isolated, rewrite, fixture)
            else:
                doctests.run_session(examples, source, isolated, rewrite)
        return printed

    def _run_program(self, contract: Contract) -> str:
        from docwire.running import programs

        scratch = self._context.scratch
        if contract.runner is Runner.SHELL:
            return programs.run_shell(contract, scratch)
        command = self._context.project.settings.runners[contract.language]
        return programs.run_command(contract, command, scratch)
