"""Decide which model an agent chats with, and which each of its roles uses."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property

from opentelemetry.trace import TracerProvider

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.clock import Clock
from annotated_agents.models.adapter import open_model
from annotated_agents.models.configuration import LLMConfig, configured
from annotated_agents.models.context_limit import ContextLimit
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.models.messages import LLM, Model


@dataclass
class AgentModels:
    """An agent's models. The keyword `llm` overrides every annotation, as a test needs."""

    agent: Site
    name: str
    keyword: LLM | LLMSpec | None
    config: LLMConfig
    max_context_tokens: int | None
    resources: ExitStack
    clock: Clock
    tracers: TracerProvider | None
    model_name: str = ""
    _declared: dict[int, tuple[LLMSpec, Site]] = field(default_factory=dict)
    _clients: dict[int, Model] = field(default_factory=dict)

    def declare(self, spec: LLMSpec | None, site: Site) -> None:
        """Note the model of the agent or of a role. The agent's comes first."""
        if spec is not None and self.keyword is None:
            self._declared[id(site.owner)] = spec, site

    @cached_property
    def chat(self) -> Model | None:
        """The keyword's model, else the agent's, else that of the first role that has one."""
        given, site = next(iter(self._declared.values()), (self.keyword, self.agent))
        if given is None or isinstance(given, LLMSpec):
            given = configured(given, self.config, self.name)
            self.model_name = f"{given.provider}:{given.model}" if given else ""
        return None if given is None else self._client(given, site)

    def of(self, site: Site) -> Model | None:
        """Return the model of a role or of the agent: its own, else the one for chat."""
        chat = self.chat
        if id(site.owner) not in self._declared:
            return chat
        spec, site = self._declared[id(site.owner)]
        return self._client(configured(spec, self.config, self.name) or spec, site)

    def require(self, annotation: Annotation, site: Site, member: str = "") -> Model:
        """Return the model that an annotation needs."""
        if (llm := self.of(site)) is None:
            raise site.error(annotation, "needs a model; give the agent or the role `llm`", member)
        return llm

    def finish(self) -> None:
        """Connect the model for chat, and warn of one that nothing would call."""
        if self.chat is not None:
            for key, (spec, site) in self._declared.items():
                if key not in self._clients:
                    site.warn(spec, "is never called: chat uses another, and no action needs it")

    def _client(self, given: LLM | LLMSpec, site: Site) -> Model:
        if (key := id(site.owner)) not in self._clients:
            model = open_model(given, site, self.resources, self.clock, self.tracers)
            limit = self.max_context_tokens
            self._clients[key] = ContextLimit(model, limit) if limit else model
        return self._clients[key]
