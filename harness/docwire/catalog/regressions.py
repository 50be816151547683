"""Tell what has become worse since the catalog was stored from what has merely changed."""

from collections.abc import Collection, Iterator

from docwire.catalog.advice import describe, describe_failure, describe_injection
from docwire.catalog.model import Catalog, Claim
from docwire.catalog.stored import Stored, StoredClaim
from docwire.findings import Finding, Location
from docwire.measure.evidence import Detail
from docwire.options.model import Target

_ACCEPT = "if that is meant, run `docwire update --accept`"


def regressions(
    catalog: Catalog, stored: Stored, excused: Collection[Target] = ()
) -> list[Finding]:
    """Return a finding for each option that has regressed. With nothing stored, none has."""
    if not stored:
        return []
    any_file = next(iter(stored.values())).file
    # A symbol may now be listed under another of its public paths.
    moved = catalog.aliases
    stored = {x._replace(symbol=moved.get(x.symbol, x.symbol)): y for x, y in stored.items()}
    found = []
    for row in catalog.rows.values():
        for whole in filter(None, (*row.members.values(), row.itself)):
            for claim in (each for each in whole.with_values() if each.target not in excused):
                if finding := _regression(claim, stored.get(claim.target), any_file):
                    found.append(finding)
                    if claim is whole:  # What is wrong with a member is wrong with its values.
                        break
    return found


def _regression(new: Claim, old: StoredClaim | None, any_file: str) -> Finding | None:
    if not (lost := list(losses(new, old or StoredClaim(Detail.UNSET)))):
        return None
    file = old.file if old else any_file
    state = "is proven" if new.is_proven else describe(new)[0]
    lines = [f"  {file} says: {_stored_state(old)}", f"  now: it {state}"]
    lines += (f"  audit: {each.rule}: {each.message}" for each in new.findings)
    mend = new.findings[0].fix if new.findings else "restore its effect, or the example"
    cause = f"regression: `{new.path}` {' and '.join(lost)}"
    return Finding(
        new.declared_at or Location(file, 1), cause, f"{mend}; {_ACCEPT}", "\n".join(lines)
    )


def losses(new: Claim, old: StoredClaim) -> Iterator[str]:
    """Yield each way in which a claim is worse than the stored one, as the rest of a sentence."""
    if old.detail is Detail.ASSERTED and not new.is_proven:
        yield "has lost its proof"
    if old.injection and new.has_lost_injection:
        yield f"no longer acts with the value {old.injection.value} in {old.injection.test}"
    elif old.injection and not new.is_proven and new.detail is not Detail.ACTS:
        yield "is no longer seen to act in any test"
    if new.detail is Detail.IGNORED and old.detail is not Detail.IGNORED:
        yield "is now ignored by the library"
    if rules := [rule for rule in new.listed_findings if rule not in old.findings]:
        yield f"has a new finding of the audit ({', '.join(rules)})"


def _stored_state(old: StoredClaim | None) -> str:
    if old is None:
        return "nothing, since the option is new"
    if old.injection:
        return f"it acts: {describe_injection(old.injection)}"
    if old.detail is not Detail.ASSERTED:
        return f"it is {old.detail.verdict} ({old.detail})"
    statement = old.statement.partition("\n")[0]
    how = describe_failure(old.statement, old.error)
    proof = f": without it, `{statement}` {how}" if statement else ""
    return f"it is proven in {old.link}{proof}"
