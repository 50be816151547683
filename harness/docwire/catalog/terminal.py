"""The catalog as `docwire status` and `docwire check` print it."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from docwire.analysis import Span
from docwire.catalog.advice import describe, describe_failure, describe_injection
from docwire.catalog.model import LABELS, Catalog, Claim, Row, Status
from docwire.catalog.reasons import WORDINGS, explain
from docwire.measure.evidence import Detail, TestReport
from docwire.measure.observations import MOST_MAPPED_CALLS
from docwire.measure.reasons import Obstacle, Reason

_MOST_NAMED = 5
_MOST_USES = 8
_WIDTH = 100


def overview(catalog: Catalog) -> Iterator[str]:
    """Yield a table of the symbols, and then a summary that begins with what deserves a look."""
    width = max(map(len, ["Symbol", *catalog.rows]))
    yield f"{'Symbol':<{width}}  {'Status':<14}  Proven"
    for path, row in catalog.rows.items():
        proven = sum(claim.is_proven for claim in row.claims)
        yield f"{path:<{width}}  {row.status:<14}  {proven} of {len(row.claims)}"
        yield from _unproven(row)
    claims = [claim for claim in catalog.claims if not claim.exemption]
    yield from _worth_a_look(claims)
    yield from _not_tried(claims)
    if left_out := [*(f"  {x}" for x in catalog.passed_over), *_left_out(catalog.tests)]:
        yield from ("", "Left out:", *left_out)
    yield from ("", _counts(catalog), totals(catalog))


def in_full(catalog: Catalog, source_line: Callable[[Span], str]) -> Iterator[str]:
    """Yield all the evidence on each claim. `source_line` returns the text of a library's line."""
    for claim in catalog.claims:
        yield f"{claim.path}: {claim.label}"
        if claim.link:
            where = f" ({claim.where})" if claim.where else ""
            yield f"  example: {claim.link}{where}{', which does not name it' * claim.is_indirect}"
        if claim.is_proven:
            yield f"  without it, this statement {describe_failure(claim.statement, claim.error)}:"
            yield textwrap.indent(claim.statement, "    ")
        else:
            state, fix = describe(claim)
            yield f"  it {state}"
            yield f"  known: {claim.exemption}" if claim.exemption else f"  fix: {fix}"
        if claim.injection and claim.injection.test != claim.link:
            yield f"  also, {describe_injection(claim.injection)}"
        yield from (f"  audit: {each.rule}: {each.message}" for each in claim.findings)
        if claim.weak_link:
            yield f"  but {claim.weak_link} names it, and runs the same without it"
        if claim.used_at:
            yield "  the library uses the value at:"
            for span in claim.used_at[:_MOST_USES]:
                yield f"    {span.path}:{span.first}: {source_line(span)}".removesuffix(": ")
        if len(claim.used_at) > _MOST_USES:
            yield f"    and {len(claim.used_at) - _MOST_USES} more"
        yield ""
    if left_out := list(_left_out(catalog.tests)):
        yield from ("Left out:", *left_out, "")
    yield _counts(catalog)


def verdict_lines(claims: Iterable[Claim]) -> Iterator[str]:
    """Yield one line for each claim, and a fix under each that is not proven."""
    for claim in claims:
        if claim.is_proven:
            statement = claim.statement.partition("\n")[0]
            how = describe_failure(claim.statement, claim.error)
            yield f"  {claim.path} is proven: without it, `{statement}` {how}"
        else:
            state, fix = describe(claim)
            yield f"  {claim.path} {state}"
            yield f"    known: {claim.exemption}" if claim.exemption else f"    fix: {fix}"


def refusal_lines(refused: Mapping[str, Obstacle]) -> Iterator[str]:
    """Yield what confinement refused to the normal runs of examples, and what to do about it."""
    if refused:
        yield "some examples gave no evidence, because confinement stopped them."
    for reason in Reason:
        examples: dict[str, list[str]] = {}
        for name, obstacle in refused.items():
            if obstacle.reason is reason:
                examples.setdefault(obstacle.refused, []).append(name)
        for action, names in list(examples.items())[:_MOST_NAMED]:
            yield f"  In {some(names)}, {explain(reason, action)}."
        if len(examples) > _MOST_NAMED:
            yield f"  {len(examples) - _MOST_NAMED} more things of that kind were refused."
        if examples:
            yield f"  fix: {WORDINGS[reason].fix}"


def totals(catalog: Catalog) -> str:
    """Return how many symbols have each status."""
    counts = Counter(row.status for row in catalog.rows.values())
    return ", ".join(f"{counts[status]} {status}" for status in Status if counts[status]) or "empty"


def _counts(catalog: Catalog) -> str:
    counts = Counter(claim.label for claim in catalog.claims)
    labels = dict.fromkeys(LABELS.values())
    parts = [f"{counts[label]} {label.lower()}" for label in labels if counts[label]]
    return f"Options: {'; '.join(parts) or 'none'}."


def _unproven(row: Row) -> Iterator[str]:
    """Yield the names of a symbol's unproven members, with those of one verdict on one line."""
    names: dict[str, list[str]] = {}
    for claim in (each for each in row.claims if not each.is_proven):
        state = f"not tried, because {claim.explanation}" if claim.reason else claim.label.lower()
        state += f" (known: {claim.exemption})" if claim.exemption else ""
        name = claim.path.removeprefix(row.symbol.path).removeprefix(".")
        names.setdefault(state, []).append(name or "the symbol itself")
    for state, members in names.items():
        line = f"{', '.join(members)}: {state}"
        yield from textwrap.wrap(line, _WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 6)


def _worth_a_look(claims: Sequence[Claim]) -> Iterator[str]:
    never_used = [each for each in claims if each.reason == Reason.NOT_NAMED_OR_USED]
    sections = {
        "Ignored by the library": [x for x in claims if x.detail is Detail.IGNORED] + never_used,
        "No change in its examples": [x for x in claims if x.detail is Detail.UNCHANGED],
        "Acts, not checked": [x for x in claims if x.detail is Detail.ACTS],
    }
    for title, listed in sections.items():
        if listed:
            yield from ("", f"{title} ({len(listed)}):")
            yield from (f"  {claim.path} {describe(claim)[0]}" for claim in listed)
            by_kind = {x.injection is None or x.injection.test != x.link: x for x in listed[::-1]}
            yield from (f"  fix: {_fix(each, len(listed))}" for each in by_kind.values())
    if lost := [(x, y) for x in claims for y in x.findings if y.rule in x.listed_findings]:
        yield from ("", f"Found by the audit ({len(lost)}):")
        for _, finding in lost:
            yield from (f"  {finding.rule}: {finding.message}", f"    fix: {finding.fix}")
    if weak := [claim for claim in claims if claim.weak_link]:
        yield from ("", f"Works elsewhere, but not in the example that names it ({len(weak)}):")
        for claim in weak:
            yield f"  {claim.path} acts in {claim.link},"
            yield f"    but {claim.weak_link} runs the same without it"
        yield "  fix: strengthen the example, or find out why the option is lost on that path"


def _not_tried(claims: Sequence[Claim]) -> Iterator[str]:
    by_reason: dict[str, list[Claim]] = {}
    for claim in claims:
        if claim.reason and claim.reason != Reason.NOT_NAMED_OR_USED:
            by_reason.setdefault(claim.explanation, []).append(claim)
    if by_reason:
        yield from ("", f"Not tried ({sum(map(len, by_reason.values()))}):")
    for reason, listed in sorted(by_reason.items(), key=lambda each: -len(each[1])):
        yield f"  {len(listed)} because {reason}"
        best = max(listed, key=lambda x: bool(x.suggestion and all(x.suggestion[:2])))
        yield f"    fix: {_fix(best, len(listed))}"


def _fix(claim: Claim, among: int) -> str:
    """Return the fix for one of several claims, as an example if it is that claim's alone."""
    fix = describe(claim)[1]
    return f"for example, {fix}" if among > 1 and claim.path.partition("=")[0] in fix else fix


def _left_out(tests: TestReport | None) -> Iterator[str]:
    if tests is None:
        return
    if tests.uncollected:
        yield f"  Files that pytest could not collect: {some(tests.uncollected)}"
    if tests.failed:
        yield f"  Tests that do not pass under measurement: {some(tests.failed)}"
    if tests.skipped:
        yield f"  Tests that are skipped or expected to fail: {tests.skipped}"
    if not tests.passed:
        yield "  No test passed, so the tests gave no evidence."
    if tests.long:
        limit = f"{MOST_MAPPED_CALLS:,} calls"
        yield f"  Tests followed only in part after their first {limit}: {some(tests.long)}"
    if tests.untried:
        names = [f"{target} ({count})" for target, count in tests.untried.items()]
        yield f"  The largest tests of unproven options that very many tests set: {some(names)}"


def some(names: Sequence[str]) -> str:
    """Return the first few of some names, and how many more there are."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
