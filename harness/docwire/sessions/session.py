"""One pytest session, which collects our pages and nothing else."""

import os
import secrets
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import pytest

from docwire.contracts import processes
from docwire.contracts.git import remove_repository_variables
from docwire.findings import UsageError, is_github_actions, printable
from docwire.plugin import DRIVER
from docwire.plugin.request import WATCH_VARIABLE, Request, Watch
from docwire.project.layout import Project
from docwire.sessions.pytest_file import settings_arguments

_MOST_JOBS = 8
"""Every worker reads every page, so more workers than this are seldom faster."""


@dataclass(frozen=True)
class PytestOptions:
    """What the user asked of pytest."""

    jobs: int | None = None
    arguments: Sequence[str] = ()

    def worker_arguments(self, units: int) -> list[str]:
        """Return the arguments that start workers, unless the user's own do."""
        if any(argument.startswith("--tx") for argument in self.arguments):
            return ["--dist=load"]
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return ["-n", str(max(1, min(units, self.jobs or min(cores or 1, _MOST_JOBS))))]


class Driver:
    """The plugin on the controller's side. A subclass says what the session is for."""

    __name__ = DRIVER

    def __init__(self, project: Project, pages: Sequence[str]) -> None:
        if printable(root := str(project.root)) != root:
            cause = "is not UTF-8, so pytest-xdist cannot start workers in it"
            raise UsageError(f"the project's path, {printable(root)}, {cause}; rename the folder")
        self.project = project
        self.request = Request(pages=list(pages), scratch="")
        self.watch: Watch | None = None
        """Set this to have the workers note what their results depend on."""
        self._token = secrets.token_hex()

    def run(self, arguments: Sequence[str]) -> int:
        """Run pytest and return its exit code. No process outlives the call."""
        with ExitStack() as undo:
            self.request["scratch"] = undo.enter_context(
                tempfile.TemporaryDirectory(prefix="docwire-", ignore_cleanup_errors=True)
            )
            undo.callback(os.environ.update, os.environ.copy())
            undo.callback(processes.end_run, self._token)
            undo.callback(os.environ.pop, processes.RUN_VARIABLE)
            os.environ[processes.RUN_VARIABLE] = self._token
            remove_repository_variables()
            if is_github_actions():
                # Whatever an example prints, GitHub obeys none of it until it sees the token again.
                resume = secrets.token_hex()
                print(f"::stop-commands::{resume}", flush=True)
                undo.callback(print, f"\n::{resume}::", flush=True)
            ours = [*self.selection(), "-p", "docwire", "-p", "xdist", "--no-header"]
            if self.watch:
                undo.callback(os.environ.pop, WATCH_VARIABLE)
                os.environ[WATCH_VARIABLE] = f"{os.getpid()} {self.watch} {self.request['scratch']}"
                ours += ["-p", "docwire.plugin.watching"]
            ours += settings_arguments(self.project.root, self.request["scratch"])
            # We are a plugin too, and were imported before pytest could rewrite our asserts.
            ours += ["-W", "ignore::pytest.PytestAssertRewriteWarning"]
            return pytest.main([f"--rootdir={self.project.root}", *ours, *arguments], [self])

    def selection(self) -> list[str]:
        """Return the arguments that make pytest collect our pages, and all of them."""
        # With no page there is still a library to describe, and some path must be named.
        paths = self.project.tops(self.request["pages"]) or [self.project.root]
        # The project's own options are for its own tests, and might deselect contracts.
        os.environ.pop("PYTEST_ADDOPTS", None)
        return [*(os.path.join(".", os.path.relpath(path)) for path in paths), "-o", "addopts="]

    def pytest_configure_node(self, node: Any) -> None:
        """Pass the request on to a worker."""
        # As bytes, because execnet cannot send a file name that is not UTF-8 as text.
        pages = [os.fsencode(page) for page in self.request["pages"]]
        node.workerinput[DRIVER] = {**self.request, "pages": pages}
        node.workerinput["mainargv"] = list(map(printable, sys.argv))  # xdist sends this too.

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """Kill the workers, since one that is stuck in C code would not respond to Ctrl-C."""
        if excinfo.type is KeyboardInterrupt:
            # With setproctitle installed, a worker's title overwrites the variable that marks it.
            processes.end(processes.descendants())
            processes.end_run(self._token)
