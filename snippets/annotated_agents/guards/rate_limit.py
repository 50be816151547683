"""`RateLimit`: at most so many calls in a period."""

import math
import threading
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from annotated_agents.core.annotation import Annotation
from annotated_agents.core.errors import UnavailableError
from annotated_agents.pipeline.call import Call, Handler, Wrapper


@dataclass(frozen=True, kw_only=True)
class RateLimit(Annotation):
    """Rejects a call if `max_calls` attempts have already been made in the last period."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = dict.fromkeys(
        ("max_calls", "period_ms"), (1, math.inf)
    )

    max_calls: int
    """The most attempts in any one period."""
    period_ms: float = 1000
    """The length of the period."""

    def stage(self) -> Wrapper:
        """Return the stage for one action."""
        # A sliding window; a token bucket would let twice the limit through after a rest.
        latest: deque[float] = deque(maxlen=self.max_calls)
        lock = threading.Lock()

        async def limit(call: Call, proceed: Handler) -> Any:
            with lock:
                now = call.origin.host.clock.now()
                if (
                    len(latest) == self.max_calls
                    and (wait := latest[0] + self.period_ms / 1000 - now) > 0
                ):
                    rate = f"{self.max_calls} calls in {self.period_ms:g} ms"
                    raise UnavailableError(f"`{call.action}` is limited to {rate}", wait)
                latest.append(now)
            return await proceed(call)

        return limit
