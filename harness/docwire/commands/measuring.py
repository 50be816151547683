"""The steps that the commands share: measure the catalog, and compare it with what is stored."""

from collections.abc import Iterator

from docwire.catalog import data, drift, prose
from docwire.catalog import page as status_page
from docwire.catalog.model import Catalog, build_catalog
from docwire.commands.documents import Documents
from docwire.findings import Finding
from docwire.pages.model import Contract, Group
from docwire.project.settings import CatalogSettings
from docwire.sessions.outcomes import Run, State
from docwire.sessions.session import PytestOptions
from docwire.sessions.trial_cache import TrialCache
from docwire.sessions.trial_pool import with_trial_pool
from docwire.verdicts.judge import measure


def measure_catalog(
    documents: Documents,
    settings: CatalogSettings,
    run: Run,
    options: PytestOptions,
    memo: TrialCache | None = None,
) -> Catalog:
    """Rerun the groups that passed, and return the catalog."""
    groups = [group for page in documents.pages for group in page.groups if _is_usable(group, run)]
    ids = [group[0].id for group in groups]
    memo = memo or TrialCache()
    measurement = memo.replay(
        lambda bench: measure(bench, ids, settings.ignore)
    ) or with_trial_pool(
        documents.project,
        sorted({group[0].page for group in groups}),
        run,
        options,
        lambda bench: measure(memo.around(bench), ids, settings.ignore),
    )
    return build_catalog(
        measurement, {each.id: each.link for each in documents.contracts}, settings
    )


def drift_findings(
    documents: Documents, catalog: Catalog, settings: CatalogSettings
) -> Iterator[Finding]:
    """Yield the drift that no update can fix."""
    whole = documents.project.settings
    places = {each.link: each.where for each in reversed(documents.contracts)}
    yield from drift.unmet_requirement(catalog, whole, settings, places)
    yield from drift.outdated_names(catalog, whole, settings)
    yield from drift.broken_removals(catalog, whole, settings)
    vocabulary = prose.Vocabulary(catalog)
    for page in documents.pages:
        yield from prose.check_prose(vocabulary, page)


def proofs_lost_to_skips(
    documents: Documents, catalog: Catalog, settings: CatalogSettings, run: Run
) -> dict[Contract, list[str]]:
    """Return the skipped contracts that the stored catalog rests on, and what they proved."""
    root = documents.project.root
    stored: dict[str, str] = {}
    if (file := root / settings.page).is_file():
        stored |= status_page.stored_proofs(file.read_text("utf-8", "replace"), settings.page)
    if (file := root / settings.data).is_file():
        stored |= data.stored_proofs(file.read_text("utf-8-sig", "replace"))
    lost: dict[str, list[str]] = {}
    for path, link in stored.items():
        if path in catalog.claims and not catalog.claims[path].is_proven:
            lost.setdefault(link, []).append(path)
    return {
        contract: lost[contract.link]
        for contract in documents.contracts
        if contract.link in lost and run.outcomes[contract.id].state is State.SKIPPED
    }


def _is_usable(group: Group, run: Run) -> bool:
    """A rerun takes in the whole group, so one contract can rule it out."""
    states = {run.outcomes[each.id].state if each.id in run.outcomes else None for each in group}
    return (
        State.PASSED in states
        and not states & {State.FAILED, None}
        and all(contract.options.measure for contract in group)
        and any(contract.runner.is_python for contract in group)
    )
