"""The child's side of a sandbox: it confines itself, calls the method, and says what came of it.

Landlock limits its files, seccomp its sockets and processes, and resource limits its memory and
processor time. All three last until the process ends, and it cannot lift them.
"""

import ctypes
import errno
import inspect
import json
import math
import os
import pickle
import signal
import socket
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from annotated_agents.core.annotation import Site
from annotated_agents.core.digest import digest
from annotated_agents.core.errors import AccessDeniedError
from annotated_agents.core.execution import run_sync
from annotated_agents.core.extras import import_extra
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call
from annotated_agents.pipeline.direct_calls import wrappers_of
from annotated_agents.pipeline.origin import Caller, Host, Origin, acting_from, origins
from annotated_agents.pipeline.parameters import Parameters
from annotated_agents.store.codec import Codec

READY = b"\n"
"""What the child writes once it is confined."""
MAX_REPLY_BYTES = 50_000_000

_LANDLOCK_WITH_TRUNCATE = 3
_SYSTEM_FILES = (
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/zoneinfo",
    "/etc/localtime",
    "/etc/ld.so.cache",
    "/dev/urandom",
)
_NETWORK_FILES = (
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/nsswitch.conf",
    "/etc/ssl/certs",
    "/usr/share/ca-certificates",
)
_CLONE_THREAD = 0x10000
_CAPABILITY_VERSION = 0x20080522
_DENIED = """
    fork vfork execve execveat setrlimit unshare setns io_uring_setup
    memfd_create shmget shmat msgget msgsnd semget semop mq_open keyctl add_key request_key
    tkill pidfd_open pidfd_send_signal rt_sigqueueinfo rt_tgsigqueueinfo setpriority
    chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat
    setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
"""


@dataclass(frozen=True)
class Job:
    """One call, as the parent sends it."""

    owner: Any
    """The role or the object that has the method, or else the function."""
    method: str
    arguments: Mapping[str, Any]
    caller: Caller
    timeout_ms: int
    memory_mb: int
    read: Sequence[str]
    write: Sequence[str]
    network: bool


def why_unavailable() -> str:
    """Return why this machine cannot confine a process, or empty text if it can."""
    if sys.platform != "linux":
        return "it needs Linux"
    landlock = import_extra("py_landlock", "sandbox")
    try:
        import_extra("pyseccomp", "sandbox")
    except (RuntimeError, OSError):
        return "the system has no libseccomp"
    try:
        version = landlock.get_abi_version()
    except landlock.LandlockError:
        version = 0
    return (
        "" if version >= _LANDLOCK_WITH_TRUNCATE else "it needs the Landlock of Linux 6.2 or later"
    )


def main() -> NoReturn:
    """Do the job that is on standard input."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the method prints must not pass for its result.
    try:
        job = pickle.load(sys.stdin.buffer)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        call = _prepared(job)
        _confine(job)
    except Exception as error:
        outcome: tuple[str, Any] = ("problem", f"could not be confined, and did not run: {error!r}")
    else:
        replies.write(READY)
        replies.flush()
        outcome = call()
    replies.write(json.dumps(Codec().write(outcome, "")).encode())
    replies.flush()
    os._exit(0)


def _prepared(job: Job) -> Callable[[], tuple[str, Any]]:
    """Return the call. No other guarded method is bound here, so a call of one is refused."""
    site = Site(job.owner, job.method)
    method = getattr(job.owner, job.method) if job.method else job.owner
    action = Action(method.__name__, site, method, inspect.Signature(), Parameters((), site), "")
    action.is_guarded = action.lists_iterators = True
    action.body = _refuse
    origin = Origin(Host("sandbox"), job.caller, wrappers_of(action))

    def join_call(*_event: object) -> None:
        """The process serves one call, so each thread that starts in it is a part of that call."""
        sys.setprofile(None)
        origins.set(origin)

    def call() -> tuple[str, Any]:
        threading.setprofile(join_call)
        before = digest(getattr(job.owner, "__dict__", None)) if job.method else ""
        try:
            with acting_from(origin):
                result = run_sync(action.call_method(Call(action.name, {}, origin), job.arguments))
        except Exception as error:
            return "error", error
        if job.method and digest(getattr(job.owner, "__dict__", None)) != before:
            return "problem", "has changed its object, but a sandbox has only a copy of that"
        return "result", result

    return call


async def _refuse(call: Call) -> NoReturn:
    raise AccessDeniedError(f"`{call.action}` cannot call itself from its sandbox")


def _confine(job: Job) -> None:
    import resource

    if len(os.listdir("/proc/self/task")) > 1:
        raise RuntimeError("a module started a thread as it was imported")
    pages, *_ = Path("/proc/self/statm").read_text().split()
    memory = int(pages) * resource.getpagesize() + job.memory_mb * 2**20
    # The parent kills it first. These two limits are for when the parent has died.
    signal.alarm(allowed := math.ceil(job.timeout_ms / 1000) + 1)
    seconds = math.ceil(time.process_time()) + allowed
    filters = _system_call_filter(job)
    _limit_files(job)
    for kind, limit in (
        (resource.RLIMIT_AS, memory),
        (resource.RLIMIT_CPU, seconds),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (limit, limit))
    # Even a child of root then has no privilege.
    header, nothing = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, nothing):
        raise OSError(ctypes.get_errno(), "capset failed")
    filters.load()


def _limit_files(job: Job) -> None:
    landlock = import_extra("py_landlock", "sandbox")
    access, rules = landlock.AccessFs, landlock.Landlock(strict=False).allow_all_network()
    on_file = access.READ_FILE | access.WRITE_FILE | access.TRUNCATE
    changes = (
        access.MAKE_REG | access.MAKE_DIR | access.REMOVE_FILE | access.REMOVE_DIR | access.REFER
    )
    python = {sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")}
    readable = [
        *python,
        f"{sys.base_prefix}/lib",
        *_SYSTEM_FILES,
        *(_NETWORK_FILES if job.network else ()),
    ]
    for paths, rights in (
        ([*filter(os.path.exists, readable), *job.read], access.READ_FILE | access.READ_DIR),
        ([os.devnull, *job.write], on_file | access.READ_DIR | changes),
    ):
        for path in paths:
            rules.add_path_rule(path, access=rights if os.path.isdir(path) else rights & on_file)
    rules.apply()


def _system_call_filter(job: Job) -> Any:
    seccomp = import_extra("pyseccomp", "sandbox")
    rules, refuse, argument = (
        seccomp.SyscallFilter(seccomp.ALLOW),
        seccomp.ERRNO(errno.EPERM),
        seccomp.Arg,
    )
    for name in _DENIED.split():
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
            rules.add_rule(refuse, name)
    # Its flags are behind a pointer, so the C library is made to fall back on `clone`.
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    rules.add_rule(refuse, "clone", argument(0, seccomp.MASKED_EQ, _CLONE_THREAD, 0))
    rules.add_rule(refuse, "prlimit64", argument(2, seccomp.NE, 0))
    for name in ("kill", "tgkill"):
        rules.add_rule(refuse, name, argument(0, seccomp.NE, os.getpid()))
    # An event loop needs a pair of stream sockets, which cannot reach anything else.
    rules.add_rule(refuse, "socketpair", argument(1, seccomp.MASKED_EQ, 0b10, 0b10))
    if not job.network:
        rules.add_rule(refuse, "socket")
        return rules
    rules.add_rule(refuse, "socket", argument(0, seccomp.GT, socket.AF_INET6))
    for family in set(range(socket.AF_INET6)) - {socket.AF_INET}:
        rules.add_rule(refuse, "socket", argument(0, seccomp.EQ, family))
    return rules
