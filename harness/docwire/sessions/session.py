"""One pytest session, which collects our pages and nothing else."""

import os
import secrets
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import pytest

from docwire.contracts import processes
from docwire.contracts.git import remove_repository_variables
from docwire.contracts.scratch import scratch_folder
from docwire.findings import is_github_actions
from docwire.plugin import DRIVER, private
from docwire.plugin.arguments import common_arguments, page_arguments
from docwire.plugin.assignment import WATCH_VARIABLE, Assignment
from docwire.project.layout import Project


class Driver:
    """The plugin on the controller's side. It starts pytest, and tells the workers what to do."""

    __name__ = DRIVER

    def __init__(self, project: Project, pages: Sequence[str]) -> None:
        self.project = project
        self.assignment = Assignment(pages=list(pages), scratch="")

    def run(self, arguments: Sequence[str], *, is_watched: bool) -> int:
        """Run pytest and return its exit code. With `is_watched`, workers note their inputs."""
        with ExitStack() as undo:
            scratch = self.assignment["scratch"] = undo.enter_context(scratch_folder())
            remove_repository_variables()
            if is_github_actions():
                # Whatever an example prints, GitHub obeys none of it until it sees the token again.
                resume = secrets.token_hex()
                print(f"::stop-commands::{resume}", flush=True)
                undo.callback(print, f"\n::{resume}::", flush=True)
            ours = page_arguments(self.project, self.assignment["pages"])
            ours += common_arguments(self.project, scratch)
            if is_watched:
                os.environ[WATCH_VARIABLE] = f"{os.getpid()} {scratch}"
                ours += ["-p", "docwire.plugin.watching"]
            return pytest.main([*ours, *arguments], [self])

    def pytest_configure_node(self, node: Any) -> None:
        """Pass the assignment on to a worker."""
        # As bytes, because execnet cannot send a file name that is not UTF-8 as text.
        pages = [os.fsencode(page) for page in self.assignment["pages"]]
        private.send_input(node, DRIVER, {**self.assignment, "pages": pages})

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        """Kill the workers, since one that is stuck in C code would not respond to Ctrl-C."""
        if excinfo.type is KeyboardInterrupt:
            # With setproctitle installed, a worker's title overwrites the variable that marks it.
            processes.end(processes.descendants())
