"""Compare what knock-outs did with what normal runs did, leaving noise out.

Noise is whatever differs between two normal runs, such as a time or a thread's path.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum
from typing import TypeVar

from docwire.analysis import Span
from docwire.measure.evidence import Change
from docwire.measure.observations import Lines, Observation, Place, Result
from docwire.options.model import Target

# Forks share their parent's memory layout, so an address can be the same in two normal runs.
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b")
_VARYING = re.compile(r"[\w.+-]*\d[\w.+-]*")

_Runs = Sequence[Observation]
_Key = TypeVar("_Key")


class Comparison(IntEnum):
    """How knock-outs relate to normal runs. For several parts together, the highest holds."""

    SAME = 0
    NOT_COMPARABLE = 1
    DIFFERENT = 2


def executed(spans: Iterable[Span], *runs: Lines) -> set[Span]:
    """Return the spans of which some run executed a line."""
    ran: defaultdict[str, set[int]] = defaultdict(set)
    for lines in runs:
        for path, each in lines.items():
            ran[path].update(each)
    return {x for x in spans if not ran[x.path].isdisjoint(range(x.first, x.last + 1))}


def is_within(place: Place, spans: Iterable[Span]) -> bool:
    """Whether a line lies in one of some spans."""
    path, line = place
    return any(span.path == path and span.first <= line <= span.last for span in spans)


def compare_effects(normal: _Runs, knocked: _Runs, target: Target) -> Comparison:
    """Compare what a user could see: the outcome, output, warnings, results and written files."""
    return max(found for _, found in _effects(normal, knocked, target))


def changed_effect(normal: Observation, run: Observation, target: Target) -> Change | None:
    """Return the first of those effects in which one run differs, if there is one."""
    effects = _effects([normal], [run], target)
    return next((change for change, found in effects if found is Comparison.DIFFERENT), None)


def changed_keys(
    normal: Sequence[Mapping[_Key, object]], knocked: Sequence[Mapping[_Key, object]]
) -> list[_Key]:
    """Return the keys under which the knock-outs have one value, and the normal runs another."""

    def is_changed(key: _Key) -> bool:
        usual, own = ([each.get(key) for each in runs] for runs in (normal, knocked))
        return len(set(usual)) == len(set(own)) == 1 and usual[0] != own[0]

    return [] if knocked[0] == normal[0] else list(filter(is_changed, knocked[0]))


def compare_lines(normal: _Runs, knocked: _Runs, checks: Iterable[Span]) -> Comparison:
    """Compare the library's executed lines, except those in `checks`, which only validate."""
    changed = _only_in(knocked, normal) | _only_in(normal, knocked)
    is_same = all(is_within(place, checks) for place in changed)
    return Comparison.SAME if is_same else Comparison.DIFFERENT


def has_library_acted(normal: _Runs, failed: _Runs, target: Target) -> bool:
    """Whether the library itself did something else in knock-outs that failed.

    A failure cuts its run short, so lines and results that are missing at the end do not count.
    """
    results = zip(*(_results(run, target) for run in (*normal, *failed)), strict=False)
    for each in results:
        before, after = set(each[: len(normal)]), set(each[len(normal) :])
        if len(before) == len(after) == 1 and before != after:
            return True
    # Only the first runs have their lines noted.
    usual, own = normal[0].lines, failed[0].lines_before_failure
    return any(lines != usual.get(path, ())[: len(lines)] for path, lines in own.items())


def _effects(normal: _Runs, knocked: _Runs, target: Target) -> Iterator[tuple[Change, Comparison]]:
    def texts(part: Callable[[Observation], str]) -> Comparison:
        return _compare_texts([*map(part, normal)], [*map(part, knocked)])

    def values(part: Callable[[Observation], object]) -> Comparison:
        return _compare_values([*map(part, normal)], [*map(part, knocked)])

    yield Change.RESULT, texts(lambda run: "\n".join(each.text for each in _results(run, target)))
    yield (
        Change.RESULT,
        values(lambda run: [x for each in _results(run, target) for x in each.digests]),
    )
    yield Change.OUTPUT, texts(lambda run: run.output)
    usual_warnings = frozenset().union(*(run.warnings for run in normal))
    if all(run.failure or run.warnings - usual_warnings for run in knocked):
        yield Change.WARNINGS, Comparison.DIFFERENT
    yield Change.FILES, values(lambda run: sorted(each.name for each in run.files))
    yield Change.FILES, values(lambda run: sorted(each.digest for each in run.files))
    for run in (*normal, *knocked):
        if run.is_output_cut or not all(each.is_complete for each in _results(run, target)):
            yield Change.RESULT, Comparison.NOT_COMPARABLE


def _results(run: Observation, target: Target) -> tuple[Result, ...]:
    return run.results.get(target.whole, ())


def _only_in(runs: _Runs, others: _Runs) -> set[Place]:
    """Return the lines that all of some runs executed, and none of the others."""

    def places(run: Observation) -> set[Place]:
        return {(path, line) for path, lines in run.lines.items() for line in lines}

    return set.intersection(*map(places, runs)).difference(*map(places, others))


def _compare_values(normal: Sequence[object], knocked: Sequence[object]) -> Comparison:
    if any(each != normal[0] for each in normal):
        return Comparison.NOT_COMPARABLE
    return _of_all([each != normal[0] for each in knocked])


def _compare_texts(normal: Sequence[str], knocked: Sequence[str]) -> Comparison:
    def lines(text: str) -> list[str]:
        return _ADDRESS.sub("0x", text).split("\n")

    if len({*normal, *knocked}) == 1:
        return Comparison.SAME
    usual = [*map(lines, normal)]
    if any(len(each) != len(usual[0]) for each in usual):
        return Comparison.NOT_COMPARABLE

    def compare(own: list[str]) -> Comparison:
        if len(own) != len(usual[0]):
            return Comparison.DIFFERENT
        return max(map(_compare_line, own, zip(*usual, strict=True)))

    found = {compare(lines(text)) for text in knocked}
    return found.pop() if len(found) == 1 else Comparison.NOT_COMPARABLE


def _compare_line(line: str, normal: Sequence[str]) -> Comparison:
    """Compare a line with those in its place in the normal runs, without the numbers that vary."""
    if len(set(normal)) == 1:
        return _of_all([line != normal[0]])
    shapes = {_VARYING.sub("0", each) for each in normal}
    if len(shapes) > 1:
        return Comparison.NOT_COMPARABLE
    if _VARYING.sub("0", line) not in shapes:
        return Comparison.DIFFERENT
    numbers = zip(*map(_VARYING.findall, (line, *normal)), strict=False)
    return _of_all([any(own not in usual and len(set(usual)) == 1 for own, *usual in numbers)])


def _of_all(differs: Sequence[bool]) -> Comparison:
    if all(differs):
        return Comparison.DIFFERENT
    return Comparison.NOT_COMPARABLE if any(differs) else Comparison.SAME
