"""`Retry`: try again, by tenacity."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import tenacity

from annotated_agents.core.annotation import Annotation
from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import RefusalError
from annotated_agents.roles.pipeline.call import Wrapper
from annotated_agents.roles.resilience.errors import UnavailableError


@dataclass(frozen=True, kw_only=True)
class Retry(Annotation):
    """Tries an action again, with growing waits. The last attempt's error is raised."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = dict.fromkeys(
        ("max_attempts", "multiplier"), (1, math.inf)
    )

    max_attempts: int = 3
    """Attempts in all, the first among them."""
    backoff_ms: float = 1000
    """The first wait."""
    multiplier: float = 2.0
    """Each wait is this many times the last."""
    max_backoff_ms: float = 30_000
    """The longest wait."""
    jitter: bool = False
    """Waits a random part of each wait, so that callers do not return together."""
    retry_on: Sequence[type[Exception]] = ()
    """The errors to retry; by default all, but for those of ours that are not `is_retryable`."""

    def stage(self, clock: Clock) -> Wrapper:
        """Return the stage for one action."""
        wait = tenacity.wait_random_exponential if self.jitter else tenacity.wait_exponential
        retrying = tenacity.Retrying(
            stop=tenacity.stop_after_attempt(self.max_attempts),
            wait=wait(self.backoff_ms / 1000, self.max_backoff_ms / 1000, self.multiplier),
            retry=tenacity.retry_if_exception(self._is_worth_retrying),
            sleep=clock.sleep,
            reraise=True,
        )
        return lambda call, proceed: retrying(proceed, call)

    def _is_worth_retrying(self, error: BaseException) -> bool:
        if isinstance(error, RefusalError | UnavailableError):
            return False
        if self.retry_on:
            return isinstance(error, tuple(self.retry_on))
        return isinstance(error, Exception) and getattr(error, "is_retryable", True)
