"""Start pytest workers that run trials, and share jobs out among them."""

import io
import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from importlib import metadata
from typing import Any, NamedTuple, TypeVar
from unittest import mock

import pytest

from docwire.cache.model import Sighting
from docwire.findings import UsageError
from docwire.measure.progress import Progress
from docwire.measure.trial.guard import forget_secrets
from docwire.plugin import DRIVER
from docwire.plugin.request import Watch
from docwire.project.layout import Project
from docwire.project.settings import CatalogSettings
from docwire.sessions.session import Driver, PytestOptions

_Job = TypeVar("_Job")
_Answer = TypeVar("_Answer")
_FOR_THE_TERMINAL = ("--pdb", "--trace", "-n0", "-s")
# Nobody reads a trial's explanation of a failed assert, and its output must be captured.
_OWN_ARGUMENTS = ("-q", "--assert=plain", "--capture=fd", "--maxfail=0")


class PoolPlan(NamedTuple):
    """What the workers of a pool collect and import."""

    catalog: CatalogSettings
    pages: Sequence[str] = ()
    tests: Sequence[str] = ()
    """If there are any, these are collected in place of pages."""
    preload: Sequence[str] = ()
    is_watched: bool = False
    """Whether to note what each answer depends on."""


class Worker:
    """The command's end of one `TrialServer`."""

    def __init__(self, node: Any) -> None:
        self.channel = node.workerinput[DRIVER]["channel"] = node.gateway.newchannel()
        self.preloaded: set[str] = set()
        self._node = node

    def call(self, method: str, *arguments: Any) -> tuple[Any, Sighting | None]:
        """Call a method of the server. Return its answer, and what that depends on."""
        try:
            self.channel.send(pickle.dumps((method, arguments)))
            answer, sighting = pickle.loads(self._receive())
        except (EOFError, OSError):
            raise UsageError(f"a measuring worker died during `{method}`") from None
        if isinstance(answer, Exception):
            raise answer
        return answer, sighting

    def _receive(self) -> Any:
        while not self._node.channel.isclosed():
            try:
                return self.channel.receive(timeout=1)
            except self.channel.TimeoutError:
                continue
        raise EOFError


class TrialPool(Driver):
    """A pytest session that does some work with its workers, in place of running items."""

    def __init__(self, project: Project, plan: PoolPlan) -> None:
        super().__init__(project, plan.pages)
        self.request["runs_tests"] = bool(plan.tests)
        self.watch = (Watch.TESTS if plan.tests else Watch.TRIALS) if plan.is_watched else None
        self.start_up: list[Sighting] = []
        """What the workers have looked at outside any trial."""
        self._plan = plan
        self._work: Callable[[], Any]
        self._answers: list[Any] = []
        self._error: BaseException | None = None
        self._workers: list[Worker] = []
        self._thread = threading.local()

    def serve(self, options: PytestOptions, work: Callable[[], _Answer]) -> _Answer:
        """Start the workers, do `work`, and stop them."""
        if not hasattr(os, "fork"):
            raise UsageError("measuring the catalog needs fork (Linux or macOS); contracts do not")
        self._work = work
        # Cores, not pages, set the number: one page can hold many members.
        units = (os.cpu_count() or 1) if self._plan.pages or self._plan.tests else 1
        arguments = [each for each in options.arguments if each not in _FOR_THE_TERMINAL]
        with mock.patch.dict(os.environ), redirect_stdout(io.StringIO()) as said:
            forget_secrets(os.environ)
            if not os.environ.get("PYTHONHASHSEED", "").isdecimal():
                os.environ["PYTHONHASHSEED"] = "0"  # Sets then have one order on every worker.
            self.run([*arguments, *options.worker_arguments(units), *_OWN_ARGUMENTS])
        if self._error is not None:
            raise self._error
        if not self._answers:
            raise UsageError(f"pytest could not start the measurement\n{said.getvalue()}".strip())
        answer: _Answer = self._answers[0]
        return answer

    def selection(self) -> list[str]:
        """Collect the tests as a plain `pytest` would, with the project's own options."""
        tests = [os.path.relpath(self.project.root / path) for path in self._plan.tests]
        arguments = [os.path.join(".", path) for path in tests] or super().selection()
        has_coverage = metadata.entry_points(group="pytest11", name="pytest_cov")
        # Otherwise pytest-cov would erase the coverage of the real run.
        return [*arguments, *(["-p", "pytest_cov", "--no-cov"] if has_coverage else [])]

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        """Leave alone the JUnit file that the real run wrote, and never wait at a prompt."""
        config.option.xmlpath, config.option.usepdb = None, False

    def pytest_configure_node(self, node: Any) -> None:
        """Open a channel to a worker."""
        super().pytest_configure_node(node)
        self._workers.append(Worker(node))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> bool:
        """Do the work."""
        try:
            self._on_each_worker(self._start, Progress("Importing the library", 0))
            self._answers.append(self._work())
        except KeyboardInterrupt as error:
            self._error = error
            raise
        except Exception as error:
            self._error = error
        for worker in self._workers:
            worker.channel.close()
        return True

    def call(self, method: str, *arguments: Any) -> tuple[Any, Sighting | None]:
        """Call a method of the `TrialServer` that serves this thread."""
        return self._worker.call(method, *arguments)

    def preload(self, modules: Sequence[str]) -> None:
        """Have this thread's worker import modules, so that its forks need not."""
        if new := sorted(set(modules) - self._worker.preloaded):
            self._worker.preloaded.update(new)
            self.start_up += filter(None, self.call("preload", new)[1:])

    def map(
        self, work: Callable[[_Job], _Answer], jobs: Sequence[_Job], title: str
    ) -> list[_Answer]:
        """Do jobs side by side. Each thread has one worker to itself."""
        queue = deque(enumerate(jobs))
        answers: dict[int, _Answer] = {}
        progress = Progress(title, len(jobs))

        def take_jobs() -> None:
            while True:
                try:
                    index, job = queue.popleft()
                except IndexError:
                    return
                try:
                    answers[index] = work(job)
                except BaseException:
                    queue.clear()
                    raise
                progress.advance()

        self._on_each_worker(take_jobs, progress)
        return [answers[index] for index in range(len(jobs))]

    @property
    def _worker(self) -> Worker:
        return getattr(self._thread, "worker", self._workers[0])

    def _start(self) -> None:
        self.start_up += filter(None, self.call("start", self._plan.catalog)[1:])
        self.preload(self._plan.preload)

    def _on_each_worker(self, work: Callable[[], None], progress: Progress) -> None:
        errors: list[BaseException] = []

        def serve(worker: Worker) -> None:
            self._thread.worker = worker
            try:
                work()
            except BaseException as error:
                errors.append(error)

        # Daemons, so that Ctrl-C need not wait for them.
        threads = [threading.Thread(target=serve, args=[x], daemon=True) for x in self._workers]
        with progress:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        if errors:
            raise errors[0]
