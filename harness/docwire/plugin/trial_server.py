"""The measuring worker. It imports the library, runs no contract itself, and forks for each rerun.

So every rerun starts from the same clean state, whatever ran before it and on whichever worker.
"""

import builtins
import gc
import importlib
import pickle
import random
import shutil
import tempfile
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pytest

from docwire.findings import UsageError
from docwire.library.inventory import take_inventory
from docwire.library.model import Inventory
from docwire.library.symbols import Library
from docwire.pages.model import Contract
from docwire.plugin.items import ContractItem
from docwire.plugin.request import Request
from docwire.running.group_run import RunContext, skip_reason
from docwire.running.limits import GRACE_SECONDS
from docwire.running.watchdog import Watchdog
from docwire.trials import guard
from docwire.trials.forks import Send, messages_from_fork
from docwire.trials.instrument import PROBE, Instrumenter
from docwire.trials.knocker import Knocker
from docwire.trials.model import Knockout, Reason, Recording, Result
from docwire.trials.probe import Probe
from docwire.trials.recorder import Recorder

_SLOWDOWN = 10
_SHORTEST_DEADLINE = 2.0


class TrialServer:
    """Answers the command's calls in place of pytest's own loop."""

    def __init__(self, context: RunContext, request: Request) -> None:
        self._context = context
        self._request = request
        self._groups: dict[str, list[ContractItem]] = {}
        self._recordings: dict[str, Recording] = {}
        self._library: Library

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        """Serve until the command hangs up."""
        for item in session.items:
            if isinstance(item, ContractItem):
                self._groups.setdefault(item.group[0].id, []).append(item)
        for items in self._groups.values():
            items.sort(key=lambda item: item.group.index(item.contract))
        # A fork must not report to the controller over the connection that it inherits.
        plugins = session.config.pluginmanager
        link = next(each for each in plugins.get_plugins() if hasattr(each, "sendevent"))
        plugins.unregister(link)
        for message in (channel := self._request["channel"]):
            method, arguments = pickle.loads(message)
            try:
                answer = getattr(self, method)(*arguments)
            except UsageError as error:
                answer = error
            channel.send(pickle.dumps(answer))
        plugins.register(link)
        return True

    def start(self) -> None:
        """Import the library and whatever else the contracts will."""
        settings = self._context.project.settings
        assert settings.catalog is not None
        guard.forget_secrets()
        self._library = Library(settings, settings.catalog)
        self.preload(self._request["preload"])

    def preload(self, modules: list[str]) -> None:
        """Import modules once, so that no fork has to."""
        for name in modules:
            # A module that only imports as a contract arranged it is left to that contract.
            with suppress(Exception, SystemExit):
                importlib.import_module(name)
        gc.freeze()

    def inventory(self) -> Inventory:
        """Describe the library."""
        settings = self._context.project.settings
        assert settings.catalog is not None
        return take_inventory(self._library, settings, settings.catalog)

    def record(self, group: str) -> Recording:
        """Run a group with nothing knocked out."""
        heard = self._fork(group, lambda _send: Recorder(self._library), float("inf"))
        recording: Recording = heard.get("recording", Recording())
        if reason := heard.get("spoiled") or ("passed" not in heard and Reason.UNSTABLE):
            return Recording(excuses=recording.excuses | dict.fromkeys(recording.uses, reason))
        return recording

    def rerun(self, group: str, knockout: Knockout, recording: Recording | None) -> Result:
        """Run a group with a knock-out. Its recording is sent only the first time."""
        baseline = self._recordings[group] = recording or self._recordings[group]

        def knocker(send: Send) -> Knocker:
            return Knocker(
                self._library,
                knockout,
                baseline,
                spoil=lambda reason: send("spoiled", reason),
                on_knock=lambda: send("knocked", True),
            )

        heard = self._fork(group, knocker, max(_SHORTEST_DEADLINE, _SLOWDOWN * baseline.seconds))
        if "spoiled" in heard or "knocked" not in heard:
            return Result(spoiled=heard.get("spoiled", Reason.NOT_REACHED))
        return Result(failed_in="" if "passed" in heard else heard["started"])

    def _fork(self, group: str, probe: Callable[[Send], Probe], longest: float) -> dict[str, Any]:
        items = self._groups[group]
        timeout = self._context.project.settings.timeout
        patience = min(longest, max(item.contract.options.timeout or timeout for item in items))
        scratch = tempfile.mkdtemp(dir=self._context.scratch)

        def work(send: Send) -> None:
            sent = set()

            def send_once(kind: str, payload: Any) -> None:
                if kind not in sent:
                    sent.add(kind)
                    send(kind, payload)

            context = self._context
            context.longest, context.scratch, context.watchdog = (
                longest,
                scratch,
                Watchdog(),
            )
            _Rerun(context, probe(send_once), send, send_once).run(items)

        try:
            return dict(messages_from_fork(work, patience + GRACE_SECONDS))
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


class _Rerun:
    """One group's pass through pytest's own protocol, fixtures and all, inside a fork."""

    def __init__(self, context: RunContext, probe: Probe, send: Send, send_once: Send) -> None:
        self._probe = probe
        self._send = send
        self._send_once = send_once
        self._has_failed = False
        self._error: BaseException | None = None
        context.instrument, context.on_start = Instrumenter(), self._starting

    def run(self, items: list[ContractItem]) -> None:
        setattr(builtins, PROBE, self._probe)
        guard.refuse_remote_hosts(lambda: self._send_once("spoiled", Reason.NETWORK))
        random.seed(0)  # Otherwise chance could fail a knock-out and pass its control.
        items[0].config.pluginmanager.register(self)
        began = time.monotonic()
        for item, following in zip(items, [*items[1:], None], strict=True):
            if not self._has_failed:
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        self._probe.finish(self._error)
        if isinstance(self._probe, Recorder):
            self._send(
                "recording", replace(self._probe.recording, seconds=time.monotonic() - began)
            )
        if not self._has_failed:
            self._send("passed", True)

    def _starting(self, contract: Contract) -> None:
        self._probe.contract = "" if contract.options.xfail else contract.id
        self._send("started", contract.id)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: ContractItem, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if item.contract.options.xfail or skip_reason(item.contract):
            return report
        if report.skipped and call.when == "call":
            self._send_once("spoiled", Reason.NOT_REACHED)
        elif report.failed and not self._has_failed:
            self._has_failed, self._error = True, call.excinfo and call.excinfo.value
            item.session.shouldstop = "failed"  # pytest now tears every fixture down.
        return report
