"""An expression that a guard depends on. If it cannot be evaluated, the call is refused."""

import ast
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import RefusalError
from annotated_agents.core.expressions import Expression, ExpressionError


class ContractError(RefusalError):
    """A condition of a contract, or an invariant, is false or cannot be evaluated."""


def parse(
    text: str, known: Collection[str], annotation: Annotation, site: Site, member: str
) -> Expression:
    """Return the expression in a member."""
    try:
        return Expression(text, known)
    except ExpressionError as error:
        raise site.error(annotation, f"`{text}` {error}", member) from None


def holds(condition: Expression, names: Mapping[str, Any]) -> bool:
    """Whether a condition is true."""
    try:
        return bool(condition.evaluate(names))
    except Exception as error:
        problem = f"`{condition.text}` cannot be evaluated: {type(error).__name__}"
        raise ContractError(problem) from error


def demand(conditions: Iterable[Expression], names: Mapping[str, Any], what: str) -> None:
    """Raise for the first condition that is not true."""
    for condition in conditions:
        if not holds(condition, names):
            raise ContractError(f"{what} `{condition.text}` does not hold")


def attributes_of(name: str, condition: Expression) -> list[str]:
    """Return each `x` of `name.x` in a condition."""
    return [
        node.attr
        for node in ast.walk(condition.tree)
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == name
    ]
