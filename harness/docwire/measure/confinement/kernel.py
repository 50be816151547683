"""Have Linux refuse a process, and all that it starts, any change outside its own folders.

This uses Landlock: https://docs.kernel.org/userspace-api/landlock.html. Reading stays free.
"""

import ctypes
import os
import socket
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import landlockpy
import psutil
from landlockpy import AccessFS, AccessNet, Ruleset, Scope

from docwire.measure.confinement.servers import AllowedServers

DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts")
"""Writing to these changes no file."""

# The first versions of Landlock's ABI that cover each thing. Before 3, any file can be truncated.
_WRITES, _PORTS, _SIGNALS = 3, 4, 6
_NOT_CHANGES = AccessFS.EXECUTE | AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.IOCTL_DEV
_CHANGES = ~_NOT_CHANGES
_CONNECTING = AccessNet.CONNECT_TCP | AccessNet.CONNECT_SEND_UDP
_EPHEMERAL_PORTS = Path("/proc/sys/net/ipv4/ip_local_port_range")
_DNS = 53
_PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class KernelLimits:
    """What the kernel enforces."""

    confines_writes: bool = False
    ports: frozenset[int] | None = None
    """The only ports that can be reached, or None if the kernel does not restrict them."""
    confines_signals: bool = False

    @property
    def shortfall(self) -> str:
        """A sentence on what the kernel does not enforce, or nothing."""
        if not self.confines_writes:
            return (
                "this system cannot confine a subprocess or C code (that takes Landlock, in "
                "Linux 6.2 or later), so trials may start no process and open no database file "
                "outside the project"
            )
        if self.confines_signals:
            return ""
        lacking = "signals" if self.ports is not None else "connections or signals"
        version = "6.12" if self.ports is not None else "6.7 and 6.12"
        return (
            f"this kernel cannot confine {lacking} (that takes Linux {version}), so docwire "
            "refuses only those that Python code makes, and not those of a subprocess or of C code"
        )


def restrict(folders: Collection[str], servers: AllowedServers) -> KernelLimits:
    """Confine this thread and its future children as far as the kernel can, and say how far."""
    try:
        version = landlockpy.abi_version()
    except OSError:  # A container's seccomp profile may forbid the call.
        version = 0
    if version < _WRITES:
        return KernelLimits()
    ports = _reachable_ports(servers) if version >= _PORTS else None
    scopes = Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET
    with Ruleset(handled_fs=_CHANGES, handled_net=_CONNECTING, scoped=scopes) as rules:
        for folder in folders:
            rules.allow_path(folder, _CHANGES)
        for path in filter(os.path.exists, DEVICES):
            rules.allow_path(path, AccessFS.WRITE_FILE | AccessFS.TRUNCATE)
        for path in filter(os.path.exists, servers.sockets):
            rules.allow_path(path, AccessFS.RESOLVE_UNIX)
        for port in ports or ():
            rules.allow_port(port, _CONNECTING)
        rules.restrict()
    return KernelLimits(True, ports, confines_signals=version >= _SIGNALS)


def adopt_orphans() -> None:
    """Become the parent of any daemon that a trial starts, so that it can be found and ended."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _reachable_ports(servers: AllowedServers) -> frozenset[int]:
    """Landlock knows ports and not hosts, so allow only those that a trial's own server may get."""
    first, last = map(int, _EPHEMERAL_PORTS.read_text().split())
    taken = set()
    with suppress(psutil.Error):
        for each in psutil.net_connections("inet"):
            if each.laddr and (each.status == psutil.CONN_LISTEN or each.type == socket.SOCK_DGRAM):
                taken.add(each.laddr.port)
    # `getaddrinfo` connects to port 0, without sending anything, to put its answers in order.
    others = {0, _DNS} if servers.has_other_machines else {0}
    return frozenset(set(range(first, last + 1)) - taken | others | servers.ports)
