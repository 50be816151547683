"""Turn whatever a user passed as `llm` into a `Model` that the runtime can call."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from opentelemetry.trace import TracerProvider

from annotated_agents.core.annotation import Site
from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import BindingError
from annotated_agents.core.execution import (
    Job,
    check_cancelled,
    invoke,
    invoke_abandonable,
    is_async,
    run_sync,
    shielded,
    spawn,
)
from annotated_agents.models.client import Client
from annotated_agents.models.configuration import Configuration
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.models.messages import LLM, Listener, Message, Model, Request
from annotated_agents.models.provider_api import require_complete
from annotated_agents.models.streaming import relay
from annotated_agents.models.tracing import traced


def open_model(
    llm: LLM | LLMSpec,
    site: Site,
    resources: ExitStack,
    clock: Clock | None = None,
    tracers: TracerProvider | None = None,
) -> Model:
    """Return the model for a spec or a client. A connection opened here closes with `resources`."""
    if isinstance(llm, LLMSpec):
        client = resources.enter_context(closing(llm.connect(site)))
        client.clock, client.tracers = clock or client.clock, tracers
        return client.generate
    if not callable(getattr(llm, "complete", None)):
        raise BindingError(f"{site}: `llm` must be an LLMSpec, or have a `complete` method")
    return as_model(llm, tracers)


class RunModels:
    """The models of one planning run or workflow run, each opened when it is first needed."""

    def __init__(self, site: Site) -> None:
        self._site, self._resources = site, ExitStack()
        self._opened: dict[tuple[int, int, str], Model | None] = {}
        self._lock = threading.Lock()

    def get(self, llm: LLM | LLMSpec | None, config: Configuration, step: str = "") -> Model | None:
        """Return the model for a step. A client of the user's own takes no overrides."""
        key = (id(llm), id(config), step if config.has_table(step) else "")
        with self._lock:
            if key not in self._opened:
                if llm is None or isinstance(llm, LLMSpec):
                    llm = config.applied(llm, step)
                self._opened[key] = (
                    None if llm is None else open_model(llm, self._site, self._resources)
                )
            return self._opened[key]

    async def close(self) -> None:
        """Close the connections, even if the run has been cancelled."""
        if any(self._opened.values()):
            await shielded(partial(invoke, self._resources.close))


def as_model(llm: LLM, tracers: TracerProvider | None = None) -> Model:
    """Return the model for a client that the user owns."""
    if isinstance(llm, Client):
        return llm.generate

    async def generate(request: Request, listener: Listener | None) -> Message:
        attributes = {"gen_ai.provider.name": type(llm).__name__}
        return await traced(tracers, attributes, partial(_finished, llm, request, listener))

    return generate


async def _finished(llm: LLM, request: Request, listener: Listener | None) -> Message:
    reply = await _complete(llm, request, listener)
    if reply.finish_reason:  # A client of the user's own need not give one.
        require_complete(reply)
    return reply


async def _complete(llm: LLM, request: Request, listener: Listener | None) -> Message:
    if listener and is_async(llm.complete):

        def start(put: Callable[[str], None]) -> Job:
            return spawn(partial(invoke, llm.complete, replace(request, on_text=put)))

        check_cancelled()
        return await relay(start, listener)
    if listener:

        async def deliver(piece: str) -> None:
            await listener(piece)

        request = replace(request, on_text=lambda piece: run_sync(deliver(piece)))
    reply: Message = await invoke_abandonable(llm.complete, request)
    return reply
