"""The catalog: each symbol's status, worked out from the evidence on its members."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from docwire.library.model import Member, Removal, Symbol, Target
from docwire.project.settings import CatalogSettings
from docwire.verdicts.judge import Measurement
from docwire.verdicts.model import Evidence, Verdict

_LABELS = {
    Verdict.PROVEN: "Proven",
    Verdict.NO_EFFECT: "No effect",
    Verdict.UNVERIFIED: "Unverified",
}


class Status(StrEnum):
    """How much of a symbol is proven."""

    WIRED = "wired"
    NESTED_WIRED = "nested-wired"
    PARTIAL = "partial"
    NESTED_PARTIAL = "nested-partial"
    SCAFFOLD = "scaffold"
    UNVERIFIED = "unverified"


@dataclass(frozen=True, slots=True)
class Claim:
    """What is known of a member, or of a symbol itself."""

    path: str
    verdict: Verdict
    link: str
    """The evidence, as `page#anchor`."""
    reason: str
    exemption: str

    @property
    def is_proven(self) -> bool:
        """Whether a contract fails without it."""
        return self.verdict is Verdict.PROVEN

    @property
    def label(self) -> str:
        """The verdict as a page shows it."""
        return _LABELS[self.verdict]


@dataclass(frozen=True, slots=True)
class Row:
    """A symbol in the catalog."""

    symbol: Symbol
    area: str
    members: dict[Member, Claim]
    itself: Claim | None
    """Measured only where no member is proven."""

    @property
    def claims(self) -> list[Claim]:
        """What must be proven for the symbol to be wired."""
        return list(self.members.values()) or ([self.itself] if self.itself else [])

    @property
    def status(self) -> Status:
        """The status that follows from the claims."""
        verdicts = {each.verdict for each in (*self.claims, self.itself) if each}
        if all(claim.is_proven for claim in self.claims):
            return Status.NESTED_WIRED if self.symbol.is_nested else Status.WIRED
        if Verdict.PROVEN in verdicts:
            return Status.NESTED_PARTIAL if self.symbol.is_nested else Status.PARTIAL
        return Status.SCAFFOLD if Verdict.NO_EFFECT in verdicts else Status.UNVERIFIED


@dataclass(frozen=True)
class Catalog:
    """Rows by path, in order."""

    rows: dict[str, Row]
    areas: tuple[str, ...]
    removals: tuple[Removal, ...]
    aliases: Mapping[str, str]

    @cached_property
    def claims(self) -> dict[str, Claim]:
        """Every claim, by its dotted path."""
        return {claim.path: claim for row in self.rows.values() for claim in row.claims}

    def claims_named(self, name: str) -> list[Claim]:
        """Return the claims of a symbol, or the one of a member; none if there is no such name."""
        path = self.aliases.get(name, name)
        if path in self.rows:
            return self.rows[path].claims
        return [self.claims[path]] if path in self.claims else []


def build_catalog(
    measurement: Measurement, links: Mapping[str, str], settings: CatalogSettings
) -> Catalog:
    """Join the evidence, the link to each contract and the configuration."""
    inventory = measurement.inventory
    known = {inventory.aliases.get(name, name): why for name, why in settings.known.items()}

    def claim(target: Target) -> Claim:
        evidence: Evidence = measurement.evidence[target]
        path = ".".join(filter(None, target))
        exemption = known.get(path) or known.get(target.symbol, "")
        return Claim(
            path,
            evidence.verdict,
            links.get(evidence.contract, ""),
            evidence.reason,
            "" if evidence.verdict is Verdict.PROVEN else exemption,
        )

    areas = {
        inventory.aliases.get(name, name): area
        for area, names in settings.areas.items()
        for name in names
    }
    rows = {
        symbol.path: Row(
            symbol,
            _area(symbol, areas),
            {member: claim(Target(symbol.path, member.name)) for member in symbol.members},
            claim(Target(symbol.path)) if Target(symbol.path) in measurement.evidence else None,
        )
        for symbol in inventory.symbols
    }
    used = {row.area for row in rows.values()}
    order = (*(area for area in settings.areas if area in used), *sorted(used - {*settings.areas}))
    return Catalog(rows, order, inventory.removals, inventory.aliases)


def _area(symbol: Symbol, areas: Mapping[str, str]) -> str:
    """Go by the symbol's own name, and then by its module and the packages around that."""
    name = symbol.path if symbol.path in areas else symbol.module
    while name and name not in areas:
        name = name.rpartition(".")[0]
    return areas.get(name, symbol.module)
