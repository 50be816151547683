"""`CircuitBreaker`: stop calling what keeps failing."""

import math
import threading
from asyncio import CancelledError
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from annotated_agents.core.annotation import Annotation
from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import RefusalError, UnavailableError
from annotated_agents.pipeline.call import Call, Handler, Wrapper, reporting


@dataclass(frozen=True, kw_only=True)
class CircuitBreaker(Annotation):
    """Rejects calls for a while after a series of failures, then lets one through as a trial."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"failure_threshold": (1, math.inf)}

    failure_threshold: int = 5
    """The number of failed attempts in a row that opens the circuit."""
    reset_ms: float = 30_000
    """How long calls are rejected once the circuit is open."""

    def stage(self) -> Wrapper:
        """Return the stage for one action."""
        return _Breaker(self)


class _Breaker:
    """The lock is never held during a call, so calls still run side by side."""

    def __init__(self, spec: CircuitBreaker) -> None:
        self._spec = spec
        self._lock = threading.Lock()
        self._failures = 0
        self._open_until: float | None = None
        self._is_on_trial = False

    async def __call__(self, call: Call, proceed: Handler) -> Any:
        clock = call.origin.host.clock
        with self._lock:
            if self._open_until is not None:
                wait = max(self._open_until - clock.now(), 0)
                if wait or self._is_on_trial:
                    raise UnavailableError(f"the circuit of `{call.action}` is open", wait)
                self._is_on_trial = True
            is_trial = self._is_on_trial
        return await reporting(
            call, proceed, lambda _result, error: self._note(error, is_trial, clock)
        )

    def _note(self, error: BaseException | None, is_trial: bool, clock: Clock) -> None:
        with self._lock:
            if is_trial:
                self._is_on_trial = False
            elif self._open_until is not None:
                return  # It began before the circuit opened, and says nothing of the present.
            if error is None:
                self._failures, self._open_until = 0, None
            elif not isinstance(error, RefusalError | UnavailableError | CancelledError):
                self._failures += 1
                if self._failures >= self._spec.failure_threshold:
                    self._open_until = clock.now() + self._spec.reset_ms / 1000
