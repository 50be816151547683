"""`@AgentSpec`: an agent that is declared as a class."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.core.hints import loose_signature
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.roles.accountability.did import DIDSpec, Keyring
from annotated_agents.roles.binding.annotation import Place, Role, RoleAnnotation
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.coordination.groups import GroupMember, Memberships
from annotated_agents.roles.knowledge.base import Sources
from annotated_agents.roles.knowledge.knowledge import Knowledge
from annotated_agents.roles.memory.conversations import Conversations
from annotated_agents.roles.memory.memory import MemorySpec


@dataclass(frozen=True, kw_only=True)
class AgentSpec(RoleAnnotation):
    """Configures a subclass of `Agent`. A keyword of `Agent` overrides the same option here."""

    places = Place.AGENT

    description: str = ""
    """The first paragraph of the system prompt."""
    roles: Sequence[type[Role]] = ()
    """Role classes that take no arguments. Each agent gets instances of its own."""
    max_context_tokens: int = 0
    """The oldest turns are left out of a request that would be larger; 0 is no limit."""
    tool_call_filter: Callable[..., Any] | None = None
    """A function that allows or blocks each of the model's calls. A class is first instantiated."""
    llm: LLMSpec | None = None
    """The model for chat, and for the roles that have none."""
    memory: MemorySpec | None = None
    """What the agent remembers."""
    knowledge: Sequence[Knowledge] = ()
    """The knowledge sources that every role can draw on."""
    did: DIDSpec | None = None
    """Where the agent's signing key is kept."""
    groups: Sequence[GroupMember] = ()
    """The groups that the agent joins."""

    def make_roles(self, site: Site) -> list[Role]:
        """Return the roles of an agent that was given none."""
        self.check(site)
        return [self._instance(kind, site, "roles") for kind in self.roles]

    def bind(self, site: Site, parts: Parts) -> None:
        """Fill in what the keywords left out, and bind the nested annotations."""
        models, policy = parts.models, parts.policy
        parts.prompt.paragraphs.insert(0, (site.owner, self.description))
        models.declare(self.llm, site)
        if models.max_context_tokens is None:
            models.max_context_tokens = self.max_context_tokens
        if policy.filter is None and (check := self.tool_call_filter):
            if inspect.isclass(check):
                check = self._instance(check, site, "tool_call_filter")
            if not callable(check):
                raise site.error(self, "needs a class with `__call__`", "tool_call_filter")
            policy.filter = check
        if self.memory:
            self.memory.apply(parts[Conversations], site)
        parts[Sources].declare(self.knowledge, site)
        if self.did:
            parts[Keyring].identity = self.did.load(site)
        for group in self.groups:
            parts[Memberships].add(group, site)

    def _instance(self, kind: type, site: Site, member: str) -> Any:
        try:
            loose_signature(kind).bind()
        except TypeError as error:
            raise site.error(self, f"cannot make a {kind.__name__}: {error}", member) from None
        return kind()
