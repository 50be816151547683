"""A knock-out runs code that its author did not write, so keep it on this machine."""

import ipaddress
import os
import re
import socket
import sys
from collections.abc import Callable
from typing import Any

_SECRET_NAME = re.compile(
    r"(?i)KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|PRIVATE|BEARER|WEBHOOK"
    r"|(^|_)(AUTH|PASS|PAT|DSN|JWT)(_|$)|._PWD$|CONNECTION_?STRING"
    # A proxy on loopback would carry a request past the guard.
    r"|_PROXY$"
)
_URL_WITH_PASSWORD = re.compile(r"://[^/\s]*:[^/\s]*@")
_LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}
_SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}


def forget_secrets() -> None:
    """Remove the environment variables that look as if they hold a secret."""
    for name, value in list(os.environ.items()):
        if _SECRET_NAME.search(name) or _URL_WITH_PASSWORD.search(value):
            del os.environ[name]


def refuse_remote_hosts(on_refusal: Callable[[], None]) -> None:
    """Make this process's sockets refuse, for good, any host but loopback."""

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event in _LOOKUPS:
            host = args[0]
        elif event in _SENDS and args[1] and args[0].family in (socket.AF_INET, socket.AF_INET6):
            host = args[1][0]
        else:
            return
        if not is_local(host):
            on_refusal()
            raise ConnectionRefusedError(f"docwire: a rerun may not reach {host!r}")

    sys.addaudithook(audit)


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
