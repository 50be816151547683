"""The catalog: each symbol's status, worked out from the evidence on its members."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from docwire.analysis import Span
from docwire.catalog.reasons import explain
from docwire.findings import Location
from docwire.measure.decision import with_audit
from docwire.measure.evidence import (
    AuditFinding,
    Detail,
    Injection,
    Measurement,
    Source,
    TestReport,
    Verdict,
)
from docwire.measure.reasons import Reason
from docwire.options.model import Gap, Member, Removal, Symbol, Target
from docwire.pages.model import Contract
from docwire.project.settings import CatalogSettings

LABELS = {
    Detail.ASSERTED: "Proven",
    Detail.ACTS: "Acts, not checked",
    Detail.IGNORED: "Ignored by the library",
    Detail.UNCHANGED: "No change in its examples",
    Detail.UNUSABLE: "Not tried",
    Detail.UNSET: "Not tried",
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
    """What is known of a member, of one of its values, or of a symbol itself."""

    target: Target
    detail: Detail
    link: str = ""
    """The evidence: a contract as `page#anchor`, or the node id of a test."""
    contract: Contract | None = None
    """The evidence, if it is a contract."""
    reason: Reason | None = None
    explanation: str = ""
    """The reason in words."""
    statement: str = ""
    error: str = ""
    is_indirect: bool = False
    weak_link: str = ""
    """A contract that names the option and shows no change, although other evidence is better."""
    used_at: tuple[Span, ...] = ()
    is_unchecked: bool = False
    """Whether better evidence may lie in a trial that this machine cannot confine."""
    injection: Injection | None = None
    """A value that acts when it is passed in a test."""
    suggestion: Injection | None = None
    """If tests are evidence and no value acts, a value and a test to begin with."""
    has_lost_injection: bool = False
    findings: tuple[AuditFinding, ...] = ()
    declared_at: Location | None = None
    """The option's line, or else its symbol's, if the library's source is in the project."""
    exemption: str = ""
    values: Mapping[str, "Claim"] = field(default_factory=dict)

    @property
    def path(self) -> str:
        """The dotted path. A class's option and its method may have the same one."""
        return str(self.target)

    @property
    def verdict(self) -> Verdict:
        """The verdict that the detail is a case of."""
        return self.detail.verdict

    @property
    def is_proven(self) -> bool:
        """Whether an example fails without it."""
        return self.detail is Detail.ASSERTED

    @property
    def is_from_test(self) -> bool:
        """Whether the evidence is one of the project's tests."""
        return bool(self.link) and self.contract is None

    @property
    def listed_findings(self) -> list[str]:
        """The rules of the audit's findings, except where the verdict repeats or refutes them."""
        is_settled = self.detail in (Detail.ASSERTED, Detail.ACTS, Detail.IGNORED)
        return sorted({x.rule for x in self.findings if not (x.means_unused and is_settled)})

    @property
    def label(self) -> str:
        """The verdict as a page shows it."""
        return LABELS[self.detail]

    @property
    def where(self) -> Location | None:
        """The fence of the contract that is the evidence."""
        return self.contract.where if self.contract else None

    def with_values(self) -> Iterator["Claim"]:
        """Yield this claim, and then those on its values."""
        yield self
        yield from self.values.values()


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
        members = [each for claim in self.members.values() for each in claim.with_values()]
        return members or ([self.itself] if self.itself else [])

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
    gaps: tuple[Gap, ...]
    sources: Mapping[str, Path]
    tests: TestReport | None
    passed_over: tuple[str, ...]
    """A sentence on each kind of option that could not be listed."""
    unchecked_links: frozenset[str]
    """The contracts and tests that this machine cannot confine, as claims link to them."""

    @cached_property
    def claims(self) -> list[Claim]:
        """What must be proven for every symbol to be wired."""
        return [claim for row in self.rows.values() for claim in row.claims]

    @property
    def paths(self) -> list[str]:
        """The dotted paths of those claims."""
        return [claim.path for claim in self.claims]

    @cached_property
    def by_target(self) -> dict[Target, Claim]:
        """Every claim, including those on symbols that also have members."""
        claims = (x for row in self.rows.values() for x in (*row.claims, row.itself) if x)
        return {claim.target: claim for claim in claims}

    def claims_named(self, name: str) -> list[Claim]:
        """Return the claims of a symbol, of a member, or of both if they have the same name."""
        path = self.aliases.get(name, name)
        members = (claim for claim in self.claims if claim.target.member and claim.path == path)
        of_symbol = self.rows[path].claims if path in self.rows else []
        return [*of_symbol, *(each for claim in members for each in claim.with_values())]

    def revised(self, revise: Callable[[Claim], Claim]) -> "Catalog":
        """Return the catalog with each claim passed through a function."""

        def member(claim: Claim) -> Claim:
            return replace(revise(claim), values={x: revise(y) for x, y in claim.values.items()})

        def revised_row(row: Row) -> Row:
            members = {name: member(claim) for name, claim in row.members.items()}
            is_acting = any(x.is_proven for claim in members.values() for x in claim.with_values())
            itself = revise(row.itself) if row.itself and not is_acting else None
            return replace(row, members=members, itself=itself)

        return replace(self, rows={path: revised_row(row) for path, row in self.rows.items()})


def build_catalog(
    measurement: Measurement, contracts: Mapping[str, Contract], settings: CatalogSettings
) -> Catalog:
    """Join the evidence, the contracts by their id, and the configuration."""
    inventory = measurement.inventory

    def claim(target: Target, values: tuple[str, ...] = ()) -> Claim:
        findings = measurement.audit.findings.get(target.whole, ())
        evidence = with_audit(measurement.evidence[target], findings)
        places, tried = measurement.audit.places, evidence.injection
        place = places.get(target.whole) or places.get(Target(target.symbol))
        contract, weak = contracts.get(evidence.example), contracts.get(evidence.weak_example)
        return Claim(
            target,
            evidence.detail,
            link=contract.link if contract else evidence.example,
            contract=contract,
            reason=evidence.reason,
            explanation=explain(evidence.reason, evidence.refused) if evidence.reason else "",
            statement=evidence.statement,
            error=evidence.error,
            is_indirect=evidence.source is Source.OTHER_CONTRACT,
            is_unchecked=evidence.is_unchecked,
            weak_link=weak.link if weak else "",
            used_at=evidence.used_at,
            injection=tried if tried and tried.change else None,
            suggestion=tried if tried and not tried.change else None,
            has_lost_injection=evidence.has_lost_injection,
            findings=() if target.value else tuple(findings),
            declared_at=place if place and not Path(place.path).is_absolute() else None,
            exemption="" if evidence.is_proof else inventory.exemption(target, settings.known),
            values={value: claim(target._replace(value=value)) for value in values},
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
            {
                member: claim(Target(symbol.path, member.name), member.values)
                for member in symbol.members
            },
            claim(Target(symbol.path)) if Target(symbol.path) in measurement.evidence else None,
        )
        for symbol in inventory.symbols
    }
    used = {row.area for row in rows.values()}
    order = (*(area for area in settings.areas if area in used), *sorted(used - {*settings.areas}))
    return Catalog(
        rows,
        order,
        inventory.removals,
        inventory.aliases,
        inventory.gaps,
        inventory.sources,
        measurement.tests,
        inventory.passed_over,
        frozenset(
            contracts[name].link if name in contracts else name
            for name, obstacle in measurement.refused.items()
            if obstacle.reason is Reason.NOT_CONFINABLE
        ),
    )


def _area(symbol: Symbol, areas: Mapping[str, str]) -> str:
    """Go by the symbol's own name, then by where it is defined, then by where it is exported."""
    if symbol.path not in areas and _holds_variables(symbol):
        return "Environment variables"
    public = _public_module(symbol)
    for name in (symbol.path if symbol.path in areas else symbol.module, public):
        while name and name not in areas:
            name = name.rpartition(".")[0]
        if name:
            return areas[name]
    return public


def _holds_variables(symbol: Symbol) -> bool:
    return {member.name[0] for member in symbol.members} == {"$"}


def _public_module(symbol: Symbol) -> str:
    """Return a symbol's path without its own name and those of the classes around it."""
    parts = symbol.path.split(".")[: -2 if symbol.is_method else -1]
    while len(parts) > 1 and parts[-1][0].isupper() and parts[-1] not in symbol.module.split("."):
        parts.pop()
    return ".".join(parts) or symbol.module
