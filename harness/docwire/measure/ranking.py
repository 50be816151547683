"""Say which of the project's tests are worth trying first for an option."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import cache

from docwire.analysis import Flow, Span
from docwire.measure.observations import Baseline, TestSummary


def by_promise(tests: Sequence[TestSummary], flow: Flow) -> list[TestSummary]:
    """Order an option's tests, so that many similar ones do not hide the one that proves it.

    The smallest test of each kind comes before the second smallest of any. Two tests are of one
    kind if they execute the same lines, and otherwise if they reach the same uses of the option.
    """
    seen: Counter[Hashable] = Counter()

    def rank(test: TestSummary) -> tuple[bool, int, int]:
        reached = reached_uses(test, flow)
        path = ("lines", *sorted(test.lines.items()))
        seen[path] += 1
        seen[reached] += seen[path] == 1
        return test.is_long or not reached, seen[path], seen[reached]

    # The sorts are stable, so tests of one size stay in collection order.
    return sorted(sorted(tests, key=_size), key=rank)


def reached_uses(test: TestSummary, flow: Flow) -> frozenset[tuple[str, int]]:
    """Return the lines of an option's uses that a test executes, in the form of `test.lines`."""
    return frozenset(
        (path, reached)
        for path, bits in _as_bits(flow.uses).items()
        if (reached := test.lines.get(path, 0) & bits)
    )


def limits_of(tests: Sequence[TestSummary]) -> Baseline:
    """Return the time and memory that are normal for any one of some tests."""
    return Baseline(
        seconds=max(test.seconds for test in tests), memory=max(test.memory for test in tests)
    )


@cache
def _as_bits(spans: frozenset[Span]) -> dict[str, int]:
    bits: defaultdict[str, int] = defaultdict(int)
    for span in spans:
        bits[span.path] |= (2 << span.last) - (1 << span.first)
    return bits


def _size(test: TestSummary) -> tuple[bool, int]:
    return test.is_long, sum(bits.bit_count() for bits in test.lines.values())
