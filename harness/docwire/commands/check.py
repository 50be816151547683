"""`docwire check`."""

from collections.abc import Sequence
from pathlib import Path

from docwire.catalog.terminal import totals
from docwire.commands.documents import Documents
from docwire.commands.drift import drift_findings, stale_findings
from docwire.commands.measuring import measure_catalog
from docwire.commands.page_verdicts import page_verdicts
from docwire.commands.report import counted, print_findings, show
from docwire.contracts.lint import lint
from docwire.findings import Finding
from docwire.project.layout import Project
from docwire.sessions.cache import Cache
from docwire.sessions.contracts import run_contracts
from docwire.sessions.outcomes import Run
from docwire.sessions.session import PytestOptions


def check(project: Project, named: Sequence[Path], options: PytestOptions, *, changed: bool) -> int:
    """Run the contracts, measure, and report drift. No file of the project is edited."""
    documents = Documents.of(project, project.named_paths(named) if named else project.page_paths())
    findings = documents.page_findings()
    if project.settings.lint:
        findings += lint(project, documents.pages)
    # pytest's arguments can change any outcome, so such a run neither uses the cache nor fills it.
    cache = None if options.arguments else Cache(project, documents.pages, reuse=changed)
    due = cache.changed_pages() if cache else documents.pages
    run = run_contracts(project, due, options, is_watched=cache is not None and not named)
    notes = []
    if cache and changed:
        cache.complete(run)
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
            catalog = measure_catalog(
                documents, settings, run, options, cache.trials if cache else None
            )
            findings += [
                *stale_findings(documents, catalog, settings, run),
                *drift_findings(documents, catalog, settings),
            ]
            notes.append(f"Catalog: {totals(catalog)}.")
    if cache and not named and not run.is_broken:
        cache.save(run)
    number = print_findings(project.root, findings, shown=run.failures)
    counts = [
        run.counts(),
        counted(number, "finding"),
        "pytest ended with an error" if run.is_broken else "",
    ]
    notes.append(documents.passed_over(run, is_whole_project=not named))
    show("", *filter(None, notes), f"docwire: {', '.join(filter(None, counts))}")
    return 1 if number or run.failures or run.is_broken else 0


def _obstacle(run: Run, *, has_paths: bool, has_unrun: bool) -> str:
    if has_paths:
        return "paths were given"
    if run.failures or run.is_broken:
        return "contracts fail"
    return "not every contract was run" if has_unrun else ""
