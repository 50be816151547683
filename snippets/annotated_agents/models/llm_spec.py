"""`LLMSpec`: which model to call, and how."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, ClassVar
from urllib.parse import urlsplit

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.http import is_url
from annotated_agents.core.retry import Retry
from annotated_agents.core.secrets import secret_from
from annotated_agents.models.anthropic_api import AnthropicAPI
from annotated_agents.models.client import Client
from annotated_agents.models.openai_api import OpenAIAPI


class Provider(StrEnum):
    """The service, or the kind of server, that runs a model."""

    OPENAI = auto()
    """OpenAI's hosted models."""
    ANTHROPIC = auto()
    """Anthropic's hosted models."""
    OLLAMA = auto()
    """An Ollama server, by default on this machine."""
    OPENAI_COMPATIBLE = auto()
    """llama.cpp, vLLM or any other server of OpenAI's chat API."""


_KEY_VARIABLES = {Provider.OPENAI: "OPENAI_API_KEY", Provider.ANTHROPIC: "ANTHROPIC_API_KEY"}
_OLLAMA_ENDPOINT = "http://localhost:11434/v1"
_ANTHROPIC_MAX_TOKENS = 4096
_PENALTIES = ("frequency_penalty", "presence_penalty")


@dataclass(frozen=True, kw_only=True)
class LLMSpec(Annotation):
    """Chooses and tunes a model. An option that is `None` is left to the provider."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {
        **dict.fromkeys(_PENALTIES, (-2, 2)),
        **dict.fromkeys(("max_tokens", "timeout_ms"), (1, math.inf)),
        "temperature": (0, 2),
        "top_p": (0, 1),
    }

    provider: Provider = Provider.OPENAI
    """The service whose API is used."""
    model: str
    """The provider's name for the model."""
    temperature: float | None = None
    """How random the answers are, from 0 to 2."""
    max_tokens: int | None = None
    """The most tokens in an answer. Anthropic requires a limit, so there it defaults to 4096."""
    top_p: float | None = None
    """The share of the probability mass that tokens are sampled from."""
    frequency_penalty: float | None = None
    """Discourages a token by how often it has appeared. Anthropic does not support it."""
    presence_penalty: float | None = None
    """Discourages a token that has appeared at all. Anthropic does not support it."""
    api_key_env: str = ""
    """The environment variable that holds the key; by default the provider's usual one."""
    endpoint: str = ""
    """The base URL; by default the SDK's."""
    timeout_ms: int = 60_000
    """How long the server may stay silent."""
    streaming: bool = False
    """Receives the answer piece by piece."""
    fallback_model: str = ""
    """Another model of the same provider, which is asked when `model` fails."""
    system_prompt: str = ""
    """Text that goes ahead of every system prompt."""
    retry: Retry | None = None
    """Repeats a model call that failed. No tool runs again because of it."""

    def connect(self, site: Site | None = None) -> Client:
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
        # The provider's other variables go only where its usual key goes, or to its own endpoint.
        usual_variable = _KEY_VARIABLES.get(self.provider)
        is_other_server = usual_variable is None or (
            bool(endpoint) and variable != usual_variable and not _is_providers_own(endpoint)
        )
        api = AnthropicAPI if self.provider == Provider.ANTHROPIC else OpenAIAPI
        return Client(
            provider=str(self.provider),
            models=tuple(filter(None, (self.model, self.fallback_model))),
            api=api(base_url=endpoint or None, is_other_server=is_other_server, **options),
            sampling=self._sampling(site),
            system_prompt=self.system_prompt,
            is_streaming=self.streaming,
            retry=self.retry,
            key=key,
        )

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


def _is_providers_own(endpoint: str) -> bool:
    return f".{urlsplit(endpoint).hostname}".endswith((".api.openai.com", ".api.anthropic.com"))
