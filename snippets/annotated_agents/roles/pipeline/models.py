"""Decide which model an agent chats with, and which each of its roles uses."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.models.configuration import LLMConfig, configured
from annotated_agents.models.context_limit import WithinBudget
from annotated_agents.models.llm_spec import LLMSpec, as_client
from annotated_agents.models.messages import LLM


@dataclass
class AgentModels:
    """The keyword beats every annotation, so that a scripted model replaces them all."""

    agent: Site
    name: str
    keyword: LLM | LLMSpec | None
    config: LLMConfig
    max_context_tokens: int | None
    resources: ExitStack
    model_name: str = ""
    _declared: dict[int, tuple[LLMSpec, Site]] = field(default_factory=dict)
    _clients: dict[int, LLM] = field(default_factory=dict)

    def declare(self, spec: LLMSpec | None, site: Site) -> None:
        """Note the model of the agent or of a role. The agent's comes first."""
        if spec is not None and self.keyword is None:
            self._declared[id(site.owner)] = spec, site

    @cached_property
    def chat(self) -> LLM | None:
        """The keyword's model, else the agent's, else that of the first role that has one."""
        given, site = next(iter(self._declared.values()), (self.keyword, self.agent))
        if given is None or isinstance(given, LLMSpec):
            given = configured(given, self.config, self.name)
            self.model_name = f"{given.provider}:{given.model}" if given else ""
        return None if given is None else self._client(given, site)

    def of(self, site: Site) -> LLM | None:
        """Return the model of a role or of the agent: its own, else the one for chat."""
        chat = self.chat
        if id(site.owner) not in self._declared:
            return chat
        spec, site = self._declared[id(site.owner)]
        return self._client(configured(spec, self.config, self.name) or spec, site)

    def require(self, annotation: Annotation, site: Site, member: str = "") -> LLM:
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

    def _client(self, given: LLM | LLMSpec, site: Site) -> LLM:
        if (key := id(site.owner)) not in self._clients:
            client, budget = as_client(given, site, self.resources), self.max_context_tokens
            self._clients[key] = WithinBudget(client, budget) if budget else client
        return self._clients[key]
