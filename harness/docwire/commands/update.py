"""`docwire update`."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from docwire.catalog.generated import compare_generated, member_tables
from docwire.catalog.stored import stored_claims
from docwire.commands.documents import Documents
from docwire.commands.drift import (
    keeping_unchecked,
    proofs_lost_to_skips,
    question_from,
    regression_findings,
)
from docwire.commands.measuring import measure_catalog
from docwire.commands.new_output import find_new_output
from docwire.commands.report import counted, print_findings, show, stdout_to_stderr
from docwire.contracts.output_fixes import OutputFix
from docwire.editing.blocks import mirror_edits, output_edits
from docwire.editing.edits import Edit, apply_edits, remove_drafts
from docwire.editing.snapshot import FileChangedError, Snapshot
from docwire.findings import Finding, FindingError, Location, UsageError, shortened
from docwire.pages.lines import read_lines
from docwire.plugin.arguments import PytestOptions
from docwire.project.layout import Project
from docwire.project.settings import PYPROJECT, CatalogSettings
from docwire.sessions.contracts import run_contracts
from docwire.sessions.outcomes import Run

_ATTEMPTS = 3


def update(
    project: Project, options: PytestOptions, *, add_output: bool = False, accept: bool = False
) -> int:
    """Rewrite what is generated, and show the diff. If a file is saved meanwhile, start again."""
    if add_output and not project.settings.check_output:
        where = project.settings.locate("check-output")
        raise UsageError(f"{where}: `check-output` is off, so added output would not be checked")
    written: set[str] = set()
    for _ in range(_ATTEMPTS):
        try:
            return _update(
                _Updater(project, options, written), add_output=add_output, accept=accept
            )
        except FileChangedError as error:
            changed = str(error)
            show(f"\n{changed} changed while docwire was running, so it must be read again.")
    cause = f"this file changed during each of {_ATTEMPTS} attempts, and was left as it is"
    raise FindingError(
        Location(changed, 1), cause, "run `docwire update` when nothing writes to it"
    )


def _update(updater: "_Updater", *, add_output: bool, accept: bool) -> int:
    project = updater.documents.project
    run = updater.fix_blocks(add_output=add_output)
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
            findings += updater.fix_catalog(settings, run, accept=accept)
    regressed = updater.regressions
    number = print_findings(project.root, findings, shown=run.failures, regressions=regressed)
    written = (
        f"updated {counted(len(updater.written), 'file')}"
        if updater.written
        else "nothing was written"
        if regressed
        else "nothing to update"
    )
    problems = [counted(len(regressed), "regression"), counted(number, "finding")]
    counts = ", ".join(filter(None, [written, run.counts(), *problems]))
    notes = [*updater.notes, updater.documents.passed_over(run)]
    show("", *filter(None, notes), f"docwire: {counts}")
    return 1 if number or regressed or run.failures or run.is_broken else 0


class _Updater:
    def __init__(self, project: Project, options: PytestOptions, written: set[str]) -> None:
        self._project = project
        self._options = options
        self.written = written
        self.notes: list[str] = []
        self.regressions: list[Finding] = []
        self._originals: dict[str, list[str]] = {}
        self._read()
        remove_drafts(project.root, [*self._snapshot.paths, PYPROJECT])

    def fix_blocks(self, *, add_output: bool) -> Run:
        """Fix mirrors and output, and return a run of the pages as they then stand."""
        self._recopy_mirrors()
        run = self._run()
        has_changed = self._write_output([outcome.fixes for outcome in run.outcomes.values()])
        if add_output:
            new = find_new_output(self.documents, self._options)
            for contract, fixes in list(new.fixes.items()):
                self._snapshot.require_unchanged(fix.line.path for fix in fixes)
                if not any(output_edits(self._project.root, [fixes])):
                    new.skip(contract, "its output would need escaping in a docstring")
            self.notes += sorted(
                f"{each.where}: no output was added, because {reason}."
                for each, reason in new.skipped.items()
            )
            has_changed |= self._write_output(list(new.fixes.values()))
        return self._run() if has_changed else run

    def fix_catalog(
        self, settings: CatalogSettings, run: Run, *, accept: bool
    ) -> Iterator[Finding]:
        stored = stored_claims(self._project, settings, self.documents.pages)
        question = question_from(self.documents, stored, searches=True)
        catalog = measure_catalog(self.documents, settings, run, self._options, None, question)
        catalog, unchecked = keeping_unchecked(self.documents, catalog, stored)
        self.notes.append(unchecked)
        is_safe = True
        for contract, lost in proofs_lost_to_skips(self.documents, catalog, stored, run).items():
            # A `skip` option is the author's choice. An unmet requirement is this machine's lack.
            if not contract.options.skip:
                is_safe, proofs = False, ", ".join(map(str, lost))
                yield Finding(
                    contract.where,
                    f"the catalog was not written: it would lose the proof of {proofs}, "
                    f"as this contract was skipped ({run.outcomes[contract.id].skip_reason})",
                    "update where the requirement is met",
                )
        regressions = regression_findings(self.documents, catalog, stored, run)
        if regressions and not accept:
            self.regressions = regressions
            self._undo()
        elif is_safe:
            self.notes += (f"Accepted {each.cause}." for each in regressions)
            # A table that has moved could otherwise seem to be up to date.
            tables = (page for page in self.documents.pages if any(member_tables(page)))
            self._snapshot.require_unchanged(page.path for page in tables)
            staleness = compare_generated(catalog, self._project, settings, self.documents.pages)
            self._write(staleness.stale)
            yield from staleness.faults

    def _run(self) -> Run:
        with stdout_to_stderr():
            return run_contracts(self._project, self.documents.pages, self._options)

    def _read(self) -> None:
        """Find out which files the pages are made of, copy those, and only then read the pages."""
        project, catalog = self._project, self._project.settings.catalog
        paths = project.page_paths()
        files = {file for page in Documents.of(project, paths).pages for file in page.files}
        files |= {catalog.page, catalog.data, catalog.badge} - {""} if catalog else set()
        self._snapshot = Snapshot(project.root, files)
        self.documents = Documents.of(project, paths)

    def _recopy_mirrors(self) -> None:
        stale = [mirror for page in self.documents.pages for mirror in page.stale_mirrors]
        self._snapshot.require_unchanged(mirror.fence.lines[0].path for mirror in stale)
        self._write(mirror_edits(self._project.root, stale))

    def _write_output(self, fixes: Sequence[Sequence[OutputFix]]) -> bool:
        self._snapshot.require_unchanged({fix.line.path for own in fixes for fix in own})
        if not self._write(output_edits(self._project.root, fixes)):
            return False
        self._recopy_mirrors()  # The comments may have been in a mirrored file.
        return True

    def _undo(self) -> None:
        """Put back the output and mirrors that were rewritten, as they may show the regression."""
        edits = [
            Edit(path, start + 1, stop + 1, tuple(original[first:last]))
            for path, original in self._originals.items()
            for kind, start, stop, first, last in SequenceMatcher(
                None, self._lines(path), original
            ).get_opcodes()
            if kind != "equal"
        ]
        if undone := apply_edits(self._project.root, edits, self._snapshot).keys():
            self.written -= undone
            self.notes.append(f"The changes to {', '.join(undone)} were taken back.")

    def _lines(self, path: str) -> list[str]:
        return [line.text for line in read_lines(self._project.root, path)]

    def _write(self, edits: Iterable[Edit]) -> bool:
        edits = list(edits)
        for path in {edit.path for edit in edits} - self._originals.keys():
            if (self._project.root / path).is_file():
                self._originals[path] = self._lines(path)
        diffs = apply_edits(self._project.root, edits, self._snapshot)
        if diffs:
            show("", *map(shortened, diffs.values()))
            self.written |= diffs.keys()
            self._read()
        return bool(diffs)
