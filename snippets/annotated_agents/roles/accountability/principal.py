"""A verifiable statement of which agent is acting."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from annotated_agents.core.values import as_json
from annotated_agents.roles.accountability.did import Identity


@dataclass(frozen=True, kw_only=True)
class AgentDescriptor:
    """What an agent is made of. Change any of it, and it is another agent."""

    agent_class: str
    system_prompt: str = ""
    tool_names: Sequence[str] = ()
    model: str = ""

    def fingerprint(self) -> str:
        """Return the SHA-256 of the parts."""
        parts = [self.agent_class, self.system_prompt, sorted(self.tool_names), self.model]
        return hashlib.sha256(as_json(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Principal:
    """Who answers for an agent."""

    id: str
    fingerprint: str = ""
    attestation: bytes = b""
    """The signature of the fingerprint, by the key that `id` names."""

    def attests(self, descriptor: AgentDescriptor) -> bool:
        """Whether this was issued, by the holder of `id`, for such an agent."""
        return self.fingerprint == descriptor.fingerprint() and Identity.verify(
            self.id, self.fingerprint.encode(), self.attestation
        )


class LocalIdentityProvider:
    """Issues principals with a key of its own, and no outside authority."""

    def __init__(self, identity: Identity | None = None) -> None:
        self._identity = identity or Identity()

    def issue(self, descriptor: AgentDescriptor) -> Principal:
        """Return a principal for an agent."""
        fingerprint = descriptor.fingerprint()
        return Principal(self._identity.did, fingerprint, self._identity.sign(fingerprint.encode()))
