"""A real HTTP server on loopback."""

import json
import socketserver
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

from annotated_agents.core.values import as_text


@dataclass(frozen=True)
class Received:
    """A request, as it arrived."""

    method: str
    path: str
    """The path and the query, still percent-encoded."""
    headers: Mapping[str, str]
    """The headers, by lower-case name."""
    body: Any
    """The body, which is parsed if it is JSON."""


@dataclass(frozen=True)
class Response:
    """An HTTP response for `WebServer` or `ModelServer` to send, such as a slow or failed one."""

    body: Any = ""
    """Text and bytes are sent unchanged, and any other value as JSON."""
    status: int = 200
    """The HTTP status."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """The headers to send."""
    delay: float = 0.0
    """Seconds to wait before answering."""


class WebServer:
    """An HTTP server on loopback, which runs inside `with` and has a `url` and `requests`.

    Args:
        answer: A body, a `Response`, or a function that returns either one for each request.
    """

    def __init__(self, answer: Any | Callable[[Received], Any] = "") -> None:
        self.requests: list[Received] = []
        self._answer = answer
        self._is_closing = threading.Event()

    def __enter__(self) -> Self:
        methods = ("GET", "POST", "PUT", "PATCH", "DELETE")
        namespace = {f"do_{method}": lambda handler: self._serve(handler) for method in methods}
        quiet = {"log_message": lambda *_: None}
        handler = type("Handler", (BaseHTTPRequestHandler,), namespace | quiet)
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=[0.002], daemon=True).start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._is_closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, handler: BaseHTTPRequestHandler) -> None:
        headers = {name.lower(): value for name, value in handler.headers.items()}
        text = handler.rfile.read(int(headers.get("content-length", 0))).decode()
        body = json.loads(text) if text and "json" in headers.get("content-type", "") else text
        self.requests.append(received := Received(handler.command, handler.path, headers, body))
        answer = self._answer(received) if callable(self._answer) else self._answer
        response = answer if isinstance(answer, Response) else Response(answer)
        self._is_closing.wait(response.delay)
        sent = response.body
        kind = "text/plain; charset=utf-8" if isinstance(sent, str | bytes) else "application/json"
        with suppress(ConnectionError):  # The client may have given up.
            handler.send_response(response.status)
            for name, value in {"Content-Type": kind, **response.headers}.items():
                handler.send_header(name, value)
            handler.end_headers()
            handler.wfile.write(sent if isinstance(sent, bytes) else as_text(sent).encode())
