"""`Negotiation`: alternating offers on a price, each side conceding towards its limit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from annotated_agents.core.annotation import Annotation, Site


@dataclass(frozen=True, kw_only=True)
class Negotiation(Annotation):
    """An agent's position on a price. It buys if it opens below its limit, and otherwise sells."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {
        "max_rounds": (2, 1000),
        "stubbornness": (0.01, 100),
    }

    initial_offer: float
    """The first price that the agent offers."""
    reservation_value: float
    """The agent's limit, which is the worst price that it accepts. The other side is not told."""
    max_rounds: int = 10
    """The round in which the agent reaches its limit. After that round it gives up."""
    stubbornness: float = 1.0
    """At 1 the agent concedes evenly. Above 1 it concedes late, and below 1 early."""

    def check(self, site: Site) -> None:
        """Also require a side."""
        super().check(site)
        if self.initial_offer == self.reservation_value:
            raise site.error(self, "must differ from the limit, to show who buys", "initial_offer")

    @property
    def side(self) -> int:
        """1 for a seller, who wants more, and -1 for a buyer."""
        return 1 if self.initial_offer > self.reservation_value else -1

    def offer(self, round_number: int) -> float:
        """Return the price that it would name in a round, counted from 0."""
        conceded: float = (round_number / (self.max_rounds - 1)) ** self.stubbornness
        return round(
            self.initial_offer + (self.reservation_value - self.initial_offer) * conceded, 9
        )


class Deal(NamedTuple):
    """The result of a negotiation."""

    partner: str
    """The name of the other agent."""
    price: float
    """The agreed price."""
    offers: list[tuple[str, float]]
    """Each offer, as an agent's name and a price. The last one was accepted."""


def bargain(name: str, own: Negotiation, partner: str, other: Negotiation) -> Deal | None:
    """Alternate offers. A side accepts one that is no worse than what it would name next."""
    offers: list[tuple[str, float]] = []
    sides = ((name, own), (partner, other))
    for turn in range(2 * min(own.max_rounds, other.max_rounds)):
        (speaker, position), (_, listener) = sides[turn % 2], sides[1 - turn % 2]
        offers.append((speaker, price := position.offer(turn // 2)))
        counter = listener.offer(min((turn + 1) // 2, listener.max_rounds - 1))
        if (price - counter) * listener.side >= 0:
            return Deal(partner, price, offers)
    return None
