"""Read back the verdicts that an earlier `docwire update` wrote, and say when they stand."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from docwire.catalog.data import COMMENT
from docwire.catalog.model import Catalog, Claim
from docwire.measure.evidence import Change, Citation, Detail, Evidence, Injection, StoredEvidence
from docwire.measure.observations import HANG
from docwire.measure.reasons import Reason
from docwire.options.model import Target
from docwire.pages.blocks import Comment
from docwire.pages.model import Contract, Page
from docwire.project.layout import Project
from docwire.project.settings import CatalogSettings

_REASONS = {str(each): each for each in Reason}
_DETAILS_OF_VERDICTS = {"proven": Detail.ASSERTED, "no-effect": Detail.IGNORED}
"""In schema 1, `detail` is optional."""
_NO_CHANGE = (Reason.NOT_NAMED, Reason.NOT_COMPARABLE)


class StoredClaim(NamedTuple):
    """What a generated file says about a member, a value or a symbol. See `Claim`."""

    detail: Detail
    link: str = ""
    is_indirect: bool = False
    statement: str = ""
    error: str = ""
    reason: Reason | None = None
    explanation: str = ""
    injection: Injection | None = None
    findings: tuple[str, ...] = ()
    """The rules of the audit's findings."""
    file: str = ""
    """The file that stores it."""

    @property
    def test(self) -> str:
        """The id of the test that it links to, if it does not link to a contract."""
        return self.link if "::" in self.link else ""


Stored = Mapping[Target, StoredClaim]


def stored_claims(project: Project, settings: CatalogSettings, pages: Sequence[Page]) -> Stored:
    """Return the stored claims. A file that is missing or damaged holds none."""

    def text(path: str) -> str:
        file = project.root / path
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""

    comments = [
        (x.lines[0].path, x.text) for page in pages for x in page.blocks if isinstance(x, Comment)
    ]
    documents = [
        (file, f'{{"symbols": {each}}}')
        for file, written in (*comments, (settings.page, text(settings.page)))
        for each in COMMENT.findall(written)
    ]
    claims: dict[Target, StoredClaim] = {}
    for file, document in (*documents, (settings.data, text(settings.data))):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            found = _claims(json.loads(document)["symbols"])
            claims.update((target, claim._replace(file=file)) for target, claim in found)
    return claims


def stored_evidence(stored: Stored, contracts: Iterable[Contract]) -> StoredEvidence:
    """Return the stored claims as a measurement takes them."""
    ids: dict[str, set[str]] = {}
    for contract in contracts:
        ids.setdefault(contract.link, set()).add(contract.id)
    citations = {
        target: Citation(
            frozenset(ids.get(claim.link, [claim.link])), claim.statement, claim.error, claim.test
        )
        for target, claim in stored.items()
        if claim.detail is Detail.ASSERTED or (claim.detail is Detail.ACTS and claim.test)
    }
    injections = {target: claim.injection for target, claim in stored.items() if claim.injection}
    unproven = {
        target: Evidence(claim.detail, reason=claim.reason)
        for target, claim in stored.items()
        if claim.detail is not Detail.ASSERTED
    }
    return StoredEvidence(citations, injections, unproven.keys() - injections.keys(), unproven)


def unchecked_targets(catalog: Catalog, stored: Stored) -> list[Target]:
    """Return the stored claims whose trials this machine cannot confine."""
    return [
        target
        for target, claim in catalog.by_target.items()
        if (old := stored.get(target))
        and not claim.is_proven
        and (claim.is_unchecked or old.link in catalog.unchecked_links)
    ]


def with_stored(
    catalog: Catalog, targets: Iterable[Target], stored: Stored, contracts: Iterable[Contract]
) -> Catalog:
    """Return a catalog in which some claims are the stored ones."""
    kept = set(targets)
    by_link: dict[str, list[Contract]] = {}
    for contract in contracts:
        by_link.setdefault(contract.link, []).append(contract)

    def keep(claim: Claim) -> Claim:
        if claim.target not in kept:
            return claim
        old = stored[claim.target]
        if old.link and old.link not in by_link and not old.test:
            return claim  # Its contract is gone.
        contract = (
            claim.contract if claim.link == old.link else _cited(old, by_link.get(old.link, ()))
        )
        exemption = "" if old.detail is Detail.ASSERTED else claim.exemption
        # The audit's findings hold on any machine, so those are never the stored ones.
        verdict = {x: y for x, y in old._asdict().items() if x not in ("findings", "file")}
        return replace(claim, **verdict, contract=contract, exemption=exemption)

    return catalog.revised(keep)


def harmless_differences(catalog: Catalog, stored: Stored) -> list[Target]:
    """Return the claims that may differ from the stored ones without making the catalog stale.

    Their reason may be worded otherwise. Or they have only moved to or from `acts`, since the lines
    that an example executes can vary with threads and with Python's version. Or a failure has
    become a hang or the reverse, since a slow machine may stop a knock-out before it fails.
    """

    def is_harmless(new: Claim, old: StoredClaim) -> bool:
        if new.injection != old.injection:
            return False
        if new.is_proven and old.detail is Detail.ASSERTED:
            return new.link == old.link and (new.error == HANG) != (old.error == HANG)
        if new.injection:  # Whether a knock-out shows a change as well may vary too.
            return new.link != old.link and new.injection.test in (new.link, old.link)
        if new.reason and new.reason is old.reason:
            return True
        if new.detail is Detail.ACTS:
            return _shows_no_change(old)
        return old.detail is Detail.ACTS and _shows_no_change(new)

    claims = catalog.by_target.items()
    return [x for x, claim in claims if x in stored and is_harmless(claim, stored[x])]


def _shows_no_change(claim: Claim | StoredClaim) -> bool:
    return claim.detail is Detail.UNCHANGED or claim.reason in _NO_CHANGE


def _cited(claim: StoredClaim, section: Sequence[Contract]) -> Contract | None:
    """Return the contract of a section that a stored claim cites."""
    first_line = claim.statement.partition("\n")[0]
    holders = (x for x in section if any(first_line in line.text for line in x.code))
    return next(holders, section[0] if section else None)


def _claims(symbols: Mapping[str, Any]) -> Iterator[tuple[Target, StoredClaim]]:
    for symbol, row in symbols.items():
        claims = {Target(symbol): row["itself"]} if "itself" in row else {}
        for name, member in row["members"].items():
            claims[Target(symbol, name)] = member
            claims |= {Target(symbol, name, x): y for x, y in member.get("values", {}).items()}
        yield from ((target, _claim(fields)) for target, fields in claims.items())


def _claim(fields: Mapping[str, Any]) -> StoredClaim:
    default = _DETAILS_OF_VERDICTS.get(fields.get("verdict", ""), Detail.UNSET)
    return StoredClaim(
        Detail(fields.get("detail", default)),
        str(fields.get("evidence", "")),
        bool(fields.get("indirect")),
        str(fields.get("statement", "")),
        str(fields.get("error", "")),
        _REASONS.get(fields.get("reason_code", "")),
        str(fields.get("reason", "")),
        _injection(str(fields["injected"]), fields["effect"]) if "injected" in fields else None,
        tuple(map(str, fields.get("findings", ()))),
    )


def _injection(value: str, effect: Mapping[str, Any]) -> Injection:
    test, *details = (str(effect.get(key, "")) for key in ("test", "statement", "error", "place"))
    return Injection(value, test, Change(effect["change"]), *details)
