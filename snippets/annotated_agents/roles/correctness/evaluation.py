"""`@EvalMetric` and `@QualityGate`: score results, and fail on poor scores."""

import logging
import threading
from asyncio import CancelledError
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from annotated_agents.core.annotation import Site
from annotated_agents.core.errors import AgentError
from annotated_agents.core.execution import invoke
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.call import Call, Handler, notifying
from annotated_agents.pipeline.order import Stage
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation, is_on_role
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.correctness.conditions import parse

_log = logging.getLogger("annotated_agents")


class QualityGateError(AgentError):
    """A metric's mean is below the threshold of its `QualityGate`, or it has too few scores."""


@dataclass(frozen=True, kw_only=True)
class EvalMetric(RoleAnnotation):
    """Scores each result from 0 to 1. A failure scores 0; refusals and replays are not scored."""

    places = Place.ROLE | Place.ACTION
    repeatable = True
    identified_by = ("name",)

    name: str = "quality"
    """The metric's name, for `QualityGate` and `Agent.check_quality`."""
    score: str | Callable[[Any], Any]
    """An expression over `result` and the arguments, or a function of the result."""

    def bind_role_action(self, action: Action, parts: Parts) -> None:
        """Add the stage."""
        scores = parts[Scores]
        scores.metrics.append((action.site, self.name))
        measure = self._measure(action)

        async def count(call: Call, result: Any, error: BaseException | None) -> None:
            if call.outcome(error) in ("refused", "replayed") or isinstance(error, CancelledError):
                return
            try:
                score = 0.0 if error else float(await measure(call, result))
                if not 0 <= score <= 1:
                    raise ValueError(f"{score} is not from 0 to 1")
            except Exception as fault:
                score, problem = 0.0, action.mask.error(fault, call.arguments)
                _log.warning("%s: @EvalMetric.score counts as 0: %s", action.site, problem)
            scores.add(action.name, self.name, score)

        async def evaluate(call: Call, proceed: Handler) -> Any:
            return await notifying(call, proceed, partial(count, call))

        action.lists_iterators = True
        action.wrap(Stage.EVALUATION, evaluate)

    def _measure(self, action: Action) -> Callable[[Call, Any], Awaitable[Any]]:
        if not isinstance(score := self.score, str):
            return lambda _call, result: invoke(score, result)
        known = ["result", *action.signature.parameters]
        expression = parse(score, known, self, action.site, "score")
        return lambda call, result: invoke(
            expression.evaluate, {**call.arguments, "result": result}
        )


@dataclass(frozen=True, kw_only=True)
class QualityGate(RoleAnnotation):
    """Makes `Agent.check_quality` fail if the decorated agent, role or action scores too low."""

    places = Place.AGENT | Place.ROLE | Place.ACTION
    repeatable = True
    identified_by = None
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"threshold": (0, 1)}

    metric: str = ""
    """The metric to judge; by default each one."""
    threshold: float = 0.8
    """The lowest mean that passes."""
    min_samples: int = 1
    """The least number of scores, so that a run that scored nothing cannot pass."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Set the gate, once the metrics are known."""
        scores = parts[Scores]

        def is_below(other: Site) -> bool:
            is_agent = not is_on_role(site)
            return is_agent or (other.owner is site.owner and site.method in ("", other.method))

        def finish() -> None:
            below = [(other.method, name) for other, name in scores.metrics if is_below(other)]
            if not (names := list(dict.fromkeys(name for _, name in below))):
                raise site.error(self, "has no @EvalMetric to judge")
            if self.metric:
                site.require_known(self, "metric", self.metric, names, "a metric there")
            for name in [self.metric] if self.metric else names:
                scores.gates.append((self, site, name, {key for key in below if key[1] == name}))

        parts.finishers.append(finish)


class Scores:
    """The running totals of one agent, by action and metric."""

    def __init__(self) -> None:
        self.metrics: list[tuple[Site, str]] = []
        self.gates: list[tuple[QualityGate, Site, str, set[tuple[str, str]]]] = []
        self._totals: defaultdict[tuple[str, str], float] = defaultdict(float)
        self._counts: Counter[tuple[str, str]] = Counter()
        self._lock = threading.Lock()

    def add(self, action: str, metric: str, score: float) -> None:
        """Count a score."""
        with self._lock:
            self._totals[action, metric] += score
            self._counts[action, metric] += 1

    def check(self) -> dict[str, float]:
        """Return the mean of each metric, unless a gate is not met."""
        faults = []
        with self._lock:
            for gate, site, name, keys in self.gates:
                if (count := sum(self._counts[key] for key in keys)) < gate.min_samples:
                    faults.append(f"{site}: `{name}` has {count} of {gate.min_samples} scores")
                elif count and (mean := self._mean(keys)) < gate.threshold:
                    faults.append(f"{site}: `{name}` is {mean:.3g}, below {gate.threshold}")
            if faults:
                raise QualityGateError("; ".join(faults))
            scored = list(self._counts)
            return {
                name: self._mean({key for key in scored if key[1] == name}) for _, name in scored
            }

    def _mean(self, keys: set[tuple[str, str]]) -> float:
        total = sum(self._totals[key] for key in keys)
        count = sum(self._counts[key] for key in keys)
        return round(total / count, 9)
