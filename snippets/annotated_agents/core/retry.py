"""`Retry`: repeat an attempt that failed, with exponential backoff."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, TypeVar

import tenacity

from annotated_agents.core.annotation import Annotation
from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import RefusalError, UnavailableError
from annotated_agents.core.execution import sleep

MAX_RETRY_AFTER_SECONDS = 300

_Result = TypeVar("_Result")


@dataclass(frozen=True, kw_only=True)
class Retry(Annotation):
    """Repeats a failed attempt, with growing waits. The last attempt's error is raised."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = dict.fromkeys(
        ("max_attempts", "multiplier"), (1, math.inf)
    )

    max_attempts: int = 3
    """The most attempts, including the first."""
    backoff_ms: float = 1000
    """The wait before the second attempt."""
    multiplier: float = 2.0
    """How many times longer each wait is than the one before."""
    max_backoff_ms: float = 30_000
    """The longest wait, unless a server asks for a longer one."""
    jitter: bool = False
    """Waits a random fraction of each wait, so that callers do not all retry at once."""
    retry_on: Sequence[type[Exception]] = ()
    """The errors to retry. By default, all except an `AgentError` that is not `is_retryable`."""

    async def run(
        self,
        attempt: Callable[[], Awaitable[_Result]],
        clock: Clock,
        is_safe: Callable[[BaseException], bool],
    ) -> _Result:
        """Make attempts until one succeeds, or fails with an error that `is_safe` rejects."""
        kind = tenacity.wait_random_exponential if self.jitter else tenacity.wait_exponential
        backoff = kind(self.backoff_ms / 1000, self.max_backoff_ms / 1000, self.multiplier)

        def wait(state: tenacity.RetryCallState) -> float:
            return max(backoff(state), _retry_after(state.outcome and state.outcome.exception()))

        retrying = tenacity.AsyncRetrying(
            stop=tenacity.stop_after_attempt(self.max_attempts),
            wait=wait,
            retry=tenacity.retry_if_exception(lambda error: self._covers(error) and is_safe(error)),
            sleep=partial(sleep, clock),
            reraise=True,
        )
        result: _Result = await retrying(attempt)
        return result

    def _covers(self, error: BaseException) -> bool:
        if isinstance(error, RefusalError | UnavailableError):
            return False
        if _retry_after(error) > max(MAX_RETRY_AFTER_SECONDS, self.max_backoff_ms / 1000):
            return False
        if self.retry_on:
            return isinstance(error, tuple(self.retry_on))
        return isinstance(error, Exception) and getattr(error, "is_retryable", True)


def _retry_after(error: object) -> float:
    seconds = getattr(error, "retry_after", None)
    return seconds if isinstance(seconds, int | float) else 0
