"""`WebSocketChannel`: a server at which each connection is one sender in one thread."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

from annotated_agents.core.execution import invoke, run_async
from annotated_agents.core.extras import import_extra
from annotated_agents.core.hints import check_arguments
from annotated_agents.core.values import as_json
from annotated_agents.pipeline.origin import Caller
from annotated_agents.roles.agent import Agent
from annotated_agents.roles.channels.channel import Channel, Reply

MAX_MESSAGE_BYTES = 2**16

_UNSUPPORTED_DATA = 1003
# At the level DEBUG the library logs each header and message, which hold tokens and secrets.
_wire_log = logging.getLogger("annotated_agents.websocket")
_wire_log.setLevel(logging.WARNING)


class WebSocketChannel(Channel):
    """Listens inside `async with`. It takes text, and sends JSON with the `kind` and the `text`.

    A client names its thread in the URL, as in `/?thread=ticket-1`.

    Args:
        agent: The agent that answers.
        authenticate: Is given a request's headers, and returns its `Caller`, or None to refuse it.
        host: The address to listen on.
        port: The port to listen on; by default a free one, which is then in `url`.
        origins: The web pages that may connect, such as `https://shop.example`; by default none.
    """

    def __init__(
        self,
        agent: Agent,
        authenticate: Callable[[Mapping[str, str]], Any],
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        origins: Sequence[str] = (),
    ) -> None:
        super().__init__(agent)
        check_arguments(WebSocketChannel.__init__, locals(), "WebSocketChannel")
        self.url = ""
        """Where the channel listens, once it does."""
        self._authenticate, self._host, self._port, self._origins = (
            authenticate,
            host,
            port,
            origins,
        )
        self._library = import_extra("websockets.asyncio.server", "websocket")

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        try:
            self._server = await self._library.serve(
                self._serve,
                self._host,
                self._port,
                origins=[None, *self._origins],  # Only a browser sends an origin.
                process_request=self._admit,
                max_size=MAX_MESSAGE_BYTES,
                logger=_wire_log,
            )
        except BaseException:
            await super().__aexit__()
            raise
        host, port = self._server.sockets[0].getsockname()[:2]
        self.url = f"ws://[{host}]:{port}" if ":" in host else f"ws://{host}:{port}"
        return self

    async def __aexit__(self, *error: object) -> None:
        self._server.close()
        await self._server.wait_closed()
        await super().__aexit__(*error)

    async def _admit(self, socket: Any, request: Any) -> Any:
        headers = {name.lower(): value for name, value in request.headers.raw_items()}
        socket.sender = await run_async(invoke(self._authenticate, headers))
        if isinstance(socket.sender, Caller):
            return None
        return socket.respond(HTTPStatus.UNAUTHORIZED, "Unauthorized\n")

    async def _serve(self, socket: Any) -> None:
        async def send(reply: Reply) -> None:
            await socket.send(as_json(reply))

        thread = parse_qs(urlsplit(socket.request.path).query).get("thread", [""])[0]
        connection = await self.connect(socket.sender, thread, send)
        try:
            with suppress(import_extra("websockets", "websocket").ConnectionClosed):
                async for text in socket:
                    if not isinstance(text, str):
                        await socket.close(_UNSUPPORTED_DATA, "only text is understood")
                        return
                    await self.message(connection, text)
        finally:
            await self.disconnect(connection)
