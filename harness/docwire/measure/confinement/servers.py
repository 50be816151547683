"""The servers that `allow` opens to trials."""

import ipaddress
import os
import socket
from collections.abc import Iterable
from contextlib import suppress

from docwire.project.settings import host_and_port

_THIS_MACHINE = "localhost"


class AllowedServers:
    """Some `host:port` pairs and Unix sockets."""

    def __init__(self, entries: Iterable[str]) -> None:
        """Look each host up now, since a connection is made to an address and not to a name."""
        self.sockets: set[str] = set()
        self._addresses: set[tuple[str, int]] = set()
        for entry in entries:
            if (address := host_and_port(entry)) is None:
                self.sockets.add(os.path.realpath(entry))
                continue
            host, port = address
            self._addresses.add((_normal(host), port))
            with suppress(OSError):
                found = () if is_local(host) else socket.getaddrinfo(host, port)
                self._addresses.update((_normal(str(each[4][0])), port) for each in found)

    @property
    def ports(self) -> set[int]:
        """The ports of the hosts."""
        return {port for _, port in self._addresses}

    @property
    def has_other_machines(self) -> bool:
        """Whether any server is on another machine, so that its name may be looked up."""
        return any(host != _THIS_MACHINE for host, _ in self._addresses)

    def has_host(self, host: str | bytes | None) -> bool:
        """Whether some port of a host is allowed."""
        return any(_normal(host) == each for each, _ in self._addresses)

    def has(self, host: str | bytes, port: int) -> bool:
        """Whether a server is allowed."""
        return (_normal(host), port) in self._addresses


def is_local(host: str | bytes | None) -> bool:
    """Whether a host is this machine, judged without asking DNS."""
    return _normal(host) == _THIS_MACHINE


def _normal(host: str | bytes | None) -> str:
    name = os.fsdecode(host or _THIS_MACHINE).lower().rstrip(".")
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name
    address = getattr(address, "ipv4_mapped", None) or address
    return _THIS_MACHINE if address.is_loopback or address.is_unspecified else str(address)
