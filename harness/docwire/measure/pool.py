"""Start measuring workers, and pass each request to one that is idle.

The command itself loads nothing of the project's here, not even a conftest.py, since it is not
confined. The workers run on execnet, as those of xdist do, and take the same `--tx` gateways.
"""

import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import execnet

from docwire.cache.model import ObservedInputs
from docwire.contracts.git import remove_repository_variables
from docwire.contracts.scratch import scratch_folder
from docwire.findings import UsageError, shortened
from docwire.measure.requests import (
    Answer,
    Preload,
    Reply,
    Request,
    Start,
    WatchFrameworks,
    WorkerPlan,
)
from docwire.options.model import FrameworkOption
from docwire.plugin.arguments import PytestOptions

_BOOTSTRAP = """
import pickle, sys
path, folder, plan = pickle.loads(channel.receive())
sys.path[:] = path or sys.path
from docwire.measure.worker.main import serve
serve(channel, folder, pickle.loads(plan))
"""
_SECONDS_TO_EXIT = 5


class Pool:
    """Workers that start at the first request. Use it as a context manager."""

    def __init__(
        self,
        plan: WorkerPlan,
        options: PytestOptions,
        on_import: Callable[[ObservedInputs | None], None],
        on_shortfall: Callable[[str], None],
    ) -> None:
        """`on_import` gets the inputs of every answer, and `on_shortfall` what is not confined."""
        self._plan = plan
        self._options = options
        self._specs = options.gateways() or ["popen"] * _local_workers(plan, options)
        self.size = len(self._specs)
        self.framework_options: tuple[FrameworkOption, ...] = ()
        """The flags, variables and keys that trials are to see."""
        self._on_import = on_import
        self._on_shortfall = on_shortfall
        self._idle: SimpleQueue[_Worker] = SimpleQueue()
        self._lock = threading.Lock()
        self._has_started = False
        self._undo = ExitStack()

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._has_started = True
            self._undo.close()

    def ask(self, request: Request[Answer], imports: Iterable[frozenset[str]]) -> Reply[Answer]:
        """Have a worker answer a request, after it has imported some sets of modules."""
        with self._lock:
            if not self._has_started:
                self._start()
                self._has_started = True
        worker = self._idle.get()
        try:
            if not worker.has_started:
                shortfall, inputs = worker.ask(Start())
                worker.has_started = True
                self._on_import(inputs)
                self._on_shortfall(shortfall)
            if self.framework_options and not worker.watches_frameworks:
                worker.watches_frameworks = True
                self._on_import(worker.ask(WatchFrameworks(self.framework_options)).inputs)
            for modules in imports:
                if modules and modules not in worker.preloaded:
                    worker.preloaded.add(modules)
                    self._on_import(worker.ask(Preload(modules)).inputs)
            return worker.ask(request)
        finally:
            self._idle.put(worker)

    def _start(self) -> None:
        if not hasattr(os, "fork"):
            raise UsageError("measuring the catalog needs fork (Linux or macOS); contracts do not")
        group = execnet.Group(execmodel="main_thread_only")
        self._undo.callback(group.terminate, _SECONDS_TO_EXIT)
        scratch = self._undo.enter_context(scratch_folder())
        remove_repository_variables()
        if not os.environ.get("PYTHONHASHSEED", "").isdecimal():
            os.environ["PYTHONHASHSEED"] = "0"  # Sets then have one order on every worker.
        try:
            for proxy in self._options.gateways("--px"):
                group.makegateway(proxy)
                # The workers behind a proxy can be stopped only while that is still running.
                self._undo.callback(group.terminate, _SECONDS_TO_EXIT)
            gateways = [group.makegateway(spec) for spec in self._specs]
        except (OSError, ValueError, EOFError, KeyError, execnet.HostNotFound) as error:
            raise UsageError(f"a measuring worker cannot be started: {error}") from None
        for number, gateway in enumerate(gateways):
            plan = self._plan._replace(is_first=number == 0)
            self._idle.put(_Worker(gateway, f"{scratch}/{number}", plan))


def _local_workers(plan: WorkerPlan, options: PytestOptions) -> int:
    if not (plan.pages or plan.tests):
        return 1
    # Workers share a server that `allow` names, and would race each other on it.
    return 1 if plan.catalog.allow and not options.jobs else options.most_workers()


class _Worker:
    def __init__(self, gateway: Any, folder: str, plan: WorkerPlan) -> None:
        self.has_started = self.watches_frameworks = False
        self.preloaded: set[frozenset[str]] = set()
        self._log = Path(folder, "log")
        self._channel = gateway.remote_exec(_BOOTSTRAP)
        is_local = gateway.spec.popen and not gateway.spec.via
        path = sys.path if is_local and not gateway.spec.python else None
        self._channel.send(pickle.dumps((path, folder, pickle.dumps(plan))))

    def ask(self, request: Request[Answer]) -> Reply[Answer]:
        try:
            self._channel.send(pickle.dumps(request))
            reply: Reply[Answer] | Exception = pickle.loads(self._channel.receive())
        except (EOFError, OSError, execnet.RemoteError) as error:
            said = self._log.read_text(errors="replace") if self._log.is_file() else str(error)
            raise UsageError(f"a measuring worker died\n{shortened(said)}".strip()) from None
        if isinstance(reply, Exception):
            raise reply
        return reply
