"""`Consensus`: a weighted vote."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from annotated_agents.core.annotation import Annotation


class Tally(NamedTuple):
    """The result of a vote."""

    is_accepted: bool
    """Whether the proposal passed."""
    votes: dict[str, bool | None]
    """Each agent's vote, by its name. None is an abstention."""


@dataclass(frozen=True, kw_only=True)
class Consensus(Annotation):
    """Says how an agent votes, and how its own proposals are decided."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"threshold": (0.5, 1), "quorum": (0, 1)}

    ballot: str = ""
    """The action that votes on a proposal with True, False or None. By default the model votes."""
    threshold: float = 0.5
    """The share of the votes cast that a proposal needs. A tie always fails."""
    quorum: float = 0.5
    """The share of the group that must not abstain."""

    def tally(self, votes: Mapping[str, tuple[bool | None, float]]) -> Tally:
        """Return the result of some votes, each of which comes with its weight."""
        ayes, noes, silent = (
            sum(weight for vote, weight in votes.values() if vote is wanted)
            for wanted in (True, False, None)
        )
        cast = ayes + noes
        is_accepted = (
            ayes > noes
            and round(ayes / cast - self.threshold, 9) >= 0
            and round(cast / (cast + silent) - self.quorum, 9) >= 0
        )
        return Tally(is_accepted, {name: vote for name, (vote, _) in votes.items()})
