"""`@AgentSpec`: an agent that is declared as a class."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.models.llm_spec import LLMSpec
from annotated_agents.roles.accountability.did import DIDSpec
from annotated_agents.roles.coordination.groups import GroupMember
from annotated_agents.roles.knowledge.base import Sources
from annotated_agents.roles.knowledge.knowledge import Knowledge
from annotated_agents.roles.memory.memory import MemorySpec
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.specs.role_spec import Role


@dataclass(frozen=True, kw_only=True)
class AgentSpec(RoleAnnotation):
    """Configures a subclass of `Agent`. A keyword of the same name beats each member."""

    places = Place.AGENT

    description: str = ""
    """Opens the system prompt."""
    roles: Sequence[type[Role]] = ()
    """Classes that need no arguments. Each agent gets instances of its own."""
    max_context_tokens: int = 0
    """The oldest exchanges are left out of a request that would be larger; 0 is no limit."""
    tool_call_filter: Callable[..., Any] | None = None
    """Is asked before each call by the model. A class is instantiated. `None` is not set."""
    llm: LLMSpec | None = None
    """The model for chat, and for the roles that have none."""
    memory: MemorySpec | None = None
    """What the agent remembers."""
    knowledge: Sequence[Knowledge] = ()
    """Sources that every role can draw on."""
    did: DIDSpec | None = None
    """Where the agent's signing key is kept."""
    groups: Sequence[GroupMember] = ()
    """The groups that the agent joins."""

    def make_roles(self, site: Site) -> list[Role]:
        """Return the roles of an agent that was given none."""
        self.check(site)
        return [self._instance(kind, site, "roles") for kind in self.roles]

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Fill in what the keywords left out, and bind the nested annotations."""
        assembly.prompt.insert(0, (site.owner, self.description))
        assembly.models.declare(self.llm, site)
        if assembly.models.max_context_tokens is None:
            assembly.models.max_context_tokens = self.max_context_tokens
        if assembly.policy.filter is None and (check := self.tool_call_filter):
            if inspect.isclass(check):
                check = self._instance(check, site, "tool_call_filter")
            if not callable(check):
                raise site.error(self, "needs a class with `__call__`", "tool_call_filter")
            assembly.policy = replace(assembly.policy, filter=check)
        if self.memory:
            self.memory.apply(assembly, site)
        Sources.of(assembly).declare(self.knowledge, site)
        for nested in (self.did, *self.groups):
            if nested is not None:
                nested.bind(assembly, site)

    def _instance(self, kind: type, site: Site, member: str) -> Any:
        try:
            inspect.signature(kind).bind()
        except TypeError as error:
            raise site.error(self, f"cannot make a {kind.__name__}: {error}", member) from None
        return kind()
