"""Carry the pieces of a streamed answer from where they arrive to the call that asked."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from annotated_agents.core.execution import Job, wait
from annotated_agents.models.messages import Listener, Message


async def relay(
    start: Callable[[Callable[[str], None]], Job], listener: Listener | None
) -> Message:
    """Start a model call, give each of its pieces to a listener in order, and return its reply.

    Args:
        start: Starts the call. It is given the function that takes the pieces, which never blocks
            and may be called from any thread.
        listener: Receives the pieces. If it raises, or the call is cancelled, the model call ends.
    """
    # The pieces form a linked list of futures, which either kind of call can wait for.
    head: Future[Any] = Future()
    tail = head

    def put(piece: str) -> None:
        nonlocal tail
        if listener:
            last, tail = tail, Future()
            last.set_result((piece, tail))

    job = start(put)
    job.future.add_done_callback(lambda _future: tail.set_result(None))
    try:
        while await wait(head) and (link := head.result()):
            piece, head = link
            if listener:
                await listener(piece)
    finally:
        job.cancel()
    reply: Message = job.future.result()
    return reply
