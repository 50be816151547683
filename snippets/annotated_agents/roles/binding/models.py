"""Decide which model an agent chats with, and which each of its roles uses."""

import warnings
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property

from opentelemetry.trace import TracerProvider

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.clock import Clock
from annotated_agents.core.errors import BindingWarning
from annotated_agents.models.adapter import open_model
from annotated_agents.models.configuration import Configuration
from annotated_agents.models.context_limit import ContextLimit
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.models.messages import LLM, Model


@dataclass
class AgentModels:
    """An agent's models. The keyword `llm` overrides every annotation, as a test needs."""

    agent: Site
    keyword: LLM | LLMSpec | None
    config: Configuration
    max_context_tokens: int | None
    resources: ExitStack
    clock: Clock
    tracers: TracerProvider | None
    model_name: str = ""
    _declared: dict[int, tuple[LLMSpec, Site]] = field(default_factory=dict)
    _role_names: dict[int, list[str]] = field(default_factory=dict)
    _clients: dict[int, Model] = field(default_factory=dict)

    def declare(self, spec: LLMSpec | None, site: Site) -> None:
        """Note the model of the agent or of a role. The agent's comes first."""
        if spec is not None and self.keyword is None:
            self._declared[id(site.owner)] = spec, site

    def name_role(self, role: object, name: str) -> None:
        """Note a name by which the configuration may know a role."""
        self._role_names.setdefault(id(role), []).append(name)

    @cached_property
    def chat(self) -> Model | None:
        """The keyword's model, else the agent's, else that of the first role that has one."""
        given, site = next(iter(self._declared.values()), (self.keyword, self.agent))
        if given is None or isinstance(given, LLMSpec):
            given = self.config.applied(given, *self._names(site))
            self.model_name = f"{given.provider}:{given.model}" if given else ""
        return None if given is None else self._client(given, site)

    def of(self, site: Site) -> Model | None:
        """Return the model of a role or of the agent: its own, else the one for chat."""
        chat, names = self.chat, self._names(site)
        given = next(iter(self._declared.values()), (self.keyword,))[0]
        if id(site.owner) in self._declared:
            given, site = self._declared[id(site.owner)]
        elif not self.config.has_table(*names):
            return chat
        if given is not None and not isinstance(given, LLMSpec):
            return chat
        spec = self.config.applied(given, *names)
        return None if spec is None else self._client(spec, site)

    def require(self, annotation: Annotation, site: Site, member: str = "") -> Model:
        """Return the model that an annotation needs."""
        if (llm := self.of(site)) is None:
            raise site.error(annotation, "needs a model; give the agent or the role `llm`", member)
        return llm

    def finish(self) -> None:
        """Connect the model for chat, and warn of one that nothing would call."""
        self.config.check_roles([name for names in self._role_names.values() for name in names])
        is_client = self.keyword is not None and not isinstance(self.keyword, LLMSpec)
        if self.chat is not None and not is_client:
            for key, names in self._role_names.items():
                if key not in self._clients and self.config.has_table(*names):
                    problem = f"has a table for `{names[-1]}`, none of whose actions calls a model"
                    warnings.warn(
                        f"{self.agent}: `llm_config` {problem}", BindingWarning, stacklevel=2
                    )
            for key, (spec, site) in self._declared.items():
                if key not in self._clients:
                    site.warn(spec, "is never called: chat uses another, and no action needs it")

    def _names(self, site: Site) -> list[str]:
        return self._role_names.get(id(site.owner), [])

    def _client(self, given: LLM | LLMSpec, site: Site) -> Model:
        if (key := id(site.owner)) not in self._clients:
            model = open_model(given, site, self.resources, self.clock, self.tracers)
            limit = self.max_context_tokens
            self._clients[key] = ContextLimit(model, limit) if limit else model
        return self._clients[key]
