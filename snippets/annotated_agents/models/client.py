"""A client of a provider's API, with a fallback model, retries and clean errors."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pydantic
from opentelemetry.trace import TracerProvider

from annotated_agents.core.clock import Clock, SystemClock
from annotated_agents.core.errors import AgentError, IncompleteAnswerError, ServiceError
from annotated_agents.core.execution import (
    Job,
    LoopThread,
    check_cancelled,
    invoke,
    run_async,
    run_sync,
    start_task,
)
from annotated_agents.core.http import retry_after
from annotated_agents.core.retry import Retry
from annotated_agents.core.secrets import redact, without_url_secrets
from annotated_agents.models.messages import Listener, Message, Request
from annotated_agents.models.provider_api import ProviderAPI
from annotated_agents.models.shapes import describe_errors
from annotated_agents.models.streaming import relay
from annotated_agents.models.tracing import traced

_STATUS_OF_STREAM_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "api_error": 500,
    "timeout_error": 504,
    "overloaded_error": 529,
}


@dataclass(eq=False)
class Client:
    """A connection to a provider, as `LLMSpec.connect` returns it.

    The SDK runs on an event loop of the client's own, where no user's code can block it. So its
    connections serve every thread and every event loop, and many calls share one thread.
    """

    provider: str
    models: tuple[str, ...]
    """The model, and then its fallback."""
    api: ProviderAPI = field(repr=False)
    sampling: Mapping[str, Any]
    system_prompt: str
    is_streaming: bool
    retry: Retry | None
    key: str = field(repr=False)
    clock: Clock = field(default_factory=SystemClock)
    tracers: TracerProvider | None = None
    _thread: LoopThread | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def complete(self, request: Request) -> Message:
        """Return the assistant's next message."""
        return run_sync(self.generate(request, _listener(request)))

    async def acomplete(self, request: Request) -> Message:
        """Return the assistant's next message, without blocking the event loop."""
        return await run_async(self.generate(request, _listener(request)))

    def close(self) -> None:
        """Close the connections."""
        with self._lock:
            thread, self._thread = self._thread, None
        if thread:
            thread.close()

    async def generate(self, request: Request, listener: Listener | None) -> Message:
        """Ask the model, and its fallback if it fails, as often as `retry` allows."""
        system = "\n\n".join(filter(None, (self.system_prompt, request.system)))
        request = replace(request, system=system)
        has_delivered = False

        async def deliver(piece: str) -> None:
            nonlocal has_delivered
            if listener:
                has_delivered = True
                await listener(piece)

        async def attempt() -> Message:
            failures: list[AgentError] = []
            for model in self.models:
                try:
                    return await self._ask(request, model, deliver)
                except AgentError as error:
                    # The user has seen half an answer, which another answer cannot continue.
                    if has_delivered:
                        error.is_retryable = False
                        raise
                    failures.append(error)
            failures[-1].args = ("; ".join(map(str, failures)),)
            raise failures[-1]

        if self.retry is None:
            return await attempt()
        return await self.retry.run(attempt, self.clock, lambda _error: not has_delivered)

    async def _ask(self, request: Request, model: str, listener: Listener) -> Message:
        check_cancelled()
        sampling = dict(self.sampling)
        if request.temperature is not None:
            sampling["temperature"] = request.temperature

        def start(put: Callable[[str], None]) -> Job:
            sent = replace(request, on_text=put if self.is_streaming else None)
            return start_task(self._loop_thread().loop, self._send(sent, model, sampling))

        settings = {name.replace("_completion", ""): value for name, value in sampling.items()}
        attributes = {
            "gen_ai.provider.name": self.provider,
            "gen_ai.request.model": model,
            **{f"gen_ai.request.{name}": value for name, value in settings.items()},
        }
        return await traced(self.tracers, attributes, partial(relay, start, listener))

    async def _send(self, request: Request, model: str, sampling: Mapping[str, Any]) -> Message:
        try:
            return await self.api.complete(request, model, sampling)
        except IncompleteAnswerError:
            raise
        except Exception as error:  # No user's code runs here, so the server or the network failed.
            problem = redact(f"`{model}` failed: {_describe(error)}", [self.key])
            problem = without_url_secrets(problem)
            failure = ServiceError(problem, _status_of(error))
            if (response := getattr(error, "response", None)) is not None:
                failure.retry_after = retry_after(response.headers)
                # The SDKs' own rules, which `max_retries=0` has turned off.
                told = response.headers.get("x-should-retry")
                is_retryable = failure.is_retryable or failure.status == 409
                failure.is_retryable = {"true": True, "false": False}.get(told, is_retryable)
        # Raised out here, so that the SDK's error, which holds the headers, is not chained.
        raise failure

    def _loop_thread(self) -> LoopThread:
        with self._lock:
            if self._thread is None or not self._thread.is_alive:
                self._thread = LoopThread(self.api.client.close)
            return self._thread


def _listener(request: Request) -> Listener | None:
    return partial(invoke, request.on_text) if request.on_text else None


def _describe(error: Exception) -> str:
    if isinstance(error, pydantic.ValidationError):
        return f"the reply is malformed ({describe_errors(error)}); check the endpoint"
    if isinstance(error, ValueError | LookupError | TypeError | AttributeError):
        return f"the reply is malformed ({type(error).__name__}: {error}); check the endpoint"
    return str(error) or type(error).__name__


def _status_of(error: Exception) -> int | None:
    """Return the HTTP status, or the one that an error inside a successful stream stands for."""
    status: int | None = getattr(error, "status_code", None)
    if status is not None and status >= 300:
        return status
    match getattr(error, "body", None):
        case {"error": {"type": str(kind)}} | {"type": str(kind)}:
            return _STATUS_OF_STREAM_ERROR.get(kind)
    return None
