"""The steps that the commands share: read the pages, measure, and compare with what is stored."""

import gc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from docwire.catalog import data, drift, prose
from docwire.catalog import page as status_page
from docwire.catalog.generated import member_tables
from docwire.catalog.model import Catalog, build_catalog
from docwire.findings import Finding, Location
from docwire.pages.faults import DOCUMENTED_FORM
from docwire.pages.model import Contract, Group, Page
from docwire.pages.reader import read_page
from docwire.project.layout import Project
from docwire.project.settings import CatalogSettings
from docwire.sessions.outcomes import Run, State
from docwire.sessions.session import PytestOptions
from docwire.sessions.trial_cache import TrialCache
from docwire.sessions.trial_pool import with_trial_pool
from docwire.verdicts.judge import measure


@dataclass(frozen=True)
class Documents:
    """Some pages of a project, as they now are on disk."""

    project: Project
    pages: Sequence[Page]

    @classmethod
    def of(cls, project: Project, paths: Sequence[str]) -> "Documents":
        """Read pages, but for the status page, which is ours."""
        generated = project.settings.catalog and project.relative(
            project.root / project.settings.catalog.page
        )
        # Pages hold no cycles, and searching them for some would take a third of the time.
        gc.disable()
        try:
            return cls(project, [read_page(project, path) for path in paths if path != generated])
        finally:
            gc.freeze()
            gc.enable()

    @property
    def contracts(self) -> list[Contract]:
        """Every contract, in page order."""
        return [contract for page in self.pages for contract in page.contracts]

    def page_findings(self) -> list[Finding]:
        """Return what is wrong with the pages themselves."""
        findings = [finding for page in self.pages for finding in page.findings]
        if self.project.settings.catalog is None:
            tables = (opening for page in self.pages for _, opening, _ in member_tables(page))
            cause, fix = "a member table needs a catalog", "configure [tool.docwire.catalog]"
            findings += (Finding(opening.lines[0].where, cause, fix) for opening in tables)
        if findings or any(page.groups for page in self.pages):
            return findings
        where = (
            Location(self.pages[0].path, 1) if self.pages else self.project.settings.locate("paths")
        )
        count = f"{len(self.pages)} page{'s' * (len(self.pages) != 1)}"
        fix = f'tag a block as {DOCUMENTED_FORM}, or set select = "all"'
        return [Finding(where, f"no contract found in {count}", fix)]

    def measure(
        self,
        settings: CatalogSettings,
        run: Run,
        options: PytestOptions,
        memo: TrialCache | None = None,
    ) -> Catalog:
        """Rerun the groups that passed, and return the catalog."""
        groups = [group for page in self.pages for group in page.groups if _is_usable(group, run)]
        ids = [group[0].id for group in groups]
        memo = memo or TrialCache()
        measurement = memo.replay(
            lambda bench: measure(bench, ids, settings.ignore)
        ) or with_trial_pool(
            self.project,
            sorted({group[0].page for group in groups}),
            run,
            options,
            lambda bench: measure(memo.around(bench), ids, settings.ignore),
        )
        return build_catalog(measurement, {each.id: each.link for each in self.contracts}, settings)

    def drift(self, catalog: Catalog, settings: CatalogSettings) -> Iterator[Finding]:
        """Yield the drift that no update can fix."""
        whole = self.project.settings
        places = {each.link: each.where for each in reversed(self.contracts)}
        yield from drift.unmet_requirement(catalog, whole, settings, places)
        yield from drift.outdated_names(catalog, whole, settings)
        yield from drift.broken_removals(catalog, whole, settings)
        vocabulary = prose.Vocabulary(catalog)
        for page in self.pages:
            yield from prose.check_prose(vocabulary, page)

    def proofs_lost_to_skips(
        self, catalog: Catalog, settings: CatalogSettings, run: Run
    ) -> dict[Contract, list[str]]:
        """Return the skipped contracts that the stored catalog rests on, and what they proved."""
        root = self.project.root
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
            for contract in self.contracts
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
