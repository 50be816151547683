"""`@Resilience`: retry, breaker, rate limit, timeout and bulkhead, in that order."""

import threading
from dataclasses import dataclass
from functools import partial
from typing import Any

from annotated_agents.core.errors import UnavailableError
from annotated_agents.core.retry import Retry
from annotated_agents.guards.circuit_breaker import CircuitBreaker
from annotated_agents.guards.guard import Guard
from annotated_agents.guards.rate_limit import RateLimit
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.annotation import Place
from annotated_agents.pipeline.call import Call, Handler
from annotated_agents.pipeline.order import Stage
from annotated_agents.pipeline.timeout import Timeout


@dataclass(frozen=True, kw_only=True)
class Resilience(Guard):
    """Adds retries and limits to an action or a tool. On a class, each method gets its own."""

    places = Place.ROLE | Place.ACTION | Place.TOOL

    retry: Retry | None = None
    """Repeats an attempt that failed."""
    timeout_ms: int = 0
    """How long one attempt may take; 0 is no limit."""
    circuit_breaker: CircuitBreaker | None = None
    """Rejects calls for a while after a series of failures."""
    rate_limit: RateLimit | None = None
    """Limits the attempts in a period."""
    bulkhead: int = 0
    """How many attempts may run at once; 0 is no limit. One more is rejected."""

    def bind_action(self, action: Action) -> None:
        """Add a stage for each member that is set."""
        action.lists_iterators = True
        if self.retry:
            action.wrap(Stage.RETRY, partial(_retrying, self.retry, action))
        if self.circuit_breaker:
            action.wrap(Stage.CIRCUIT_BREAKER, self.circuit_breaker.stage())
        if self.rate_limit:
            action.wrap(Stage.RATE_LIMIT, self.rate_limit.stage())
        if self.timeout_ms:
            action.wrap(Stage.TIMEOUT, Timeout(self.timeout_ms, action))
        if self.bulkhead:
            action.wrap(Stage.BULKHEAD, _Bulkhead(self.bulkhead))


async def _retrying(retry: Retry, action: Action, call: Call, proceed: Handler) -> Any:
    progress = call.progress

    async def attempt() -> Any:
        progress.is_in_doubt = False
        return await proceed(call)

    def is_safe(_error: BaseException) -> bool:
        if progress.overrun or progress.is_committed or progress.is_spent:
            return False
        return action.is_idempotent or not progress.is_in_doubt

    return await retry.run(attempt, call.origin.host.clock, is_safe)


class _Bulkhead:
    """It is inside the timeout, so an attempt that has overrun keeps its place until it ends."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._places = threading.Semaphore(size)

    async def __call__(self, call: Call, proceed: Handler) -> Any:
        if not self._places.acquire(blocking=False):
            raise UnavailableError(f"`{call.action}` is already running {self._size} at once")
        try:
            return await proceed(call)
        finally:
            self._places.release()
