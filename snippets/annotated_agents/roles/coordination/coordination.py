"""`@Coordination`: negotiate and vote with the other members of a group."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.core.calling import in_thread
from annotated_agents.core.errors import AgentError
from annotated_agents.models.shapes import Shape
from annotated_agents.roles.coordination.consensus import Consensus, Tally
from annotated_agents.roles.coordination.groups import Memberships
from annotated_agents.roles.coordination.negotiation import Deal, Negotiation, bargain
from annotated_agents.roles.lifecycle.hooks import LifecycleManager
from annotated_agents.roles.pipeline.assembly import Assembly
from annotated_agents.roles.pipeline.binding import Place, RoleAnnotation
from annotated_agents.roles.pipeline.call import Call, Caller
from annotated_agents.tools.loop import ask

_log = logging.getLogger("annotated_agents")
_VOTE = "Vote on the user's proposal: true for, false against, or null to abstain."


@dataclass(frozen=True, kw_only=True)
class Coordination(RoleAnnotation):
    """Lets an agent take part in `Agent.negotiate` and `Agent.propose`."""

    places = Place.AGENT

    negotiation: Negotiation | None = None
    """Its position on a price. Without one it does not trade."""
    consensus: Consensus | None = None
    """How it votes. Without one it abstains."""

    def bind(self, assembly: Assembly, site: Site) -> None:
        """Tell the agent's groups how to deal with it."""
        coordinator = Coordinator.of(assembly)
        coordinator.negotiation, coordinator.consensus = self.negotiation, self.consensus

        def finish() -> None:
            if self.consensus:
                coordinator.ballot = _ballot(self.consensus, assembly, site)

        assembly.finishers.append(finish)


def _ballot(consensus: Consensus, assembly: Assembly, site: Site) -> Callable[[str, str], Any]:
    if not (name := consensus.ballot):
        llm, shape = assembly.models.require(consensus, site, "ballot"), Shape(bool | None, site)
        system = f"{assembly.system_prompt()}\n\n{_VOTE}".strip()
        return lambda proposal, _proposer: ask(llm, proposal, system=system, shape=shape)
    site.require_known(consensus, "ballot", name, assembly.actions, "an action")
    aliases = list(assembly.actions[name].parameters.aliases.values())
    if len(aliases) != 1:
        raise site.error(consensus, "needs an action with one parameter, the proposal", "ballot")
    return lambda proposal, proposer: assembly.pipelines[name](
        Call(name, {aliases[0]: proposal}, Caller(proposer))
    )


class Coordinator:
    """One agent's side of its dealings."""

    def __init__(self, assembly: Assembly) -> None:
        self.negotiation: Negotiation | None = None
        self.consensus: Consensus | None = None
        self.ballot: Callable[[str, str], Any] = lambda _proposal, _proposer: None
        self._assembly = assembly

    @classmethod
    def of(cls, assembly: Assembly) -> "Coordinator":
        """Return an agent's."""
        return assembly.provide(cls, lambda: cls(assembly))

    def negotiate(self, group: str) -> Deal | None:
        """Bargain with each member on the other side, and take the best price."""
        name, own = self._assembly.name, self.negotiation
        if own is None:
            raise AgentError(f"{name} cannot negotiate without @Coordination.negotiation")
        deals = []
        for member in self._assembly.provide(Memberships).members(group):
            other = Coordinator.of(member.assembly).negotiation
            if other and other.side != own.side:
                deals.append(bargain(name, own, member.assembly.name, other))
        return max(filter(None, deals), key=lambda deal: deal.price * own.side, default=None)

    def propose(self, group: str, proposal: str) -> Tally:
        """Ask every member at once, this agent among them, and count by this agent's rule."""
        name = self._assembly.name
        if self.consensus is None:
            raise AgentError(f"{name} cannot propose without @Coordination.consensus")
        members = self._assembly.provide(Memberships).members(group)
        votes = [
            in_thread(Coordinator.of(each.assembly)._voting(proposal, name)) for each in members
        ]
        return self.consensus.tally(
            {
                member.assembly.name: (vote.result(), member.weight)
                for member, vote in zip(members, votes, strict=True)
            }
        )

    def _voting(self, proposal: str, proposer: str) -> Callable[[], bool | None]:
        def vote() -> bool | None:
            try:
                LifecycleManager.of(self._assembly).start()
                answer = self.ballot(proposal, proposer)
            except Exception as error:
                _log.warning("%s abstains after %s", self._assembly.name, type(error).__name__)
                return None
            return answer if isinstance(answer, bool) else None

        return vote
