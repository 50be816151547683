"""`@Coordination`: negotiate and vote with the other members of a group."""

import logging
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import AgentError
from annotated_agents.core.execution import Runner, gather
from annotated_agents.models.shapes import Shape
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call
from annotated_agents.pipeline.origin import AgentName, Caller, origins
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.coordination.consensus import Consensus, Tally
from annotated_agents.roles.coordination.groups import Memberships
from annotated_agents.roles.coordination.negotiation import Deal, Negotiation, bargain
from annotated_agents.tools.loop import ask

_log = logging.getLogger("annotated_agents")
_VOTE = "Vote on the user's proposal: true for, false against, or null to abstain."

Ballot = Callable[[str], Awaitable[Any]]
"""Returns a vote on a proposal."""


@dataclass(frozen=True, kw_only=True)
class Coordination(RoleAnnotation):
    """Lets an agent take part in `Agent.negotiate` and `Agent.propose`."""

    places = Place.AGENT

    negotiation: Negotiation | None = None
    """The agent's position on a price. Without one, the agent does not trade."""
    consensus: Consensus | None = None
    """How the agent votes. Without this, the agent abstains."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Tell the agent's groups how to deal with it."""
        coordinator, prompt = parts[Coordinator], parts.prompt
        coordinator.negotiation, coordinator.consensus = self.negotiation, self.consensus

        def finish() -> None:
            if self.consensus and self.consensus.ballot:
                coordinator.ballot = _by_action(self.consensus, parts.actions, site)
            elif self.consensus:
                model = parts.models.require(self.consensus, site, "ballot")
                system, shape = f"{prompt.text()}\n\n{_VOTE}".strip(), Shape(bool | None, site)
                coordinator.ballot = lambda text: ask(model, text, system=system, shape=shape)

        parts.finishers.append(finish)


def _by_action(consensus: Consensus, actions: Mapping[str, Action], site: Site) -> Ballot:
    site.require_known(consensus, "ballot", consensus.ballot, actions, "an action")
    action = actions[consensus.ballot]
    aliases = list(action.parameters.aliases.values())
    if len(aliases) != 1:
        raise site.error(consensus, "needs an action with one parameter, the proposal", "ballot")
    return lambda text: action.run(Call(action.name, {aliases[0]: text}, origins.get()))


@dataclass
class Coordinator:
    """One agent's side of negotiations and votes."""

    name: str
    memberships: Memberships
    runner: Runner
    serve: Callable[[Caller, Callable[[], Any]], Coroutine[Any, Any, Any]] = field(init=False)
    """Does some work as a call of the agent, on a caller's behalf."""
    negotiation: Negotiation | None = None
    consensus: Consensus | None = None
    ballot: Ballot | None = None

    def negotiate(self, group: str) -> Deal | None:
        """Bargain with each member on the other side, and take the best price."""
        if (own := self.negotiation) is None:
            raise AgentError(f"{self.name} cannot negotiate without @Coordination.negotiation")
        deals = [
            bargain(self.name, own, member.name, other)
            for member in self.memberships.members(group)
            if (other := member.coordinator.negotiation) and other.side != own.side
        ]
        return max(filter(None, deals), key=lambda deal: deal.price * own.side, default=None)

    async def propose(self, group: str, proposal: str) -> Tally:
        """Ask every member at once, this agent among them, and count by this agent's rule."""
        if self.consensus is None:
            raise AgentError(f"{self.name} cannot propose without @Coordination.consensus")
        members = self.memberships.members(group)
        votes = await gather(
            partial(each.coordinator.vote, proposal, self.name) for each in members
        )
        return self.consensus.tally(
            {
                member.name: (vote.result(), member.weight)
                for member, vote in zip(members, votes, strict=True)
            }
        )

    async def vote(self, proposal: str, proposer: str) -> bool | None:
        """Return this agent's vote. It abstains if its ballot raises."""

        async def cast() -> Any:
            return await self.ballot(proposal) if self.ballot else None

        caller = Caller(AgentName(proposer) if proposer == self.name else proposer)
        try:
            answer = await self.runner.run_nested(self.serve(caller, cast))
        except Exception as error:
            _log.warning("%s abstains after %s", self.name, type(error).__name__)
            return None
        return answer if isinstance(answer, bool) else None
