"""The pages that a command works on."""

from collections.abc import Sequence
from dataclasses import dataclass

from docwire.catalog.generated import member_tables
from docwire.findings import Finding, Location
from docwire.pages.faults import DOCUMENTED_FORM
from docwire.pages.model import Contract, Page, PassedOver
from docwire.pages.passed_over import passed_over_line
from docwire.pages.reader import read_page
from docwire.project.freezing import freeze, without_gc
from docwire.project.layout import Project
from docwire.sessions.outcomes import Run, State


@dataclass(frozen=True)
class Documents:
    """Some pages of a project, as they now are on disk."""

    project: Project
    pages: Sequence[Page]

    @classmethod
    def of(cls, project: Project, paths: Sequence[str]) -> "Documents":
        """Read pages, except the status page, which docwire generates."""
        generated = project.settings.catalog and project.relative(
            project.root / project.settings.catalog.page
        )
        with without_gc():
            pages = [read_page(project, path) for path in paths if path != generated]
            freeze()
        return cls(project, pages)

    @property
    def contracts(self) -> list[Contract]:
        """Every contract, in page order."""
        return [contract for page in self.pages for contract in page.contracts]

    def passed_over(self, run: Run, *, is_whole_project: bool = True) -> str:
        """Return a line that says what was not run and why, or "" if everything was."""
        skipped = [
            PassedOver(contract.where, "skipped contract", " ".join(outcome.skip_reason.split()))
            for contract in self.contracts
            if (outcome := run.outcomes.get(contract.id)) and outcome.state is State.SKIPPED
        ]
        blocks = [each for page in self.pages for each in page.passed_over]
        omissions = self.project.omissions() if is_whole_project else ()
        return passed_over_line([*blocks, *skipped], omissions)

    def page_findings(self) -> list[Finding]:
        """Return what is wrong with the pages themselves."""
        findings = [finding for page in self.pages for finding in page.findings]
        site = self.project.site
        if site and self.project.settings.paths is None and not site.docs_dir.is_dir():
            cause = f"the site's `docs_dir`, {self.project.relative(site.docs_dir)}, does not exist"
            findings.append(Finding(Location(site.file, 1), cause, "correct it, or set `paths`"))
        if self.project.settings.catalog is None:
            tables = (opening for page in self.pages for _, opening, _ in member_tables(page))
            cause, fix = "a member table needs a catalog", "configure [tool.docwire.catalog]"
            findings += (Finding(opening.lines[0].where, cause, fix) for opening in tables)
        has_tests = bool(self.project.settings.catalog and self.project.settings.catalog.tests)
        if findings or has_tests or any(page.groups for page in self.pages):
            return findings
        where = (
            Location(self.pages[0].path, 1) if self.pages else self.project.settings.locate("paths")
        )
        count = f"{len(self.pages)} page{'s' * (len(self.pages) != 1)}"
        fix = f'tag a block as {DOCUMENTED_FORM}, or set select = "all"'
        return [Finding(where, f"no contract found in {count}", fix)]
