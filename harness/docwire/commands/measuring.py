"""The step that the commands share: measure the catalog from the docs, and then from the tests."""

import functools
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile

from docwire.catalog.generated import tables_by_section
from docwire.catalog.model import Catalog, build_catalog
from docwire.commands.documents import Documents
from docwire.findings import UsageError, inert
from docwire.measure.caching import CachingRunner, NotCachedError, TrialCache
from docwire.measure.evidence import Detail, Measurement
from docwire.measure.from_docs import DocsExample, Question, measure_docs
from docwire.measure.from_tests import measure_tests
from docwire.measure.pool import PoolPlan, TrialPool
from docwire.measure.runner import TrialRunner
from docwire.measure.trial.model import Example
from docwire.options.model import Gap
from docwire.pages.model import Group
from docwire.project.layout import Project
from docwire.project.modules import is_installed
from docwire.project.settings import CatalogSettings
from docwire.sessions.cache import Trials
from docwire.sessions.outcomes import Run, State
from docwire.sessions.session import PytestOptions


def measure_catalog(
    documents: Documents,
    settings: CatalogSettings,
    run: Run,
    options: PytestOptions,
    trials: Trials | None = None,
    question: Question | None = None,
) -> Catalog:
    """Run the trials that are not cached, and return the catalog, or the part asked about."""
    project, trials = documents.project, trials or Trials()
    for path in settings.tests:
        if not (project.root / path.partition("::")[0]).exists():
            is_configured = path in project.settings.text
            where = f"{project.settings.locate(path)}: " if is_configured else ""
            raise UsageError(f"{where}there are no tests at `{path}`")
    by_page = {page.path: list(_examples(page.groups, run)) for page in documents.pages}
    examples = [example for each in by_page.values() for example in each]
    sections = tables_by_section(documents.pages)
    asked = (question or Question())._replace(ignore=settings.ignore, sections=sections)
    reused = {each.example for path in run.reused_pages for each in by_page.get(path, ())}
    earlier_imports = _worth_preloading(settings, run.imported_earlier)

    def on_pool(
        cache: TrialCache, plan: PoolPlan, work: Callable[[TrialRunner], Measurement]
    ) -> Measurement:
        plan = plan._replace(is_watched=trials.is_watched)
        # What unchanged pages import can take seconds, and is seldom needed after an edit.
        return _measure(
            project, options, trials, cache, plan, work, dict.fromkeys(reused, earlier_imports)
        )

    def from_docs(runner: TrialRunner) -> Measurement:
        return measure_docs(runner, examples, asked, _report)

    tests = PoolPlan(settings, tests=settings.tests)
    if settings.tests and not examples:
        measurement = on_pool(trials.tests, tests, lambda x: measure_tests(x, from_docs(x)))
    else:
        pages = [path for path, each in by_page.items() if each]
        docs = PoolPlan(settings, pages, preload=_worth_preloading(settings, run.imported))
        measurement = first = on_pool(trials.docs, docs, from_docs)
        if settings.tests and any(x.detail is not Detail.ASSERTED for x in first.evidence.values()):
            measurement = on_pool(trials.tests, tests, lambda x: measure_tests(x, first))
    return build_catalog(measurement, {each.id: each for each in documents.contracts}, settings)


def _measure(
    project: Project,
    options: PytestOptions,
    trials: Trials,
    cache: TrialCache,
    plan: PoolPlan,
    work: Callable[[TrialRunner], Measurement],
    imports: Mapping[Example, Sequence[str]],
) -> Measurement:
    """Do `work` from the cache alone if that is enough, and otherwise with workers."""
    runner = CachingRunner(cache, trials.ledger, None, imports)
    try:
        measurement = work(runner)
    except NotCachedError:
        pool = TrialPool(project, plan)
        runner = CachingRunner(cache, trials.ledger, pool, imports)
        measurement = pool.serve(options, lambda: work(runner))
        for sighting in pool.start_up:
            cache.start_up.add(trials.ledger.enter(sighting))
    cache.entries = {x: entry for x, entry in cache.entries.items() if x in runner.subjects}
    return measurement


@functools.cache
def _report(gap: Gap) -> None:
    """Tell of a gap at once, and only once."""
    print(inert(f"docwire: {gap.cause}\n  fix: {gap.fix}"), file=sys.stderr, flush=True)


def _examples(groups: Sequence[Group], run: Run) -> Iterator[DocsExample]:
    """Yield each group's contracts up to its first failure, if they can be evidence."""
    states = {name: outcome.state for name, outcome in run.outcomes.items()}
    for group in groups:
        usable = list(takewhile(lambda x: states.get(x.id, State.FAILED) != State.FAILED, group))
        has_python = any(x.runner.is_python and states[x.id] is State.PASSED for x in usable)
        if has_python and all(contract.options.measure for contract in group):
            code = "\n".join(line.text for contract in usable for line in contract.code)
            yield DocsExample(
                Example(group[0].id, len(usable)),
                frozenset(contract.id for contract in usable),
                frozenset(re.findall(r"\w+", code)),
            )


def _worth_preloading(catalog: CatalogSettings, imported: Mapping[str, str]) -> list[str]:
    """Choose installed modules and the library's own. Any other may act when it is imported."""
    names = (*catalog.packages, *catalog.symbols, *catalog.subclasses_of)
    packages = {name.partition(".")[0] for name in names}
    return sorted(
        name
        for name, file in imported.items()
        if (is_installed(file) or name.partition(".")[0] in packages)
        and not name.endswith("__main__")
    )
