"""`docwire check`."""

from collections.abc import Sequence
from pathlib import Path

from docwire.cache.store import Cache
from docwire.cache.surroundings import surroundings
from docwire.catalog.stored import stored_claims
from docwire.catalog.terminal import totals
from docwire.commands.documents import Documents
from docwire.commands.drift import (
    drift_findings,
    keeping_unchecked,
    question_from,
    regression_findings,
    stale_findings,
)
from docwire.commands.measuring import measure_catalog
from docwire.commands.page_verdicts import page_verdicts
from docwire.commands.report import counted, print_findings, show
from docwire.contracts.lint import lint
from docwire.findings import Finding
from docwire.plugin.arguments import PytestOptions
from docwire.project.layout import Project
from docwire.sessions.contracts import run_contracts
from docwire.sessions.outcomes import Run
from docwire.sessions.reuse import keep_pages, reuse_pages

_CACHE_FILE = ".pytest_cache/d/docwire/last-check"


def check(project: Project, named: Sequence[Path], options: PytestOptions, *, changed: bool) -> int:
    """Run the contracts, measure, and report drift. No file of the project is edited."""
    documents = Documents.of(project, project.named_paths(named) if named else project.page_paths())
    findings = documents.page_findings()
    if project.settings.lint:
        findings += lint(project, documents.pages)
    # pytest's arguments can change any outcome, so such a run neither uses the cache nor fills it.
    cache = Cache() if options.arguments else _open_cache(project, reuse=changed)
    is_kept = cache.is_watched and not named
    run, due = reuse_pages(cache, documents.pages)
    run.add(run_contracts(project, due, options, is_watched=is_kept))
    notes = []
    regressed: list[Finding] = []
    if cache.is_watched and changed:
        notes.append(f"Ran {counted(len(due), 'changed page') or 'no page: none has changed'}.")
    unrun = [contract for contract in documents.contracts if contract.id not in run.outcomes]
    if unrun and not (run.failures or run.is_broken) and not (options.arguments and run.outcomes):
        cause = f"pytest did not run {counted(len(unrun), 'contract')}, of which this is the first"
        findings.append(Finding(unrun[0].where, cause, "see that nothing deselects them"))
    if settings := project.settings.catalog:
        if obstacle := _obstacle(run, has_paths=bool(named), has_unrun=bool(unrun)):
            notes.append(f"The catalog was left out, because {obstacle}.")
            if named and not run.is_broken:
                notes += page_verdicts(documents, settings, run, options)
        else:
            stored = stored_claims(project, settings, documents.pages)
            question = question_from(documents, stored, searches=False)
            catalog = measure_catalog(documents, settings, run, options, cache, question)
            catalog, unchecked = keeping_unchecked(documents, catalog, stored)
            regressed = regression_findings(documents, catalog, stored, run)
            findings += [
                *stale_findings(
                    documents, catalog, stored, settings, run, has_regressed=bool(regressed)
                ),
                *drift_findings(documents, catalog, settings),
            ]
            notes += [unchecked, f"Catalog: {totals(catalog)}."]
    if is_kept and not run.is_broken:
        keep_pages(cache, due, run)
        cache.save(project.root / _CACHE_FILE)
    number = print_findings(project.root, findings, shown=run.failures, regressions=regressed)
    counts = [
        run.counts(),
        counted(len(regressed), "regression"),
        counted(number, "finding"),
        "pytest ended with an error" if run.is_broken else "",
    ]
    notes.append(documents.passed_over(run, is_whole_project=not named))
    summary = ", ".join(filter(None, counts)) or "no finding"
    show("", *filter(None, notes), f"docwire: {summary}")
    return 1 if number or regressed or run.failures or run.is_broken else 0


def _open_cache(project: Project, *, reuse: bool) -> Cache:
    # This is taken before anything runs, so that an edit made during the run is seen by the next.
    digest = surroundings(project, project.page_paths())
    return Cache.load(project.root / _CACHE_FILE, digest) if reuse else Cache(digest)


def _obstacle(run: Run, *, has_paths: bool, has_unrun: bool) -> str:
    if has_paths:
        return "paths were given"
    if run.failures or run.is_broken:
        return "contracts fail"
    return "not every contract was run" if has_unrun else ""
