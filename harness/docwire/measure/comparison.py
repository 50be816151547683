"""Compare what knock-outs did with what normal runs did, leaving noise out.

Noise is whatever differs between two normal runs, such as a time or a thread's path.
"""

import re
from collections.abc import Iterable, Sequence

from docwire.analysis import Span
from docwire.measure.trial.model import Lines, Observation, Place
from docwire.options.model import Target

# Forks share their parent's memory layout, so an address can be the same in two normal runs.
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{6,}\b")
_VARYING = re.compile(r"[\w.+-]*\d[\w.+-]*")


def executed(spans: Iterable[Span], *runs: Lines) -> set[Span]:
    """Return the spans of which some run executed a line."""
    return {
        span
        for span in spans
        for lines in runs
        if not lines.get(span.path, frozenset()).isdisjoint(range(span.first, span.last + 1))
    }


def is_within(place: Place, spans: Iterable[Span]) -> bool:
    """Whether a line lies in one of some spans."""
    path, line = place
    return any(span.path == path and span.first <= line <= span.last for span in spans)


def has_changed(
    normal: Sequence[Observation],
    knocked: Sequence[Observation],
    target: Target,
    checks: Iterable[Span],
) -> bool:
    """Whether every knock-out differs from the normal runs in the same part.

    The lines in `checks` only validate the option, so it is no change if they alone differ.
    """
    if all(each.failure for each in knocked):
        return True
    if _texts_differ([each.output for each in normal], [each.output for each in knocked]):
        return True
    if not target.member:
        return False  # Leaving a decorator off always changes the lines that are executed.

    def returned(run: Observation) -> str:
        return "\n".join(run.returned.get(target.whole, ()))

    if _texts_differ([*map(returned, normal)], [*map(returned, knocked)]):
        return True
    before, after = [*map(_places, normal)], [*map(_places, knocked)]
    gained = set.intersection(*after) - set.union(*before)
    lost = set.intersection(*before) - set.union(*after)
    return any(not is_within(place, checks) for place in gained | lost)


def _places(run: Observation) -> set[Place]:
    return {(path, line) for path, lines in run.lines.items() for line in lines}


def _texts_differ(normal: Sequence[str], knocked: Sequence[str]) -> bool:
    first, *others = (_ADDRESS.sub("0x", text).split("\n") for text in normal)
    if any(len(other) != len(first) for other in others):
        return False

    def is_like_normal(text: str) -> bool:
        lines = _ADDRESS.sub("0x", text).split("\n")
        return len(lines) == len(first) and all(map(_fits, lines, zip(first, *others, strict=True)))

    return not any(map(is_like_normal, knocked))


def _fits(line: str, normal: Sequence[str]) -> bool:
    """Whether a line is what the normal runs have in its place, apart from what varies in them."""
    if len(set(normal)) == 1:
        return line == normal[0]
    shapes = {_VARYING.sub("0", each) for each in normal}
    if len(shapes) > 1:
        return True
    if _VARYING.sub("0", line) not in shapes:
        return False
    numbers = zip(*map(_VARYING.findall, (line, *normal)), strict=False)
    return all(own in usual or len(set(usual)) > 1 for own, *usual in numbers)
