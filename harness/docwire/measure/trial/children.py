"""Follow flags, variables and keys into the Python programs that an example starts.

A shell contract, or a test of a command, runs the library in a process of its own. Such a process
finds `child_site/sitecustomize.py` on its path, which calls `follow`. The two sides talk through a
file with no name, so that the run writes nothing that a comparison would see.
"""

import atexit
import fcntl
import io
import os
import pickle
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from docwire.measure.observations import Knockout
from docwire.measure.trial.lookups import Lookups, Seen
from docwire.measure.trial.origins import Origin, Origins
from docwire.measure.trial.tracing import Listener, hide_tracers, new_tracer
from docwire.options import frameworks
from docwire.options.model import FrameworkOption
from docwire.project.modules import module_file

_VARIABLE = "DOCWIRE_TRIAL"
_SITE = str(Path(__file__).with_name("child_site"))
_LOWEST_DESCRIPTOR = 100
"""A shell script may use the low numbers itself."""


class Plan(NamedTuple):
    """What a child process is to do."""

    options: Sequence[FrameworkOption]
    sources: Mapping[str, Path]
    contract: str
    knockout: Knockout | None


class Channel:
    """The trial's end of the file. It begins with the plan, and children append what they see."""

    def __init__(self, plan: Plan) -> None:
        with tempfile.TemporaryFile("ab+") as file:
            self._descriptor = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR)
        fcntl.fcntl(self._descriptor, fcntl.F_SETFL, os.O_APPEND)
        self._size = os.write(self._descriptor, pickle.dumps(plan))

    def popen_keywords(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keywords for `Popen` with which a child finds this channel."""
        given = keywords.get("env")
        environment = dict(os.environ if given is None else given)
        path = filter(None, [_SITE, environment.get("PYTHONPATH")])
        identity = f"{self._descriptor} {os.fstat(self._descriptor).st_ino} {self._size}"
        environment |= {"PYTHONPATH": os.pathsep.join(map(str, path)), _VARIABLE: identity}
        descriptors = (*keywords.get("pass_fds", ()), self._descriptor)
        return {**keywords, "env": environment, "pass_fds": descriptors, "close_fds": True}

    def close(self) -> Seen:
        """Return what the children have seen."""
        seen, size = Seen(), os.fstat(self._descriptor).st_size
        reports = io.BytesIO(os.pread(self._descriptor, size, self._size))
        os.close(self._descriptor)
        with suppress(EOFError, pickle.UnpicklingError):  # A child may be killed as it writes.
            while True:
                seen.add(pickle.load(reports))
        return seen


def follow() -> None:
    """In a child, apply the trial's plan, and leave the environment as the example made it."""
    descriptor, inode, size = map(int, os.environ.pop(_VARIABLE).split())
    path = [each for each in os.environ.pop("PYTHONPATH").split(os.pathsep) if each != _SITE]
    os.environ.update({"PYTHONPATH": os.pathsep.join(path)} if path else {})
    if os.fstat(descriptor).st_ino != inode:
        return
    plan: Plan = pickle.loads(os.pread(descriptor, size, 0))

    def report() -> None:
        with suppress(OSError):  # The program may have closed every file.
            if os.fstat(descriptor).st_ino == inode:
                os.write(descriptor, pickle.dumps(lookups.seen))

    def finish() -> None:
        tracer.stop()
        for name in sources.keys() & sys.modules.keys():  # It may have another copy of the library.
            if file := module_file(name):
                sources[name] = Path(file).parent if sources[name].is_dir() else Path(file)
        lookups.seen.lines = tracer.lines
        report()

    # Each change is reported at once, since a program may end in `exec` or `_exit`.
    lookups = Lookups(lambda: plan.contract, plan.knockout, report)
    frameworks.intercept(plan.options, lookups.choose)
    sources = dict(plan.sources)
    origins = Origins(sources, ("docwire.measure", "docwire.options"))
    origins["__main__"] = Origin.LIBRARY  # As in `python -m`. Only the library's lines are kept.
    hide_tracers()
    tracer = new_tracer(origins, Listener(), None)
    atexit.register(finish)
    tracer.start()
