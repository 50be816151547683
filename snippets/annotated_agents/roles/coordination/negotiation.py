"""`Negotiation`: alternating offers on a price, each side conceding towards its limit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from annotated_agents.core.annotation import Annotation, Site


@dataclass(frozen=True, kw_only=True)
class Negotiation(Annotation):
    """An agent's position. It buys if it opens below its limit, and sells if it opens above."""

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {
        "max_rounds": (2, 1000),
        "stubbornness": (0.01, 100),
    }

    initial_offer: float
    """The first price that it names."""
    reservation_value: float
    """The worst price that it accepts. The other side is not told."""
    max_rounds: int = 10
    """It reaches its limit in this round, and then leaves."""
    stubbornness: float = 1.0
    """At 1 it concedes evenly; above, late; below, early."""

    def check(self, site: Site) -> None:
        """Also require a side."""
        super().check(site)
        if self.initial_offer == self.reservation_value:
            raise site.error(self, "must differ from the limit, to show its side", "initial_offer")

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
    """What a negotiation came to."""

    partner: str
    price: float
    offers: list[tuple[str, float]]
    """Who named which price, in order. The last was accepted."""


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
