"""`Budget`: limit the tokens and the money that a run spends on its model."""

import threading
from dataclasses import dataclass

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import LimitError
from annotated_agents.models.context_limit import estimate_usage
from annotated_agents.models.messages import Listener, Message, Model, Request, Usage


@dataclass(frozen=True, kw_only=True)
class Budget(Annotation):
    """Limits what a planning run spends. Once a limit is reached, the model is not called again."""

    max_tokens: int | None = None
    """The most input and output tokens, over all of the run's model calls."""
    max_cost: float | None = None
    """The most money, in the currency of the two prices."""
    input_price: float = 0.0
    """The price of a million input tokens."""
    output_price: float = 0.0
    """The price of a million output tokens."""

    def check(self, site: Site) -> None:
        """Also refuse a limit on money that has no prices to count with."""
        super().check(site)
        if self.max_cost is not None and not (self.input_price or self.output_price):
            raise site.error(self, "needs `input_price` or `output_price`", "max_cost")


class BudgetSpentError(LimitError):
    """An action asked for the model after the run's budget was spent."""


class Spending:
    """What one run has spent so far."""

    def __init__(self, budget: Budget) -> None:
        self.usage = Usage()
        self._budget = budget
        self._lock = threading.Lock()

    @property
    def cost(self) -> float:
        """The money, at the budget's prices."""
        budget, usage = self._budget, self.usage
        total = usage.input_tokens * budget.input_price + usage.output_tokens * budget.output_price
        return total / 1_000_000

    def counting(self, model: Model) -> Model:
        """Return a model whose calls are counted, and refused once the budget is spent."""

        async def generate(request: Request, listener: Listener | None) -> Message:
            self._require_funds()
            reply = await model(request, listener)
            with self._lock:
                self.usage += reply.usage or estimate_usage(request, reply)
            return reply

        return generate

    def _require_funds(self) -> None:
        budget, tokens = self._budget, self.usage.total_tokens
        if budget.max_tokens is not None and tokens >= budget.max_tokens:
            raise BudgetSpentError(f"spent {tokens} tokens of a budget of {budget.max_tokens}")
        if budget.max_cost is not None and self.cost >= budget.max_cost:
            raise BudgetSpentError(f"spent {self.cost:g} of a budget of {budget.max_cost:g}")
