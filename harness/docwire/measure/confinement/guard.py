"""An audit hook that refuses what Python code may not do in a worker, and says what that was.

The kernel refuses most of this too, but it gives no reason and lets `chmod` and `utime` through.
"""

import _posixsubprocess
import errno
import os
import socket
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, NoReturn

import psutil

from docwire.cache.watcher import PROCESS_EVENTS, database_file
from docwire.measure.confinement.kernel import DEVICES, KernelLimits
from docwire.measure.confinement.servers import AllowedServers, is_local
from docwire.measure.reasons import Obstacle, Reason

MESSAGE = "docwire: a trial may not "
"""How the message of each error that the guard raises begins."""

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_WRITE, _CHANGE, _CREATE, _REMOVE, _REPLACE = "write to", "change", "create", "remove", "replace"
_CHANGES: dict[str, tuple[tuple[str, int, int | None], ...]] = {
    # For each audit event: a kind of change, and the indexes of its path and of that path's dir_fd.
    "os.remove": ((_REMOVE, 0, 1),),
    "os.rmdir": ((_REMOVE, 0, 1),),
    "shutil.rmtree": ((_REMOVE, 0, 1),),
    "os.rename": ((_REMOVE, 0, 2), (_REPLACE, 1, 3)),
    "os.mkdir": ((_CREATE, 0, 2),),
    "os.link": ((_CHANGE, 0, 2), (_CREATE, 1, 3)),
    "os.symlink": ((_CREATE, 1, 2),),
    "os.truncate": ((_WRITE, 0, None),),
    "os.chmod": ((_CHANGE, 0, 2),),
    "os.chown": ((_CHANGE, 0, 3),),
    "os.utime": ((_CHANGE, 0, 3),),
    "os.chflags": ((_CHANGE, 0, None),),
    "os.setxattr": ((_CHANGE, 0, None),),
    "os.removexattr": ((_CHANGE, 0, None),),
}
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_FORKS = ("os.fork", "os.forkpty")
_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/")


class Guard:
    """Guards a worker and its forks."""

    def __init__(
        self, folders: Collection[str], servers: AllowedServers, kernel: KernelLimits
    ) -> None:
        """Take the folders in which a trial may do as it likes."""
        self.on_refusal: Callable[[Obstacle], None] = lambda _: None
        self.on_removal: Callable[[str], None] = lambda _: None
        """Is told of each path that is about to be removed."""
        self.started_process = False
        self._folders = tuple(os.path.join(each, "") for each in (*folders, *DEVICES))
        self._servers = servers
        self._kernel = kernel
        self._worker = psutil.Process()
        self._own_addresses: set[int | str] = set()

    def install(self) -> None:
        """Guard this process for as long as it lives."""
        handlers: dict[str, Callable[[str, tuple[Any, ...]], None]] = {
            "open": self._opening,
            "sqlite3.connect": self._opening_database,
            **dict.fromkeys(_CHANGES, self._changing),
            **dict.fromkeys(_LOOKUPS, self._looking_up),
            **dict.fromkeys(_SENDS, self._sending),
            **dict.fromkeys(("os.kill", "os.killpg"), self._signalling),
            **dict.fromkeys((*PROCESS_EVENTS, "os.exec"), self._starting_process),
        }
        bind, fork_exec = socket.socket.bind, _posixsubprocess.fork_exec

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](event, args)

        def noting_bind(own: socket.socket, address: Any) -> None:
            bind(own, address)  # The audit event comes before the system has chosen a port.
            name = own.getsockname()
            self._own_addresses.add(name[1] if isinstance(name, tuple) else os.fsdecode(name))

        def guarded_fork_exec(*args: Any) -> int:
            self._starting_process("", args)  # multiprocessing spawns with no audit event.
            return fork_exec(*args)

        socket.socket.bind = noting_bind  # type: ignore[assignment,method-assign]
        _posixsubprocess.fork_exec = guarded_fork_exec
        sys.addaudithook(audit)

    def _opening(self, _event: str, args: tuple[Any, ...]) -> None:
        # A descriptor was judged when it was opened.
        if args[2] & _WRITING and not isinstance(args[0], int):
            self._touch(_WRITE, args[0])

    def _opening_database(self, _event: str, args: tuple[Any, ...]) -> None:
        path = database_file(args[0])
        if path and not self._kernel.confines_writes and not self._is_own(os.path.realpath(path)):
            self._refuse(Reason.NOT_CONFINABLE, f"open the database {os.path.realpath(path)}")

    def _changing(self, event: str, args: tuple[Any, ...]) -> None:
        for kind, path, folder in _CHANGES[event]:
            self._touch(kind, args[path], None if folder is None else args[folder])

    def _touch(self, kind: str, name: Any, dir_fd: int | None = None) -> None:
        path = _path_of(name) if isinstance(name, int) else os.fsdecode(name)
        if dir_fd is not None and dir_fd >= 0:
            path = os.path.join(_path_of(dir_fd), path)
        if kind == _WRITE and path.startswith(_STREAMS):
            return
        # A write or a change follows a symbolic link, and the others act on the link itself.
        head, tail = (path, "") if kind in (_WRITE, _CHANGE) else os.path.split(path.rstrip(os.sep))
        path = os.path.normpath(os.path.join(os.path.realpath(head), tail))
        if self._is_own(path):
            if kind == _REMOVE:
                self.on_removal(path)
        elif kind in (_WRITE, _REPLACE) or os.path.lexists(path) != (kind == _CREATE):
            self._refuse(Reason.REFUSED_FILE, f"{kind} {path}")  # The rest would fail anyway.

    def _is_own(self, path: str) -> bool:
        return f"{path}{os.sep}".startswith(self._folders)

    def _looking_up(self, _event: str, args: tuple[Any, ...]) -> None:
        if not is_local(args[0]) and not self._servers.has_host(args[0]):
            self._refuse(Reason.REFUSED_SERVER, f"reach {os.fsdecode(args[0])}")

    def _sending(self, _event: str, args: tuple[Any, ...]) -> None:
        family, address = args[0].family, args[1]
        if isinstance(address, tuple) and family in (socket.AF_INET, socket.AF_INET6):
            host, port = address[:2]
            if not self._servers.has(host, port) and not (is_local(host) and self._serves(port)):
                self._refuse(Reason.REFUSED_SERVER, f"reach {os.fsdecode(host)}:{port}")
        elif address and family == socket.AF_UNIX:
            name = os.fsdecode(address)
            path = name if name[0] == "\0" else os.path.realpath(name)
            if not (self._is_own(path) or path in self._own_addresses | self._servers.sockets):
                self._refuse(Reason.REFUSED_SERVER, f"reach {path.replace(chr(0), '@')}")

    def _serves(self, port: int) -> bool:
        """Whether a port is that of a server which the trial started, and which it can reach."""
        if self._kernel.ports is not None and port not in self._kernel.ports:
            return False
        if port not in self._own_addresses:  # A child process or C code may have bound it.
            for process in (psutil.Process(), *self._worker.children(recursive=True)):
                with suppress(psutil.Error):
                    bound = (each.laddr for each in process.net_connections() if not each.raddr)
                    self._own_addresses.update(each.port for each in bound if each)
        return port in self._own_addresses

    def _signalling(self, event: str, args: tuple[Any, ...]) -> None:
        target, number = args
        if not number or target == 0:
            return
        with suppress(psutil.NoSuchProcess):
            if target == -1 or not self._has_started(psutil.Process(abs(target))):
                self._refuse(Reason.REFUSED_SIGNAL, "signal a process that it did not start")
            return
        # A group outlives its leader. Without a look at each member, only the kernel can tell.
        if (event == "os.killpg" or target < 0) and not self._kernel.confines_signals:
            members = (x for x in psutil.process_iter() if _group_of(x) == abs(target))
            if not all(map(self._has_started, members)):
                self._refuse(Reason.REFUSED_SIGNAL, "signal a process that it did not start")

    def _has_started(self, process: psutil.Process) -> bool:
        # The worker kills a fork after every trial, and listing all its ancestors is slow.
        return process.ppid() == self._worker.pid or self._worker in process.parents()

    def _starting_process(self, event: str, _args: tuple[Any, ...]) -> None:
        self.started_process = True
        if event not in _FORKS and not self._kernel.confines_writes:  # A fork keeps this hook.
            self._refuse(Reason.NOT_CONFINABLE, "start a process")

    def _refuse(self, reason: Reason, action: str) -> NoReturn:
        self.on_refusal(Obstacle(reason, action))
        is_server = reason is Reason.REFUSED_SERVER
        raise OSError(errno.ECONNREFUSED if is_server else errno.EACCES, MESSAGE + action)


def _path_of(descriptor: int) -> str:
    """Return the path of an open file or folder."""
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return f"/proc/self/fd/{descriptor}"


def _group_of(process: psutil.Process) -> int:
    with suppress(OSError):
        return os.getpgid(process.pid)
    return 0
