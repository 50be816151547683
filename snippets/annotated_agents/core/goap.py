"""Find the cheapest sequence of steps that makes a set of conditions true.

Each fact (a condition with one value) is a bit. The search is Dijkstra's, over the steps that can
contribute to the goal, and with strong stubborn sets: of steps that do not affect one another only
one order is tried, which keeps the cheapest plan and spares the factorial.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from annotated_agents.core.errors import LimitError

MAX_STATES = 100_000

Fact = tuple[str, bool]


@dataclass(frozen=True)
class Step:
    """One thing that a plan can do."""

    name: str
    """The step's name."""
    pre: Mapping[str, bool] = field(default_factory=dict)
    """The value that each condition must have before the step."""
    effects: Mapping[str, bool] = field(default_factory=dict)
    """The value that each condition has after the step."""
    cost: float = 0.0
    """The step's cost. The plan with the lowest total is chosen."""

    def __post_init__(self) -> None:
        if not 0 <= self.cost < math.inf:
            raise ValueError(f"the cost of `{self.name}` must be zero or more, not {self.cost}")


def plan(
    start: Mapping[str, bool | None],
    goal: Mapping[str, bool],
    steps: Iterable[Step],
    *,
    resolve: Callable[[str], bool] | None = None,
) -> list[Step] | None:
    """Return the cheapest plan, which is empty if the goal holds, or None if there is none.

    Of equally cheap plans, the shortest wins, and then the one with the most preconditions.

    Args:
        start: The value of each condition at the start. One that is missing is neither true nor
            false, and one that is None is not known yet.
        goal: The value that each condition must have at the end.
        steps: The steps to choose from.
        resolve: Returns the value of a condition that is None in `start`. It is called in the
            order of `start`, and only for conditions that the best plan depends on.
    """
    useful = _useful(goal, list(steps))
    known = {name: value for name, value in start.items() if value is not None}
    unknown = [name for name in start if name not in known] if resolve else []
    while True:
        hoped = [(name, value) for name in unknown for value in (True, False)]
        found = _Search(useful).run([*known.items(), *hoped], goal)
        relied_on = _relied_on(found, goal) if found is not None else set()
        name = next((each for each in unknown if each in relied_on), None)
        if resolve is None or name is None:
            return found
        known[name] = resolve(name)
        unknown.remove(name)


def _useful(goal: Mapping[str, bool], steps: list[Step]) -> list[Step]:
    makers: dict[Fact, list[int]] = {}
    for index, step in enumerate(steps):
        for fact in step.effects.items():
            makers.setdefault(fact, []).append(index)
    wanted, kept = list(goal.items()), set()
    while wanted:
        for index in makers.pop(wanted.pop(), ()):
            kept.add(index)
            wanted += steps[index].pre.items()
    return [steps[index] for index in sorted(kept)]


def _relied_on(steps: Sequence[Step], goal: Mapping[str, bool]) -> set[str]:
    """Return the conditions that a plan takes from its start."""
    needed = set(goal)
    for step in reversed(steps):
        needed = (needed - step.effects.keys()) | step.pre.keys()
    return needed


class _Move(NamedTuple):
    needs: int
    adds: int
    removes: int


class _Search:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self._bits: dict[Fact, int] = {}
        # Effects are numbered first, so that independent steps keep their declared order.
        adds = [self._mask(step.effects.items()) for step in steps]
        self._moves = [
            _Move(
                self._mask(step.pre.items()),
                added,
                self._mask((name, not value) for name, value in step.effects.items()),
            )
            for step, added in zip(steps, adds, strict=True)
        ]
        self._makers: dict[int, list[int]] = {}
        for index, step in enumerate(steps):
            for fact in step.effects.items():
                self._makers.setdefault(self._bits[fact], []).append(index)
        self._rivals: dict[int, list[int]] = {}

    def run(self, start: Iterable[Fact], goal: Mapping[str, bool]) -> list[Step] | None:
        target, order = self._mask(goal.items()), count()
        queue: list[tuple[float, int, int, int, int, tuple[int, ...]]]
        queue = [(0.0, 0, 0, next(order), self._mask(start), ())]
        seen = set()
        while queue:
            cost, length, vagueness, _, state, path = heapq.heappop(queue)
            if state in seen:
                continue
            if not target & ~state:
                return [self._steps[index] for index in path]
            seen.add(state)
            if len(seen) > MAX_STATES:
                raise LimitError(f"no plan was found among the first {MAX_STATES:,} states")
            for index in sorted(self._worth_trying(state, target)):
                step, move = self._steps[index], self._moves[index]
                if (after := state & ~move.removes | move.adds) not in seen:
                    rank = (round(cost + step.cost, 9), length + 1, vagueness - len(step.pre))
                    heapq.heappush(queue, (*rank, next(order), after, (*path, index)))
        return None

    def _worth_trying(self, state: int, target: int) -> Iterator[int]:
        """Yield the possible steps of a strong stubborn set."""
        pending = list(self._makers_of_first(target & ~state))
        chosen = set(pending)
        while pending:
            index = pending.pop()
            if lacking := self._moves[index].needs & ~state:
                others = self._makers_of_first(lacking)
            else:
                others = self._rivals_of(index)
                yield index
            pending += (each for each in others if each not in chosen)
            chosen.update(others)

    def _makers_of_first(self, facts: int) -> Sequence[int]:
        return self._makers.get(facts & -facts, ())

    def _rivals_of(self, index: int) -> list[int]:
        if index not in self._rivals:
            own = self._moves[index]
            self._rivals[index] = [
                other
                for other, move in enumerate(self._moves)
                if own.removes & (move.needs | move.adds) or move.removes & own.needs
            ]
        return self._rivals[index]

    def _mask(self, facts: Iterable[Fact]) -> int:
        return sum({self._bits.setdefault(fact, 1 << len(self._bits)) for fact in facts})
