"""The step that the commands share: measure the catalog from the docs, and then from the tests."""

import functools
import glob
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile

from docwire.cache.store import Cache, Section
from docwire.catalog.generated import tables_by_section
from docwire.catalog.model import Catalog, build_catalog
from docwire.catalog.terminal import refusal_lines
from docwire.commands.documents import Documents
from docwire.findings import UsageError, inert, printable
from docwire.measure.evidence import Detail, Measurement
from docwire.measure.from_docs import DocsExample, Question, measure_docs
from docwire.measure.from_tests import measure_tests
from docwire.measure.pool import Pool
from docwire.measure.requests import WorkerPlan
from docwire.measure.runner import Runner
from docwire.options.model import Gap
from docwire.pages.model import Group
from docwire.pages.model import Runner as ContractRunner
from docwire.plugin.arguments import PytestOptions
from docwire.project.layout import Project
from docwire.project.modules import is_installed
from docwire.project.settings import CatalogSettings
from docwire.sessions.outcomes import Run, State
from docwire.sessions.reuse import example_of


def measure_catalog(
    documents: Documents,
    settings: CatalogSettings,
    run: Run,
    options: PytestOptions,
    cache: Cache | None = None,
    question: Question | None = None,
) -> Catalog:
    """Run the trials that are not cached, and return the catalog, or the part asked about."""
    project, cache = documents.project, cache or Cache()
    _require_tests(project, settings)
    by_page = {page.path: list(_examples(page.groups, run)) for page in documents.pages}
    examples = [example for each in by_page.values() for example in each]
    sections = tables_by_section(documents.pages)
    asked = (question or Question())._replace(ignore=settings.ignore, sections=sections)
    plan = WorkerPlan(project.root, settings, options.arguments, is_watched=cache.is_watched)
    measurement: Measurement | None = None
    if examples or not settings.tests:
        pages = [path for path, each in by_page.items() if each]
        with _runner(plan._replace(pages=pages), options, cache.docs) as runner:
            runner.imports = _worth_preloading(
                settings, run, run.imported.keys() - run.reused_pages
            )
            # What unchanged pages import can take seconds, and is seldom needed after an edit.
            reused = (each.example for path in run.reused_pages for each in by_page.get(path, ()))
            earlier_imports = _worth_preloading(settings, run, run.reused_pages)
            runner.further_imports = dict.fromkeys(reused, earlier_imports)
            measurement = measure_docs(runner, examples, asked, _report_gap)
    if measurement is None or (settings.tests and not _is_all_proven(measurement)):
        with _runner(plan._replace(tests=settings.tests), options, cache.tests) as runner:
            measurement = measurement or measure_docs(runner, (), asked, _report_gap)
            measurement = measure_tests(runner, measurement, asked.stored)
    _report("\n".join(refusal_lines(measurement.refused)))
    return build_catalog(measurement, {each.id: each for each in documents.contracts}, settings)


@contextmanager
def _runner(plan: WorkerPlan, options: PytestOptions, cache: Section) -> Iterator[Runner]:
    with Pool(plan, options, cache.add_shared, _report) as pool:
        yield Runner(pool, cache)


def _require_tests(project: Project, settings: CatalogSettings) -> None:
    for path in (*settings.tests, *settings.deselect):
        place = project.root / path.partition("::")[0]
        # A name in `deselect` may be only the beginning of a file's name.
        is_prefix = path in settings.deselect and any(
            place.parent.glob(f"{glob.escape(place.name)}*")
        )
        if not (place.exists() or is_prefix):
            is_configured = path in project.settings.text
            where = f"{project.settings.locate(path)}: " if is_configured else ""
            raise UsageError(f"{where}there are no tests at `{path}`")


def _is_all_proven(measurement: Measurement) -> bool:
    return all(each.detail is Detail.ASSERTED for each in measurement.evidence.values())


def _report_gap(gap: Gap) -> None:
    _report(f"{gap.cause}\n  fix: {gap.fix}")


@functools.cache
def _report(text: str) -> None:
    """Say something at once, and only once."""
    if text:
        print(inert(printable(f"docwire: {text}")), file=sys.stderr, flush=True)


def _examples(groups: Sequence[Group], run: Run) -> Iterator[DocsExample]:
    """Yield each group's contracts up to its first failure, if they can be evidence."""
    states = {name: outcome.state for name, outcome in run.outcomes.items()}
    for group in groups:
        usable = list(takewhile(lambda x: states.get(x.id, State.FAILED) != State.FAILED, group))
        runners = {each.runner for each in usable if states[each.id] is State.PASSED}
        has_python = any(each.is_python for each in runners)
        if (has_python or ContractRunner.SHELL in runners) and all(
            contract.options.measure for contract in group
        ):
            code = "\n".join(line.text for contract in usable for line in contract.code)
            yield DocsExample(
                example_of(usable),
                frozenset(contract.id for contract in usable),
                frozenset(re.findall(r"\w+", code)),
                has_python,
            )


def _worth_preloading(catalog: CatalogSettings, run: Run, pages: Iterable[str]) -> frozenset[str]:
    """Choose installed modules and the library's own. Any other may act when it is imported."""
    names = (*catalog.packages, *catalog.symbols, *catalog.subclasses_of)
    packages = {name.partition(".")[0] for name in names}
    return frozenset(
        name
        for page in pages
        for name, file in run.imported[page].items()
        if (is_installed(file) or name.partition(".")[0] in packages)
        and not name.endswith("__main__")
    )
