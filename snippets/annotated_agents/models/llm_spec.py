"""`LLMSpec`: which model to call, and how."""

import math
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from typing import Any, ClassVar

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import BindingError, ServiceError
from annotated_agents.core.http import is_url
from annotated_agents.core.secrets import redact, secret_from
from annotated_agents.models.anthropic_api import AnthropicAPI
from annotated_agents.models.messages import LLM, Message, Request
from annotated_agents.models.openai_api import OpenAIAPI


class Provider(StrEnum):
    """Who serves a model."""

    OPENAI = auto()
    ANTHROPIC = auto()
    OLLAMA = auto()
    OPENAI_COMPATIBLE = auto()
    """llama.cpp, vLLM or any other server of OpenAI's chat API."""


_KEY_VARIABLES = {Provider.OPENAI: "OPENAI_API_KEY", Provider.ANTHROPIC: "ANTHROPIC_API_KEY"}
_OLLAMA_ENDPOINT = "http://localhost:11434/v1"
_ANTHROPIC_MAX_TOKENS = 4096
_PENALTIES = ("frequency_penalty", "presence_penalty")


@dataclass(frozen=True, kw_only=True)
class LLMSpec(Annotation):
    """Chooses and tunes a model. A member that is `None` is left to the provider."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {
        **dict.fromkeys(_PENALTIES, (-2, 2)),
        **dict.fromkeys(("max_tokens", "timeout_ms"), (1, math.inf)),
        "temperature": (0, 2),
        "top_p": (0, 1),
    }

    provider: Provider = Provider.OPENAI
    """Whose API is spoken."""
    model: str
    """The provider's name for the model."""
    temperature: float | None = None
    """How freely the model samples."""
    max_tokens: int | None = None
    """The longest answer. Anthropic requires one, so there it defaults to 4096."""
    top_p: float | None = None
    """The share of probability that is sampled from."""
    frequency_penalty: float | None = None
    """Discourages a token by how often it has appeared. Anthropic has none."""
    presence_penalty: float | None = None
    """Discourages a token that has appeared at all. Anthropic has none."""
    api_key_env: str = ""
    """The environment variable that holds the key; by default the provider's usual one."""
    endpoint: str = ""
    """The base URL; by default the SDK's."""
    timeout_ms: int = 60_000
    """How long the server may stay silent."""
    streaming: bool = False
    """Receives the answer piece by piece."""
    fallback_model: str = ""
    """Is asked, at the same provider, when `model` fails."""
    system_prompt: str = ""
    """Goes ahead of every system prompt."""

    def connect(self, site: Site | None = None) -> "Client":
        """Return a client. Nothing is sent until it is used."""
        site = site or Site(self)
        self.check(site)
        if not self.model.strip():
            raise site.error(self, "is empty", "model")
        endpoint = self.endpoint or (_OLLAMA_ENDPOINT if self.provider == Provider.OLLAMA else "")
        if (endpoint or self.provider == Provider.OPENAI_COMPATIBLE) and not is_url(endpoint):
            raise site.error(self, "must be an http or https URL", "endpoint")
        # A local server is not sent the key for OpenAI.
        variable = self.api_key_env or _KEY_VARIABLES.get(self.provider)
        key = secret_from(variable, self, site, "api_key_env") if variable else ""
        # The SDKs would try three times, unseen; retrying is left to the caller.
        options = {"api_key": key or "unused", "timeout": self.timeout_ms / 1000, "max_retries": 0}
        api = AnthropicAPI if self.provider == Provider.ANTHROPIC else OpenAIAPI
        return Client(self, api(base_url=endpoint or None, **options), self._sampling(site), key)

    def _sampling(self, site: Site) -> dict[str, Any]:
        names = ("temperature", "top_p", "max_tokens", *_PENALTIES)
        sampling = {name: value for name in names if (value := getattr(self, name)) is not None}
        if self.provider == Provider.ANTHROPIC:
            sampling.setdefault("max_tokens", _ANTHROPIC_MAX_TOKENS)
            for name in _PENALTIES:
                if sampling.pop(name, None) is not None:
                    site.warn(self, "is not sent, since Anthropic has no such setting", name)
        elif self.provider == Provider.OPENAI and self.max_tokens:
            sampling["max_completion_tokens"] = sampling.pop("max_tokens")
        return sampling


class Client:
    """A provider's API, used as an `LLMSpec` says."""

    def __init__(
        self, spec: LLMSpec, api: OpenAIAPI | AnthropicAPI, sampling: dict[str, Any], key: str
    ) -> None:
        self.spec = spec
        self._api = api
        self._sampling = sampling
        self._key = key

    def complete(self, request: Request) -> Message:
        """Return the assistant's next message."""
        spec, heard = self.spec, []

        def on_text(piece: str) -> None:
            heard.append(piece)
            if request.on_text:
                request.on_text(piece)

        system = "\n\n".join(filter(None, (spec.system_prompt, request.system)))
        sent = replace(request, system=system, on_text=on_text if spec.streaming else None)
        sampling = dict(self._sampling)
        if request.temperature is not None:
            sampling["temperature"] = request.temperature
        failures, status = [], None
        for model in filter(None, (spec.model, spec.fallback_model)):
            try:
                return self._api.complete(sent, model, sampling)
            except self._api.errors as error:
                failures.append(f"`{model}` failed: {error}")
                status = getattr(error, "status_code", None)
            if heard and request.on_text:
                break  # The user has seen half an answer, which another cannot continue.
        # Raised out here, so that the SDK's error, which holds the headers, is not chained.
        raise ServiceError(redact("; ".join(failures), [self._key]), status)

    def close(self) -> None:
        """Close the connections."""
        self._api.client.close()


def as_client(llm: LLM | LLMSpec, site: Site, resources: ExitStack) -> LLM:
    """Return a client for what a user passed as `llm`. One that we connect, we close."""
    if isinstance(llm, LLMSpec):
        return resources.enter_context(closing(llm.connect(site)))
    if not callable(getattr(llm, "complete", None)):
        raise BindingError(f"{site}: `llm` must be an LLMSpec, or have a `complete` method")
    return llm
