"""Compare a measured catalog with what the project has stored and configured."""

from collections.abc import Iterator
from dataclasses import replace

from docwire.catalog import drift, prose
from docwire.catalog.generated import compare_generated
from docwire.catalog.model import Catalog
from docwire.catalog.regressions import regressions
from docwire.catalog.stored import (
    Stored,
    harmless_differences,
    stored_evidence,
    unchecked_targets,
    with_stored,
)
from docwire.catalog.terminal import some
from docwire.commands.documents import Documents
from docwire.commands.report import counted
from docwire.findings import Finding
from docwire.measure.evidence import Detail
from docwire.measure.from_docs import Question
from docwire.options.model import Target
from docwire.pages.model import Contract
from docwire.project.settings import CatalogSettings
from docwire.sessions.outcomes import Run, State


def keeping_unchecked(
    documents: Documents, catalog: Catalog, stored: Stored
) -> tuple[Catalog, str]:
    """Let the stored verdicts stand that this machine cannot check. Return a note on them too."""
    if not (targets := unchecked_targets(catalog, stored)):
        return catalog, ""
    note = (
        "Not checked, because this machine cannot confine their trials, so the stored "
        f"verdicts stand: {counted(len(targets), 'option')} ({some([*map(str, targets)])})."
    )
    return with_stored(catalog, targets, stored, documents.contracts), note


def question_from(documents: Documents, stored: Stored, *, searches: bool) -> Question:
    """Have the measurement try the stored evidence first. One that `searches` looks for better."""
    evidence = stored_evidence(stored, documents.contracts)
    settings = documents.project.settings.catalog
    if searches:
        evidence = evidence._replace(fruitless=(), unproven={})
    elif settings and settings.require != "any":  # Any proof then decides whether `check` passes.
        evidence = evidence._replace(known=settings.known)
    return Question(stored=evidence)


def regression_findings(
    documents: Documents, catalog: Catalog, stored: Stored, run: Run
) -> list[Finding]:
    """Return the regressions. A proof that this machine lacks the requirements for is none."""
    lost = proofs_lost_to_skips(documents, catalog, stored, run)
    excused = {x for each, targets in lost.items() if not each.options.skip for x in targets}
    return regressions(catalog, stored, excused)


def stale_findings(
    documents: Documents,
    catalog: Catalog,
    stored: Stored,
    settings: CatalogSettings,
    run: Run,
    *,
    has_regressed: bool,
) -> Iterator[Finding]:
    """Yield the generated files and tables that `docwire update` must write again."""
    project, pages = documents.project, documents.pages
    staleness = compare_generated(catalog, project, settings, pages)
    if staleness.stale:
        harmless = harmless_differences(catalog, stored)
        steadied = with_stored(catalog, harmless, stored, documents.contracts)
        staleness = compare_generated(steadied, project, settings, pages)
    yield from staleness.faults
    lost = proofs_lost_to_skips(documents, catalog, stored, run) if staleness.stale else {}
    skips = "; ".join(
        f"{contract.where} was skipped ({run.outcomes[contract.id].skip_reason}), "
        f"and it is the proof of {', '.join(map(str, proofs))}"
        for contract, proofs in lost.items()
    )
    for finding in staleness.stale.values():
        cause, fix = finding.cause, finding.fix
        if skips:
            cause = f"{cause}: {skips}"
            fix = "let that contract run or, if the skip is meant, run `docwire update --accept`"
        elif has_regressed:
            fix = "mend or accept each regression first"
        yield replace(finding, cause=cause, fix=fix)


def drift_findings(
    documents: Documents, catalog: Catalog, settings: CatalogSettings
) -> Iterator[Finding]:
    """Yield the drift that no update can fix."""
    whole = documents.project.settings
    if needless := drift.needless_exemptions(catalog, settings):
        from docwire.audit.run import needed_exemptions

        needed = needed_exemptions(needless, documents.project.root)
        needless = [name for name in needless if name not in needed]
    yield from drift.uncatalogued(catalog, whole)
    yield from drift.unmet_requirement(catalog, whole, settings)
    yield from drift.outdated_names(catalog, whole, settings, needless)
    yield from drift.broken_removals(catalog, whole, settings)
    vocabulary = prose.Vocabulary(catalog)
    for page in documents.pages:
        yield from prose.check_prose(vocabulary, page)


def proofs_lost_to_skips(
    documents: Documents, catalog: Catalog, stored: Stored, run: Run
) -> dict[Contract, list[Target]]:
    """Return the skipped contracts that the stored catalog rests on, and what they proved."""
    lost: dict[str, list[Target]] = {}
    for claim in catalog.claims:
        if (
            (old := stored.get(claim.target))
            and old.detail is Detail.ASSERTED
            and not claim.is_proven
        ):
            lost.setdefault(old.link, []).append(claim.target)
    return {
        contract: lost[contract.link]
        for contract in documents.contracts
        if run.outcomes[contract.id].state is State.SKIPPED and contract.link in lost
    }
