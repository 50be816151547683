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
from docwire.running.isolation import Sandbox
from docwire.running.limits import Limits, Stopped
from docwire.running.python_code import Rewriter, run_python
from docwire.running.requirements import unmet
from docwire.running.sources import Source, Sources
from docwire.running.watchdog import Watchdog


@dataclass
class Conditions:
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

    def __init__(self, group: Group, conditions: Conditions) -> None:
        self._group = group
        self._conditions = conditions
        self._sandbox: Sandbox | None = None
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
        return explain(error, self._sources, self._conditions.project.root, contract.where)

    def close(self) -> None:
        """End the pass."""
        if self._sandbox is not None:
            self._sandbox.close()
        self._sandbox, self._next = None, 0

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
                raise FindingError(found.where, cause, found.mend, found.detail) from error

    def _run_one(self, contract: Contract, fixture: Callable[[str], Any]) -> None:
        if contract.runner is Runner.NONE:
            return
        conditions = self._conditions
        settings = conditions.project.settings
        sandbox = self._sandbox = self._sandbox or self._open(contract)
        vars(sandbox.module).update({name: fixture(name) for name in contract.options.fixtures})
        if conditions.on_start:
            conditions.on_start(contract)
        seconds = conditions.longest and min(
            contract.options.timeout or settings.timeout, conditions.longest
        )
        is_python = contract.runner is Runner.PYTHON
        checked = settings.check_output and contract.runner is not Runner.DOCTEST
        marks = output.find_marks(contract.code, is_python=is_python) if checked else {}
        limits = conditions.limits = Limits(seconds, conditions.watchdog)
        try:
            with limits:
                printed = self._execute(contract, sandbox, fixture, listen=bool(marks))
        except (KeyboardInterrupt, SystemExit, pytest.exit.Exception) as error:
            if error is limits.stop:
                raise
            # Left alone, these would end the whole run, and perhaps with exit code 0.
            found = self.explain(error, contract)
            cause = f"the contract ended early with {found.cause}"
            raise FindingError(found.where, cause, detail=found.detail) from error
        finally:
            conditions.limits = None
        if marks:
            output.compare(contract.code, marks, printed, is_python=is_python)

    def _open(self, contract: Contract) -> Sandbox:
        project = self._conditions.project
        directory = None
        if (now := os.getcwd()) != self._conditions.home:
            directory = Path(now)  # A fixture chose it.
        elif project.settings.cwd != "temp":
            is_root = project.settings.cwd == "root"
            directory = project.root if is_root else (project.root / contract.page).parent
        sandbox = Sandbox(directory, self._conditions.folders, self._conditions.scratch)
        self._sources = sandbox.sources
        return sandbox

    def _execute(
        self, contract: Contract, sandbox: Sandbox, fixture: Callable[[str], Any], *, listen: bool
    ) -> list[output.Printed]:
        if not contract.runner.is_python:
            return [output.Printed(text, 0) for text in self._run_program(contract).splitlines()]
        namespace, instrument = vars(sandbox.module), self._conditions.instrument
        rewrite = instrument or self._conditions.rewrite_asserts
        lines, examples = list(contract.code), None
        if contract.runner is Runner.DOCTEST:
            from docwire.running import doctests  # Importing doctest brings in pdb and unittest.

            examples, lines = doctests.parse_session(contract.code)
        source = Source.of(self._conditions.project.root, lines, str(contract.where))
        sandbox.sources.add(source)
        namespace["__file__"] = source.filename
        nothing: list[output.Printed] = []
        with (
            output.listening(namespace, source.first)
            if listen
            else nullcontext(nothing) as printed,
            expecting(contract, namespace) if contract.options.raises else nullcontext(),
        ):
            if examples is None:
                run_python(source, sandbox, rewrite, fixture, rewrites_only_asserts=not instrument)
            else:
                doctests.run_session(examples, source, sandbox, rewrite)
        return printed

    def _run_program(self, contract: Contract) -> str:
        from docwire.running import programs

        scratch = self._conditions.scratch
        if contract.runner is Runner.SHELL:
            return programs.run_shell(contract, scratch)
        command = self._conditions.project.settings.runners[contract.language]
        return programs.run_command(contract, command, scratch)
