"""`ConsoleChannel`: one person at a terminal."""

import asyncio
import sys
import threading
from concurrent.futures import Future
from typing import TextIO

from annotated_agents.core.execution import complete
from annotated_agents.pipeline.origin import Caller
from annotated_agents.roles.agent import Agent
from annotated_agents.roles.channels.channel import Channel, Reply


class ConsoleChannel(Channel):
    """Takes each line of standard input for a message, and prints the replies.

    Args:
        agent: The agent that answers.
        sender: Who is at the console.
        thread: The id of the sender's conversation.
        lines: What to read in place of standard input.
    """

    def __init__(
        self,
        agent: Agent,
        *,
        sender: Caller = Caller("console"),  # noqa: B008
        thread: str = "",
        lines: TextIO | None = None,
    ) -> None:
        super().__init__(agent)
        self._sender, self._thread, self._lines = sender, thread, lines

    async def run(self) -> None:
        """Serve until the input ends."""
        async with self:
            connection = await self.connect(self._sender, self._thread, _print)
            try:
                while line := await _next_line(self._lines or sys.stdin):
                    if text := line.removeprefix("\ufeff").strip():
                        await self.message(connection, text)
            finally:
                await self.disconnect(connection)


async def _print(reply: Reply) -> None:
    print(reply.text if reply.kind == "answer" else f"({reply.text})", flush=True)


async def _next_line(lines: TextIO) -> str:
    """The thread is a daemon, since the event loop's own would keep Ctrl-C waiting for a line."""
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()
    threading.Thread(target=complete, args=(line, lines.readline), daemon=True).start()
    return await asyncio.wrap_future(line)
