"""Read back the verdicts that an earlier `docwire update` wrote, in whichever files it wrote."""

import html
import json
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from docwire.catalog.generated import member_tables
from docwire.catalog.model import LABELS, Catalog, Claim
from docwire.measure.evidence import Detail
from docwire.measure.trial.model import Reason
from docwire.pages.model import Contract, Page
from docwire.project.layout import Project
from docwire.project.settings import CatalogSettings

_DETAILS = {label: detail for detail, label in LABELS.items()} | {"Not tried": Detail.UNUSABLE}
_LABEL = "|".join(_DETAILS)
_CODE = r"(?:`|<code>)(.*?)(?:`|</code>)"
_NAME = re.compile(rf"[>\s]*\| (?:{_CODE}|\*.*?\*) \|")
_VERDICT = re.compile(
    rf'(?:\| |It has no members\. )(?:\[({_LABEL})\]\((\S*?)(?: "[^"]*")?\)'
    rf"|({_LABEL})(?: in {_CODE})?)(?: \||\.)"
)
_PROOF = re.compile(r"[>\s]*- ")
_SYMBOL = re.compile(r"^<span .*?</span> · `([\w.]+)` · ")


class StoredClaim(NamedTuple):
    """What a generated file says about a member, a value or a symbol."""

    detail: Detail
    link: str
    is_indirect: bool = False


def stored_claims(
    project: Project, settings: CatalogSettings, pages: Sequence[Page]
) -> dict[str, StoredClaim]:
    """Return the stored claims by path. A file that is missing or damaged holds none."""

    def text(path: str) -> str:
        file = project.root / path
        return file.read_text("utf-8-sig", "replace") if file.is_file() else ""

    claims: dict[str, StoredClaim] = {}
    for page in pages:
        for symbol, opening, closing in member_tables(page):
            path, first = opening.lines[-1].where
            lines = text(path).split("\n")[first : closing.lines[0].number if closing else first]
            claims.update(_in_markdown(lines, path, symbol))
    claims.update(_in_markdown(text(settings.page).split("\n"), settings.page, ""))
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        claims.update(_in_json(text(settings.data)))
    return claims


def keeping_unsteady_verdicts(
    catalog: Catalog, stored: Mapping[str, StoredClaim], contracts: Iterable[Contract]
) -> Catalog:
    """Return a catalog with the stored verdict wherever it has only moved to or from `acts`.

    The lines that an example executes can vary with threads and with Python's version.
    """
    by_link = {contract.link: contract for contract in contracts}

    def keep(claim: Claim) -> Claim:
        old = stored.get(claim.path)
        is_unchanged = claim.detail is Detail.UNCHANGED or claim.reason == Reason.NOT_NAMED
        if old is None or (old.link and old.link not in by_link and "::" not in old.link):
            return claim
        was_steady = old.detail not in (Detail.ACTS, Detail.UNCHANGED, Detail.UNUSABLE)
        if (claim.detail is Detail.ACTS and not was_steady) or (
            is_unchanged and old.detail is Detail.ACTS
        ):
            reason = Reason.NOT_NAMED if old.detail is Detail.UNUSABLE else ""
            return replace(claim, **old._asdict(), contract=by_link.get(old.link), reason=reason)
        return claim

    return catalog.revised(keep)


def _in_markdown(lines: Iterable[str], path: str, symbol: str) -> Iterator[tuple[str, StoredClaim]]:
    for line in lines:
        if heading := _SYMBOL.search(line):
            symbol = heading[1]
        elif symbol and not _PROOF.match(line) and (verdict := _VERDICT.search(line)):
            name = _NAME.match(line)
            member = html.unescape(name[1]) if name and name[1] else ""
            relative = posixpath.join(posixpath.dirname(path), unquote(verdict[2] or ""))
            link = posixpath.normpath(relative) if verdict[2] else html.unescape(verdict[4] or "")
            claim = StoredClaim(_DETAILS[verdict[1] or verdict[3]], link)
            yield f"{symbol}.{member}" if member else symbol, claim


def _in_json(text: str) -> Iterator[tuple[str, StoredClaim]]:
    for symbol, row in json.loads(text)["symbols"].items():
        claims = {symbol: row.get("itself", {})}
        for name, member in row["members"].items():
            claims[f"{symbol}.{name}"] = member
            claims |= {f"{symbol}.{name}={x}": y for x, y in member.get("values", {}).items()}
        for path, claim in claims.items():
            # A file from before there were details says only whether it holds a proof.
            is_proof = claim.get("verdict") == "proven"
            detail = Detail(claim.get("detail", Detail.ASSERTED if is_proof else Detail.UNSET))
            yield path, StoredClaim(detail, claim.get("evidence", ""), "indirect" in claim)
