"""`docwire status`."""

import linecache
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from docwire.analysis import Span
from docwire.catalog import terminal
from docwire.catalog.data import render_json
from docwire.catalog.model import Catalog
from docwire.commands.documents import Documents
from docwire.commands.measuring import measure_catalog
from docwire.commands.report import print_findings, show, stdout_to_stderr
from docwire.findings import UsageError
from docwire.measure.from_docs import Question
from docwire.pages.model import Page
from docwire.plugin.arguments import PytestOptions
from docwire.project.layout import Project
from docwire.project.modules import library_file
from docwire.project.settings import CatalogSettings
from docwire.sessions.contracts import run_contracts


def status(
    project: Project,
    options: PytestOptions,
    *,
    as_json: bool,
    names: Sequence[str] = (),
    packages: Sequence[str] = (),
    tests: Sequence[str] = (),
) -> int:
    """Measure and print the catalog. An example that fails gives no evidence, and no exit code."""
    settings = _settings(project, packages, tests)
    project = replace(project, settings=replace(project.settings, catalog=settings))
    documents = Documents.of(project, project.page_paths())
    with stdout_to_stderr():
        print_findings(project.root, documents.page_findings())
        catalog = _from_likely_pages(documents, settings, options, names)
        catalog = catalog or _measure(documents, settings, options, names)
    if catalog is None:
        return 1

    def source_line(span: Span) -> str:
        return linecache.getline(library_file(span.path, catalog.sources), span.first).strip()

    if as_json:
        print(render_json(catalog))
    else:
        show(*(terminal.in_full(catalog, source_line) if names else terminal.overview(catalog)))
    return 0


def _settings(project: Project, packages: Sequence[str], tests: Sequence[str]) -> CatalogSettings:
    """Return the catalog's settings, with the command line in place of what it repeats."""
    settings = project.settings.catalog
    if settings is None and not packages:
        raise UsageError(
            f"{project.settings.locate('docwire')}: there is no catalog to measure; pass "
            "--package, or list the library's `packages` or `symbols` under [tool.docwire.catalog]"
        )
    settings = settings or CatalogSettings()
    if packages:
        settings = replace(settings, packages=tuple(packages), symbols=(), subclasses_of=())
    paths = tuple(project.relative(Path.cwd() / path) for path in tests)
    return replace(settings, tests=paths or settings.tests)


def _from_likely_pages(
    documents: Documents, settings: CatalogSettings, options: PytestOptions, names: Sequence[str]
) -> Catalog | None:
    """Try only the pages that spell the names. A proof from those cannot be bettered."""

    def is_likely(page: Page) -> bool:
        code = "\n".join(line.text for contract in page.contracts for line in contract.code)
        return any(name.rpartition(".")[2] in code for name in names)

    pages = list(filter(is_likely, documents.pages))
    if not pages or len(pages) == sum(bool(page.groups) for page in documents.pages):
        return None
    catalog = _measure(replace(documents, pages=pages), replace(settings, tests=()), options, names)
    claims = catalog.claims if catalog else ()
    return catalog if claims and all(x.is_proven and not x.is_indirect for x in claims) else None


def _measure(
    documents: Documents, settings: CatalogSettings, options: PytestOptions, names: Sequence[str]
) -> Catalog | None:
    run = run_contracts(documents.project, documents.pages, options)
    if run.is_broken:
        return None
    if not names and (passed_over := documents.passed_over(run)):
        show(passed_over)
    return measure_catalog(documents, settings, run, options, question=Question(names=names))
