"""The verdicts that `docwire check PAGE` gives for the member tables of those pages."""

from collections.abc import Iterator
from dataclasses import replace

from docwire.catalog.generated import member_tables
from docwire.catalog.stored import stored_claims
from docwire.catalog.terminal import verdict_lines
from docwire.commands.documents import Documents
from docwire.commands.measuring import measure_catalog
from docwire.measure.evidence import Detail
from docwire.measure.from_docs import Question
from docwire.plugin.arguments import PytestOptions
from docwire.project.settings import CatalogSettings
from docwire.sessions.outcomes import Run


def page_verdicts(
    documents: Documents, settings: CatalogSettings, run: Run, options: PytestOptions
) -> Iterator[str]:
    """Measure the symbols that have a table on the pages, by the contracts of those pages alone."""
    names = [name for page in documents.pages for name, _, _ in member_tables(page)]
    if not names:
        return
    question = Question(names=names, refuses_unknown=False)
    catalog = measure_catalog(documents, replace(settings, tests=()), run, options, None, question)
    stored = stored_claims(documents.project, settings, documents.pages)
    own = {contract.link for contract in documents.contracts}
    yield "The member tables, measured by these contracts alone:"
    for claim in catalog.claims:
        old = stored.get(claim.target)
        if old and not claim.is_proven and old.detail is Detail.ASSERTED and old.link not in own:
            yield f"  {claim.path} is not proven here, but the catalog has a proof in {old.link}"
        else:
            yield from verdict_lines([claim])
    yield from (
        f"  {name} is not in the catalog" for name in names if not catalog.claims_named(name)
    )
