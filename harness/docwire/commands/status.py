"""`docwire status`."""

from collections.abc import Sequence

from docwire.catalog.advice import render_terminal
from docwire.catalog.data import render_json
from docwire.commands.documents import Documents
from docwire.commands.measuring import measure_catalog
from docwire.commands.report import print_findings, stdout_to_stderr
from docwire.findings import UsageError
from docwire.project.layout import Project
from docwire.sessions.contracts import run_contracts
from docwire.sessions.session import PytestOptions


def status(
    project: Project,
    options: PytestOptions,
    *,
    as_json: bool,
    names: Sequence[str] = (),
    packages: Sequence[str] = (),
    tests: Sequence[str] = (),
) -> int:
    """Measure and print the catalog. A contract that fails gives no evidence, and no exit code."""
    settings = project.settings.catalog
    if settings is None:
        raise UsageError(
            f"{project.settings.locate('docwire')}: there is no catalog to measure; "
            "list the library's `symbols` under [tool.docwire.catalog]"
        )
    documents = Documents.of(project, project.page_paths())
    with stdout_to_stderr():
        run = run_contracts(project, documents.pages, options)
        print_findings(project.root, documents.page_findings())
        if run.is_broken:
            return 1
        catalog = measure_catalog(documents, settings, run, options)
    print(render_json(catalog) if as_json else "\n".join(render_terminal(catalog)))
    return 0
