"""`docwire update`."""

from collections.abc import Iterable, Iterator

from docwire.catalog.generated import compare_generated
from docwire.commands.documents import Documents
from docwire.commands.measuring import measure_catalog, proofs_lost_to_skips
from docwire.commands.report import counted, print_findings, stdout_to_stderr
from docwire.editing.blocks import mirror_edits, output_edits
from docwire.editing.edits import Edit, apply_edits
from docwire.findings import Finding
from docwire.project.layout import Project
from docwire.project.settings import CatalogSettings
from docwire.sessions.contracts import run_contracts
from docwire.sessions.outcomes import Run
from docwire.sessions.session import PytestOptions


def update(project: Project, options: PytestOptions) -> int:
    """Rewrite what is generated, and show the diff."""
    updater = _Updater(project, options)
    run = updater.fix_blocks()
    findings = updater.documents.page_findings()
    if settings := project.settings.catalog:
        unrun = len(run.outcomes) < len(updater.documents.contracts)
        if (
            run.failures
            or run.is_broken
            or unrun
            or any(page.findings for page in updater.documents.pages)
        ):
            print("\nThe catalog was not written, because not every contract holds.")
            run.is_broken |= unrun
        else:
            findings += updater.fix_catalog(settings, run)
    number = print_findings(project.root, findings, shown=run.failures)
    written = (
        f"updated {counted(len(updater.written), 'file')}"
        if updater.written
        else "nothing to update"
    )
    print(
        f"\ndocwire: {', '.join(filter(None, [written, run.counts(), counted(number, 'finding')]))}"
    )
    return 1 if number or run.failures or run.is_broken else 0


class _Updater:
    def __init__(self, project: Project, options: PytestOptions) -> None:
        self._project = project
        self._options = options
        self.written: set[str] = set()
        self.documents = Documents.of(project, project.page_paths())

    def fix_blocks(self) -> Run:
        """Fix mirrors and output, and return a run of the pages as they then stand."""
        self._recopy_mirrors()
        run = self._run()
        fixes = [fix for outcome in run.outcomes.values() for fix in outcome.fixes]
        if self._write(output_edits(self._project.root, fixes)):
            self._recopy_mirrors()  # The comments may have been in a mirrored file.
            run = self._run()
        return run

    def fix_catalog(self, settings: CatalogSettings, run: Run) -> Iterator[Finding]:
        catalog = measure_catalog(self.documents, settings, run, self._options)
        is_safe = True
        for contract, proofs in proofs_lost_to_skips(
            self.documents, catalog, settings, run
        ).items():
            if (
                not contract.options.skip
            ):  # That skip is the author's wish, not this machine's lack.
                is_safe = False
                yield Finding(
                    contract.where,
                    f"the catalog was not written: it would lose the proof of {', '.join(proofs)}, "
                    f"as this contract was skipped ({run.outcomes[contract.id].skip_reason})",
                    "update where the requirement is met",
                )
        if is_safe:
            staleness = compare_generated(catalog, self._project, settings, self.documents.pages)
            self._write(staleness.stale)
            yield from staleness.faults

    def _run(self) -> Run:
        with stdout_to_stderr():
            return run_contracts(self._project, self.documents.pages, self._options)

    def _recopy_mirrors(self) -> None:
        stale = (mirror for page in self.documents.pages for mirror in page.stale_mirrors)
        self._write(mirror_edits(self._project.root, stale))

    def _write(self, edits: Iterable[Edit]) -> bool:
        diffs = apply_edits(self._project.root, edits)
        if diffs:
            print("", *diffs.values(), sep="\n")
            self.written |= diffs.keys()
            self.documents = Documents.of(self._project, self._project.page_paths())
        return bool(diffs)
