"""The pages that a command works on."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass

from docwire.catalog.generated import member_tables
from docwire.findings import Finding, Location
from docwire.pages.faults import DOCUMENTED_FORM
from docwire.pages.model import Contract, Page
from docwire.pages.reader import read_page
from docwire.project.layout import Project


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
