"""`@Resilience`: retry, breaker, rate limit, timeout and bulkhead, in that order."""

import threading
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.calling import within
from annotated_agents.roles.pipeline.action import Action
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Handler
from annotated_agents.roles.pipeline.order import Stage
from annotated_agents.roles.resilience.circuit_breaker import CircuitBreaker
from annotated_agents.roles.resilience.errors import UnavailableError
from annotated_agents.roles.resilience.rate_limit import RateLimit
from annotated_agents.roles.resilience.retry import Retry


@dataclass(frozen=True, kw_only=True)
class Resilience(RoleAnnotation):
    """Protects an action, or each action of a role apart."""

    places = Place.ROLE | Place.ACTION

    retry: Retry | None = None
    """Tries again after a failure."""
    timeout_ms: int = 0
    """How long one attempt may take; 0 is no limit."""
    circuit_breaker: CircuitBreaker | None = None
    """Stops calling what keeps failing."""
    rate_limit: RateLimit | None = None
    """Limits the attempts in a period."""
    bulkhead: int = 0
    """How many attempts may run at once; 0 is no limit. One more is turned away."""

    def bind_action(self, action: Action, assembly: Assembly) -> None:
        """Add a stage for each member that is set."""
        if self.retry:
            action.wrap(Stage.RETRY, self.retry.stage(assembly.clock))
        if self.circuit_breaker:
            action.wrap(Stage.CIRCUIT_BREAKER, self.circuit_breaker.stage(assembly.clock))
        if self.rate_limit:
            action.wrap(Stage.RATE_LIMIT, self.rate_limit.stage(assembly.clock))
        if self.timeout_ms:
            action.wrap(Stage.TIMEOUT, self._timed)
        if self.bulkhead:
            action.wrap(Stage.BULKHEAD, _Bulkhead(self.bulkhead))

    def _timed(self, call: Call, proceed: Handler) -> Any:
        return within(self.timeout_ms, call.action, lambda: proceed(call))


class _Bulkhead:
    """It is inside the timeout, so an attempt that has overrun keeps its place until it ends."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._places = threading.Semaphore(size)

    def __call__(self, call: Call, proceed: Handler) -> Any:
        if not self._places.acquire(blocking=False):
            raise UnavailableError(f"`{call.action}` is already running {self._size} at once")
        try:
            return proceed(call)
        finally:
            self._places.release()
