"""Keep a knock-out from touching what the normal run of its example did not touch.

A knock-out runs code that nobody wrote, such as a call without its `dry_run=True`. The guard sees
what Python's audit events show. It does not cover subprocesses or C libraries, so it is no sandbox.
"""

import ipaddress
import os
import re
import socket
import sys
from collections.abc import Callable, Collection, Iterable, MutableMapping
from contextlib import suppress
from typing import Any, NoReturn

import psutil

from docwire.cache.watcher import PROCESS_EVENTS
from docwire.measure.trial.model import Access, Reason

_SECRET_NAME = re.compile(
    r"(?i)KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|PRIVATE|BEARER|WEBHOOK"
    r"|(^|_)(AUTH|PASS|PAT|DSN|JWT)(_|$)|._PWD$|CONNECTION_?STRING"
    # A proxy on loopback would carry a request past the guard.
    r"|_PROXY$"
)
_URL_WITH_PASSWORD = re.compile(r"://[^/\s]*:[^/\s]*@")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_CHANGES: dict[str, tuple[tuple[str, int, int | None], ...]] = {
    # For each audit event: a kind of change, and the indexes of its path and of that path's dir_fd.
    "os.remove": (("remove", 0, 1),),
    "os.rmdir": (("remove", 0, 1),),
    "shutil.rmtree": (("remove", 0, 1),),
    "os.rename": (("remove", 0, 2), ("replace", 1, 3)),
    "os.mkdir": (("create", 0, 2),),
    "os.link": (("write", 0, 2), ("create", 1, 3)),
    "os.symlink": (("create", 1, 2),),
    "os.truncate": (("write", 0, None),),
    "os.chmod": (("write", 0, 2),),
    "os.chown": (("write", 0, 3),),
    "os.utime": (("write", 0, 3),),
}
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_STREAMS = {os.devnull, "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/ptmx"}


def is_secret(name: str, value: str) -> bool:
    """Whether an environment variable looks as if it holds a secret."""
    return bool(_SECRET_NAME.search(name) or _URL_WITH_PASSWORD.search(value))


def forget_secrets(environment: MutableMapping[str, str]) -> None:
    """Remove the environment variables that look as if they hold a secret."""
    for name, value in list(environment.items()):
        if is_secret(name, value):
            del environment[name]


class Guard:
    """Notes the files and ports that a run touches and, in a knock-out, refuses new ones."""

    def __init__(self, own_folders: Iterable[str], on_refusal: Callable[[Reason], None]) -> None:
        """Take the folders in which a run may do as it likes."""
        self.accesses: set[Access] = set()
        self.allowed: Collection[Access] | None = None
        """What the normal run touched. While this is None, only other hosts are refused."""
        self.started_process = False
        self._own_folders = tuple(os.path.join(os.path.realpath(each), "") for each in own_folders)
        self._own_ports: set[int] = set()
        self._on_refusal = on_refusal

    @property
    def handlers(self) -> dict[str, Callable[[str, tuple[Any, ...]], None]]:
        """The function that takes each kind of audit event."""
        return {
            "open": self._opening,
            "sqlite3.connect": self._opening_database,
            **dict.fromkeys(_CHANGES, self._changing),
            **dict.fromkeys(_LOOKUPS, self._looking_up),
            **dict.fromkeys(_SENDS, self._sending),
            **dict.fromkeys(PROCESS_EVENTS, self._starting_process),
        }

    def install(self) -> None:
        """Guard this process for as long as it lives."""
        handlers, bind = self.handlers, socket.socket.bind

        def audit(event: str, args: tuple[Any, ...]) -> None:
            if event in handlers:
                handlers[event](event, args)

        def noting_bind(own: socket.socket, address: Any) -> None:
            bind(own, address)  # The audit event comes before the system has chosen a port.
            if own.family in (socket.AF_INET, socket.AF_INET6):
                self._own_ports.add(own.getsockname()[1])

        sys.dont_write_bytecode = True
        socket.socket.bind = noting_bind  # type: ignore[assignment,method-assign]
        sys.addaudithook(audit)

    def _opening(self, _event: str, args: tuple[Any, ...]) -> None:
        if args[2] & _WRITING:
            self._touch("write", args[0])

    def _opening_database(self, _event: str, args: tuple[Any, ...]) -> None:
        name = os.fsdecode(args[0])
        if name and ":memory:" not in name and "mode=memory" not in name:
            self._touch("write", name.removeprefix("file:").partition("?")[0])

    def _changing(self, event: str, args: tuple[Any, ...]) -> None:
        for kind, path, folder in _CHANGES[event]:
            self._touch(kind, args[path], None if folder is None else args[folder])

    def _touch(self, kind: str, name: Any, dir_fd: int | None = None) -> None:
        if isinstance(name, int) or (path := os.fsdecode(name)) in _STREAMS:
            return  # A descriptor was judged when it was opened.
        if dir_fd is not None and dir_fd >= 0:
            if not os.path.islink(folder := f"/proc/self/fd/{dir_fd}"):
                return  # Only Linux says which folder that is.
            path = os.path.join(folder, path)
        # A write follows a symbolic link, and the other changes act on the link itself.
        head, tail = (path, "") if kind == "write" else os.path.split(path.rstrip(os.sep))
        path = os.path.normpath(os.path.join(os.path.realpath(head), tail))
        is_harmless = kind == "create" and os.path.lexists(path)
        if not is_harmless and not f"{path}{os.sep}".startswith(self._own_folders):
            self._access((kind, path), Reason.FILES)

    def _looking_up(self, _event: str, args: tuple[Any, ...]) -> None:
        if not is_local(args[0]):
            self._refuse(Reason.NETWORK, f"reach {args[0]!r}")

    def _sending(self, event: str, args: tuple[Any, ...]) -> None:
        family, address = args[0].family, args[1]
        if address and family in (socket.AF_INET, socket.AF_INET6):
            self._looking_up(event, address)
            if address[1] not in self._own_ports and not self._is_childs_port(address[1]):
                self._access(("connect to port", str(address[1])), Reason.NETWORK)
        elif address and family == socket.AF_UNIX:
            path = os.fsdecode(address)
            if path[0] == "\0" or not os.path.realpath(path).startswith(self._own_folders):
                self._access(("connect to", path), Reason.NETWORK)

    def _is_childs_port(self, port: int) -> bool:
        for child in psutil.Process().children(recursive=True) if self.started_process else ():
            with suppress(psutil.Error):
                listening = (each for each in child.net_connections() if not each.raddr)
                self._own_ports.update(each.laddr.port for each in listening if each.laddr)
        return port in self._own_ports

    def _starting_process(self, _event: str, _args: tuple[Any, ...]) -> None:
        self.started_process = True

    def _access(self, access: Access, reason: Reason) -> None:
        if self.allowed is not None and access not in self.allowed:
            self._refuse(reason, " ".join(access))
        self.accesses.add(access)

    def _refuse(self, reason: Reason, what: str) -> NoReturn:
        self._on_refusal(reason)
        error = ConnectionRefusedError if reason is Reason.NETWORK else PermissionError
        raise error(f"docwire: a trial may not {what}")


def is_local(host: str | bytes | None) -> bool:
    """Whether a host is this machine, judged without asking DNS."""
    name = (host.decode() if isinstance(host, bytes) else host or "").lower().rstrip(".")
    if name in ("", "localhost"):
        return True
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified
