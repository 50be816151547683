"""One HTTP exchange, with a deadline and a size cap."""

import os
import ssl
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2

from annotated_agents.core.errors import NoReplyError, ServiceError
from annotated_agents.core.secrets import redact

MAX_BYTES = 10_000_000
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.InvalidURL)


class Reply(NamedTuple):
    """The body of a successful response."""

    body: bytes
    media_type: str
    encoding: str


def is_url(text: str) -> bool:
    """Return whether text is an HTTP address."""
    return text.lower().startswith(("http://", "https://"))


def public_url(url: str) -> str:
    """Return an address without the parts that can hold a key."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a server asks its client to wait, as a number or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if (text := headers.get(name, "").strip()).replace(".", "", 1).isdecimal():
            return float(text) * unit
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(text)
        # The asctime form has no zone, and RFC 9110 puts it in UTC.
        return max(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time(), 0)
    return None


def tls_context() -> ssl.SSLContext:
    """Return the TLS settings that all clients share, since loading the certificates is slow."""
    return _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _tls_context(*_variables: str | None) -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def exchange(
    method: str,
    url: str,
    *,
    timeout_ms: int,
    query: Mapping[str, Any] | None = None,
    secret: str = "",
    **options: Any,
) -> Reply:
    """Send a request. `secret` is kept out of the error, even if the server echoes it."""
    deadline, kind, status, wait = time.monotonic() + timeout_ms / 1000, ServiceError, None, None
    try:
        address = httpx2.URL(url).copy_merge_params(query) if query else url
        options |= {"timeout": timeout_ms / 1000, "verify": tls_context()}
        with httpx2.stream(method, address, **options) as response:
            body = _read(response, deadline)
        if len(body) > MAX_BYTES:
            kind, status, problem = NoReplyError, 413, f"sent more than {MAX_BYTES:,} bytes"
        elif response.is_success:
            media_type = response.headers.get("content-type", "").partition(";")[0].lower()
            return Reply(body, media_type, response.encoding or "utf-8")
        else:
            said = redact(body.decode(errors="replace"), [secret])[:200]
            status, problem = response.status_code, f"answered {response.status_code} {said}"
            wait = retry_after(response.headers)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        kind = ServiceError if isinstance(error, _NOT_SENT) else NoReplyError
        if isinstance(error, httpx2.TimeoutException):
            problem = f"took more than {timeout_ms} ms"
        else:
            problem = f"failed: {redact(str(error), [secret])}"
    # Raised out here, so that the library's error, which holds the headers, is not chained.
    failure = kind(f"{method} {public_url(url)} {problem}".rstrip(), status)
    failure.retry_after = wait
    raise failure


def _read(response: httpx2.Response, deadline: float) -> bytes:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if time.monotonic() > deadline:
            raise httpx2.ReadTimeout("the deadline has passed")
        if len(body) > MAX_BYTES:
            break
    return bytes(body)
