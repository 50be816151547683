"""A verifiable statement of which agent is acting."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from annotated_agents.core.values import as_json
from annotated_agents.roles.accountability.did import Identity


@dataclass(frozen=True, kw_only=True)
class AgentDescriptor:
    """The parts that identify an agent. Changing any of them changes its fingerprint."""

    agent_class: str
    """The module and the name of the agent's class."""
    system_prompt: str = ""
    """The fixed paragraphs of the system prompt."""
    tool_names: Sequence[str] = ()
    """The names of the actions and the tools, in any order."""
    model: str = ""
    """The provider and the model, as in `openai:gpt-4o-mini`."""

    def fingerprint(self) -> str:
        """Return the SHA-256 of the parts."""
        parts = [self.agent_class, self.system_prompt, sorted(self.tool_names), self.model]
        return hashlib.sha256(as_json(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Principal:
    """The person or organisation that is responsible for an agent."""

    id: str
    """The principal's identifier, which is a `did:key` if it has signed the fingerprint."""
    fingerprint: str = ""
    """The fingerprint of the agent's `AgentDescriptor`."""
    attestation: bytes = b""
    """The signature of the fingerprint, by the key that `id` names."""

    def attests(self, descriptor: AgentDescriptor) -> bool:
        """Return whether the holder of `id` issued this principal for the described agent."""
        return self.fingerprint == descriptor.fingerprint() and Identity.verify(
            self.id, self.fingerprint.encode(), self.attestation
        )


class LocalIdentityProvider:
    """Issues principals by signing them with a key, without any outside authority.

    Args:
        identity: The key that signs. By default a new one is generated.
    """

    def __init__(self, identity: Identity | None = None) -> None:
        self._identity = identity or Identity()

    def issue(self, descriptor: AgentDescriptor) -> Principal:
        """Return a principal for an agent."""
        fingerprint = descriptor.fingerprint()
        return Principal(self._identity.did, fingerprint, self._identity.sign(fingerprint.encode()))
