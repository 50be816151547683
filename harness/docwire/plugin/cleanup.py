"""What a process that runs contracts sets up before them and clears away after them."""

import faulthandler
import os
import secrets
import threading
import time
from pathlib import Path

import pytest

from docwire.contracts import processes
from docwire.contracts.group_run import RunContext
from docwire.contracts.listening import Listener
from docwire.contracts.watchdog import Watchdog
from docwire.plugin import private
from docwire.plugin.items import ContractItem
from docwire.project.freezing import freeze


def crash_note(scratch: str, worker: str) -> Path:
    """Return the file in which a dying worker leaves its stack."""
    return Path(scratch, f"{worker}.stack")


class ProcessCleanup:
    """A pytest plugin that arms the watchdog, and leaves no process or folder behind."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._own_token = ""
        self._has_contracts = False
        self._status = 1

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Set up the watchdog and the tracking of processes, if there is a contract to run."""
        self._has_contracts = any(isinstance(item, ContractItem) for item in session.items)
        if not self._has_contracts:
            return
        context, config = self._context, session.config
        if config.getoption("usepdb") or config.getoption("trace"):
            context.longest = None
        if all(isinstance(item, ContractItem) for item in session.items):
            freeze()  # The items live to the end, so the collector need not examine them.
        if context.scratch and (worker := private.worker_input(config).get("workerid")):
            note = crash_note(context.scratch, worker)
            dump_to = os.open(note, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            context.watchdog = Watchdog(dump_to)
            faulthandler.enable(dump_to)
            return
        context.watchdog = Watchdog(os.dup(2))
        if not context.scratch:
            self._own_token = os.environ[processes.RUN_VARIABLE] = secrets.token_hex()

    def pytest_enter_pdb(self) -> None:
        """Stop the timeout and the recording of output while someone is at the prompt."""
        if Listener.active:
            Listener.active.abandon()
        if self._context.limits:
            self._context.limits.lift()

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        """Keep the exit status."""
        self._status = int(exitstatus)

    def pytest_unconfigure(self) -> None:
        """Leave no process behind, and let no thread of a contract hold this one open."""
        if not self._has_contracts:
            return
        self._context.folders.clear()
        if self._own_token:
            os.environ.pop(processes.RUN_VARIABLE, None)
            if processes.has_had_children():
                processes.end_run(self._own_token)
        if sum(not thread.daemon for thread in threading.enumerate()) > 1:
            threading.Thread(target=self._exit_after_the_main_thread, daemon=True).start()

    def _exit_after_the_main_thread(self) -> None:
        threading.main_thread().join()
        time.sleep(1)
        os._exit(self._status)
