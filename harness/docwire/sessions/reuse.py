"""Run only the pages whose outcomes the cache does not hold."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from docwire.cache.fingerprints import digest
from docwire.cache.model import Inputs, ObservedInputs
from docwire.cache.store import Cache
from docwire.contracts.group_run import skip_reason
from docwire.measure.observations import Example
from docwire.pages.model import Contract, Page, Runner
from docwire.sessions.outcomes import Outcome, Run, State


class _RunPage(NamedTuple):
    """The request under which the cache keeps a page."""

    path: str
    groups: tuple[Example, ...]

    @classmethod
    def of(cls, page: Page) -> "_RunPage":
        return cls(page.path, tuple(map(example_of, page.groups)))


class _PageResult(NamedTuple):
    outcomes: dict[str, Outcome]
    imported: dict[str, str]


def example_of(contracts: Sequence[Contract]) -> Example:
    """Return the first contracts of a group as an example, which an edit to prose leaves equal."""
    code = (
        (each.id, each.language, each.options, skip_reason(each), [x.text for x in each.code])
        for each in contracts
    )
    return Example(contracts[0].id, len(contracts), digest(code))


def reuse_pages(cache: Cache, pages: Sequence[Page]) -> tuple[Run, list[Page]]:
    """Return what the unchanged pages did last time, and the pages that must be run."""
    earlier, due = Run(), []
    for page in (each for each in pages if each.groups):
        request = _RunPage.of(page)
        if result := cast("_PageResult | None", cache.pages.answers(request).get(request)):
            earlier.outcomes |= result.outcomes
            earlier.imported[page.path] = result.imported
            earlier.reused_pages.add(page.path)
        else:
            due.append(page)
    return earlier, due


def keep_pages(cache: Cache, pages: Sequence[Page], run: Run) -> None:
    """Keep the outcomes of the pages that have just passed. Call this after the measurement."""
    for page in pages:
        outcomes = {x.id: run.outcomes.get(x.id, Outcome(State.FAILED)) for x in page.contracts}
        has_failed = any(each.state is State.FAILED for each in outcomes.values())
        if not has_failed and (observed := run.inputs.get(page.path)):
            request, result = _RunPage.of(page), _PageResult(outcomes, run.imported[page.path])
            cache.pages.add(request, request, result, _with_functions(observed, page, cache))


def _with_functions(observed: ObservedInputs, page: Page, cache: Cache) -> ObservedInputs:
    """Add the functions that a page runs. Its own run is not traced, but its trials are."""
    traced = Inputs()
    for group in page.groups:
        if not all(each.runner is Runner.NONE or skip_reason(each) for each in group):
            traced.add(cache.docs.inputs(example_of(group)) or Inputs(functions=None))
    functions = None if traced.is_partial or traced.is_volatile else traced.functions
    inputs = Inputs(observed.inputs.keys, functions, observed.inputs.is_volatile)
    return observed._replace(inputs=inputs)
