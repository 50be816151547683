"""`Sandbox`: run an action's method in a child process, under limits that the kernel enforces."""

import json
import math
import os
import pickle
import selectors
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import AgentError, BindingError, StoreError, ToolTimeoutError
from annotated_agents.core.extras import import_extra
from annotated_agents.guards.confinement import MAX_REPLY_BYTES, READY, Job, why_unavailable
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.direct_calls import pickling_of
from annotated_agents.pipeline.origin import origins
from annotated_agents.store.codec import Codec

_START_SECONDS = 60
# Libraries would start threads as they are imported, and a limit binds only later threads.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CHILD = """import sys
sys.path[:] = sys.argv[1:]
from annotated_agents.guards.confinement import main
main()"""


class SandboxError(AgentError):
    """A sandboxed call could not start, or gave no result that can come back."""


@dataclass(frozen=True, kw_only=True)
class Sandbox(Annotation):
    """Runs the method in a new process. It can start no other, and reach only what is listed."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = dict.fromkeys(
        ("timeout_ms", "memory_mb"), (1, math.inf)
    )

    timeout_ms: int = 10_000
    """How long the method may run before its process is killed."""
    memory_mb: int = 512
    """How much memory it may take, beyond what the process needs to start."""
    read: Sequence[str | os.PathLike[str]] = ()
    """The files and folders that it may read, beside Python's own and the system's libraries."""
    write: Sequence[str | os.PathLike[str]] = ()
    """The files and folders that it may read and change."""
    network: bool = False
    """Lets it open internet sockets."""
    pass_env: Sequence[str] = ()
    """The environment variables that it is given."""

    def enclose(self, action: Action) -> None:
        """Have an action's method run in the sandbox."""
        site = action.site
        if action.delegate:
            raise site.error(self, "is already inherited, and a method can have only one")
        try:
            problem = why_unavailable()
            import_extra("cloudpickle", "sandbox")
        except BindingError as error:
            problem = str(error)
        if problem:
            raise site.error(self, f"cannot be enforced here: {problem}")
        read, write = (self._paths(member, site) for member in ("read", "write"))

        def call(arguments: Mapping[str, Any]) -> Any:
            caller = origins.get().caller
            owner = site.owner if site.method else action.method
            limits = (self.timeout_ms, self.memory_mb, read, write, self.network)
            return self._run(Job(owner, site.method, arguments, caller, *limits), action.name)

        action.delegate = call
        action.is_blocking = True

    def _paths(self, member: str, site: Site) -> list[str]:
        paths = [Path(each).absolute() for each in getattr(self, member)]
        for path in paths:
            if not path.exists():
                raise site.error(self, f"names {path}, which does not exist", member)
        return list(map(str, paths))

    def _run(self, job: Job, name: str) -> Any:
        passed = {each: os.environ[each] for each in self.pass_env if each in os.environ}
        command = [sys.executable, "-I", "-B", "-c", _CHILD, *map(os.path.abspath, sys.path)]
        with tempfile.TemporaryFile() as given:
            classes = _pickle(job, given, name)
            pipes: Any = {"stdin": given, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen(
                command, env=_ONE_THREAD | passed, start_new_session=True, **pipes
            )
        with process:
            try:
                said = _read(process, self.timeout_ms / 1000)
            except TimeoutError:
                problem = f"`{name}` took more than {self.timeout_ms} ms, and was killed"
                raise _KilledError(problem) from None
            finally:
                process.kill()
        return _outcome(said, name, process.returncode, Codec(classes))


class _KilledError(ToolTimeoutError):
    """The method was cut off half way, so repeating it could repeat an effect."""

    is_retryable = False


def _pickle(job: Job, file: Any, name: str) -> dict[str, type]:
    """Return the classes that were sent, by the names that their copies have in the child."""
    cloudpickle, classes = import_extra("cloudpickle", "sandbox"), {}

    def reducer_override(pickler: Any, value: Any) -> Any:
        if isinstance(value, type):
            classes[f"{value.__module__}.{value.__name__}"] = value
        return pickling_of(value) or cloudpickle.Pickler.reducer_override(pickler, value)

    kind = type("Pickler", (cloudpickle.Pickler,), {"reducer_override": reducer_override})
    try:
        kind(file).dump(job)
    except (TypeError, pickle.PicklingError) as error:
        raise SandboxError(f"`{name}` cannot be sent to its sandbox: {error}") from None
    file.seek(0)
    return classes


def _read(process: subprocess.Popen[bytes], seconds: float) -> bytes:
    """Return what the child writes. Its time begins once it says that it is confined."""
    assert process.stdout is not None
    said, deadline = bytearray(), time.monotonic() + _START_SECONDS
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while len(said) <= MAX_REPLY_BYTES:
            if not selector.select(deadline - time.monotonic()) or time.monotonic() > deadline:
                raise TimeoutError
            if not (piece := os.read(process.stdout.fileno(), 2**16)):
                break
            if not said and piece.startswith(READY):
                deadline = time.monotonic() + seconds
            said += piece
    return bytes(said)


def _outcome(said: bytes, name: str, status: int, codec: Codec) -> Any:
    """The child ran the action's code, so what it says is data, and is never unpickled."""
    if len(said) > MAX_REPLY_BYTES:
        raise SandboxError(f"the result of `{name}` has over {MAX_REPLY_BYTES:,} bytes")
    try:
        kind, value = codec.read(json.loads(said.removeprefix(READY)), "")
    except StoreError as error:
        raise SandboxError(f"the result of `{name}` cannot leave its sandbox: {error}") from None
    except Exception:
        raise SandboxError(
            f"the process of `{name}` ended with status {status}, and no result"
        ) from None
    if kind == "result":
        return value
    raise (
        value
        if kind == "error" and isinstance(value, Exception)
        else SandboxError(f"`{name}` {value}")
    )
