"""The catalog in a terminal, with what to do about each member that is not proven."""

from collections import Counter
from collections.abc import Iterator

from docwire.catalog.model import Catalog, Claim, Status
from docwire.trials.model import Reason
from docwire.verdicts.model import Verdict

_FIXES: dict[str, str] = {
    Reason.NOT_SET: "write a contract that sets it and asserts what it does",
    Reason.NOT_USED: "write a contract that uses it and asserts what it does",
    Reason.DEFAULT: "pass another value, and assert the difference",
    Reason.RAISED: "add a call with it that succeeds",
    Reason.REFUSED: "assert its effect in a contract that expects no error from a declaration",
    Reason.NO_REPLACEMENT: "give it a default, or exempt it in `known`",
    Reason.NETWORK: "point the library's default host at a server on loopback",
    Reason.UNSTABLE: "free the contract from other contracts, chance, secrets and lasting files",
    Reason.READ_BACK: "assert what it does, not what it holds",
    Reason.NOT_REACHED: "set it in a contract that runs to its end without it",
}


def describe(claim: Claim) -> tuple[str, str]:
    """Return what is known of an unproven claim, and the fix."""
    if claim.verdict is Verdict.NO_EFFECT:
        return (
            f"has no effect: {claim.link} passes without it",
            "make the library honour it, or assert what it does rather than reading it back",
        )
    return f"is unverified: {claim.reason}", _FIXES[claim.reason]


def render_terminal(catalog: Catalog) -> Iterator[str]:
    """Yield the lines of `docwire status`."""
    width = max(map(len, ["Symbol", *catalog.rows]))
    yield f"{'Symbol':<{width}}  {'Status':<14}  Proven"
    for path, row in catalog.rows.items():
        proven = sum(claim.is_proven for claim in row.claims)
        yield f"{path:<{width}}  {row.status:<14}  {proven} of {len(row.claims)}"
        for claim in (each for each in row.claims if not each.is_proven):
            state, fix = describe(claim)
            yield f"    {claim.path.removeprefix(path).lstrip('.') or 'it'} {state}"
            yield f"      known: {claim.exemption}" if claim.exemption else f"      fix: {fix}"
    yield ""
    yield totals(catalog)


def totals(catalog: Catalog) -> str:
    """Return how many symbols have each status."""
    counts = Counter(row.status for row in catalog.rows.values())
    return ", ".join(f"{counts[status]} {status}" for status in Status if counts[status]) or "empty"
