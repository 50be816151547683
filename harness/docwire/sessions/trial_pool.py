"""Measure on a pool of pytest workers."""

import io
import os
import pickle
import sys
import sysconfig
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any, TypeVar

import pytest

from docwire.findings import UsageError
from docwire.library.model import Inventory
from docwire.plugin import DRIVER
from docwire.project.layout import Project
from docwire.sessions.outcomes import Run
from docwire.sessions.session import Driver, PytestOptions
from docwire.trials.model import Knockout, Recording, Result
from docwire.verdicts.judge import TrialRunner

_Job = TypeVar("_Job")
_Answer = TypeVar("_Answer")
_PROGRESS_SECONDS = 5


def with_trial_pool(
    project: Project,
    pages: Sequence[str],
    run: Run,
    options: PytestOptions,
    work: Callable[[TrialRunner], _Answer],
) -> _Answer:
    """Start workers that can rerun the contracts of `pages`, and do `work` with them."""
    if not hasattr(os, "fork"):
        raise UsageError("measuring the catalog needs fork (Linux or macOS); contracts do not")
    driver = _TrialPool(project, pages, work)
    driver.request["preload"] = _worth_preloading(project, run.imported)
    driver.reused_pages = run.reused_pages
    driver.later_preload = _worth_preloading(project, run.imported_earlier)
    # Cores, not pages, set the number: one page can hold many members.
    workers = options.worker_arguments(os.cpu_count() or 1 if pages else 1)
    arguments = [each for each in options.arguments if each not in ("--pdb", "--trace", "-n0")]
    if any(each.startswith("--cov") for each in arguments):
        arguments.append("--no-cov")  # Or it would erase the coverage of the real run.
    with redirect_stdout(io.StringIO()) as said:
        driver.run([*arguments, *workers, "-q"])
    if driver.error is not None:
        raise driver.error
    if not driver.answers:
        raise UsageError(f"pytest could not start the measurement\n{said.getvalue()}")
    answer: _Answer = driver.answers[0]
    return answer


def _worth_preloading(project: Project, imported: Mapping[str, str]) -> list[str]:
    """Installed modules and the library's own. Any other might be a script that acts on import."""
    catalog = project.settings.catalog
    names = (*catalog.symbols, *catalog.subclasses_of) if catalog else ()
    packages = {name.partition(".")[0] for name in names}
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return sorted(
        name
        for name, file in imported.items()
        if (file.startswith(installed) or name.partition(".")[0] in packages)
        and not name.endswith("__main__")
    )


class _Worker:
    def __init__(self, node: Any) -> None:
        self.channel = node.workerinput[DRIVER]["channel"] = node.gateway.newchannel()
        self.known_groups: set[str] = set()
        self.has_all_imports = False
        self._node = node

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            self.channel.send(pickle.dumps((method, arguments)))
            answer = pickle.loads(self._receive())
        except (EOFError, OSError):
            raise UsageError(f"a measuring worker died during `{method}`") from None
        if isinstance(answer, UsageError):
            raise answer
        return answer

    def _receive(self) -> Any:
        while not self._node.channel.isclosed():
            try:
                return self.channel.receive(timeout=1)
            except self.channel.TimeoutError:
                continue
        raise EOFError


class _TrialPool(Driver):
    """Implements `TrialRunner`. Each thread of `map` has one worker to itself."""

    def __init__(
        self, project: Project, pages: Sequence[str], work: Callable[[TrialRunner], Any]
    ) -> None:
        super().__init__(project, pages)
        self.answers: list[Any] = []
        self.error: BaseException | None = None
        self.reused_pages: set[str] = set()
        self.later_preload: list[str] = []
        self._work = work
        self._workers: list[_Worker] = []
        self._thread = threading.local()

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        """Leave alone the JUnit file that the real run wrote."""
        config.option.xmlpath = None

    def pytest_configure_node(self, node: Any) -> None:
        super().pytest_configure_node(node)
        self._workers.append(_Worker(node))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool:
        try:
            self.map(lambda worker: worker.call("start"), self._workers, "starting")
            self.answers.append(self._work(self))
        except KeyboardInterrupt as error:
            self.error = error
            raise
        except Exception as error:
            self.error = error
        for worker in self._workers:
            worker.channel.close()
        return True

    def inventory(self) -> Inventory:
        inventory: Inventory = self._workers[0].call("inventory")
        return inventory

    def record(self, group: str) -> Recording:
        recording: Recording = self._worker_for(group).call("record", group)
        return recording

    def rerun(self, group: str, knockout: Knockout, recording: Recording) -> Result:
        worker = self._worker_for(group)
        is_known = group in worker.known_groups
        worker.known_groups.add(group)
        result: Result = worker.call("rerun", group, knockout, None if is_known else recording)
        return result

    def _worker_for(self, group: str) -> _Worker:
        """What unchanged pages import can take seconds, and is seldom needed after an edit."""
        worker: _Worker = self._thread.worker
        if not worker.has_all_imports and group.partition("::")[0] in self.reused_pages:
            worker.has_all_imports = True
            worker.call("preload", self.later_preload)
        return worker

    def map(
        self, work: Callable[[_Job], _Answer], jobs: Sequence[_Job], title: str
    ) -> list[_Answer]:
        queue = deque(enumerate(jobs))
        answers: dict[int, _Answer] = {}
        errors: list[BaseException] = []

        def serve(worker: _Worker) -> None:
            self._thread.worker = worker
            while not errors:
                try:
                    index, job = queue.popleft()
                except IndexError:
                    return
                try:
                    answers[index] = work(job)
                except BaseException as error:
                    errors.append(error)

        # Daemons, so that Ctrl-C need not wait for them.
        threads = [
            threading.Thread(target=serve, args=[each], daemon=True) for each in self._workers
        ]
        for thread in threads:
            thread.start()
        due = time.monotonic() + _PROGRESS_SECONDS
        for thread in threads:
            while thread.is_alive():
                thread.join(max(due - time.monotonic(), 0))
                if time.monotonic() >= due:
                    print(f"{title}: {len(answers)} of {len(jobs)}", file=sys.stderr, flush=True)
                    due += _PROGRESS_SECONDS
        if errors:
            raise errors[0]
        return [answers[index] for index in range(len(jobs))]
