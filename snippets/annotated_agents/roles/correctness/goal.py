"""`@Goal`: a state that the agent reaches by planning with its actions' contracts."""

import ast
import math
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from annotated_agents.core.annotation import Site, suggestion
from annotated_agents.core.errors import AgentError, ArgumentError
from annotated_agents.core.expressions import Expression
from annotated_agents.core.goap import Step, plan
from annotated_agents.pipeline.parameters import is_required
from annotated_agents.roles.binding.annotation import Place, RoleAnnotation, actions_of
from annotated_agents.roles.binding.parts import Parts
from annotated_agents.roles.correctness.conditions import holds, parse
from annotated_agents.roles.correctness.contract import Contract
from annotated_agents.roles.correctness.state import RoleState, RoleStates

MAX_STEPS = 50


class GoalError(AgentError):
    """No action leads to a goal from the present state."""


@dataclass(frozen=True)
class Goal(RoleAnnotation):
    """Declares a state for `Agent.pursue` to reach. A role may have several."""

    places = Place.ROLE
    repeatable = True
    identified_by = ("condition", "name")
    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {"priority": (-math.inf, math.inf)}

    condition: str
    """An expression over the role's `State`."""
    _: KW_ONLY
    name: str = ""
    """The name to pass to `pursue`; by default the condition."""
    priority: int = 0
    """Of several goals, the one with the highest priority is pursued first."""

    def bind(self, site: Site, parts: Parts) -> None:
        """Work out what each action can do for the goal."""
        state, goals = parts[RoleStates].of(site.owner), parts[Goals]
        condition = parse(self.condition, state.fields, self, site, "condition")
        contracts = {
            name: [
                [each for contract in found for each in contract.parsed(member, action, state)]
                for member in ("preconditions", "postconditions")
            ]
            for name, action in actions_of(site.owner, parts.actions).items()
            if (found := action.site.annotations(Contract))
            and not any(map(is_required, action.signature.parameters.values()))
        }
        name = self.name or self.condition
        if name in goals.pursuits:
            raise site.error(self, f"`{name}` is given twice", "name")
        goals.pursuits[name] = _GoalPlanner(self.priority, condition, state, contracts)


class Goals:
    """An agent's goals, by name."""

    def __init__(self) -> None:
        self.pursuits: dict[str, _GoalPlanner] = {}

    async def pursue(self, name: str, perform: Callable[[str], Awaitable[Any]]) -> list[str]:
        """Plan, perform one action and plan again, until the goal holds; or each goal in turn."""
        if not self.pursuits or (name and name not in self.pursuits):
            raise ArgumentError(f"there is no goal `{name}`{suggestion(name, self.pursuits)}")
        chosen = [self.pursuits[name]] if name else list(self.pursuits.values())
        done: list[str] = []
        for pursuit in sorted(chosen, key=lambda each: -each.priority):
            while action := pursuit.next_action():
                if len(done) == MAX_STEPS:
                    raise GoalError(
                        f"`{pursuit.goal.text}` does not hold after {MAX_STEPS} actions"
                    )
                await perform(action)
                done.append(action)
        return done


class _GoalPlanner:
    """To the search, each part of an `and` is a condition that is true or false."""

    def __init__(
        self,
        priority: int,
        goal: Expression,
        state: RoleState,
        contracts: Mapping[str, list[list[Expression]]],
    ) -> None:
        self.priority, self.goal, self._state = priority, goal, state
        self._atoms: dict[str, Expression] = {}
        either = isinstance(goal.tree, ast.BoolOp) and isinstance(goal.tree.op, ast.Or)
        self._targets = (
            [self._facts([side]) for side in getattr(goal.tree, "values", ())] if either else []
        )
        self._targets.append(self._facts([goal.tree]))
        needs = {
            name: self._facts(each.tree for each in pre) for name, (pre, _) in contracts.items()
        }
        self._steps = [
            Step(name, needs[name], self._effects(post), 1) for name, (_, post) in contracts.items()
        ]

    def next_action(self) -> str:
        """Return the first step of the cheapest plan, or nothing if the goal holds."""
        values = self._state.now()
        if holds(self.goal, values):
            return ""
        start = {text: _truth(atom, values) for text, atom in self._atoms.items()}
        plans = [found for target in self._targets if (found := plan(start, target, self._steps))]
        if not plans:
            lacking = [
                atom if want else f"not {atom}"
                for atom, want in self._targets[-1].items()
                if start[atom] != want
            ]
            raise GoalError(f"no plan reaches `{self.goal.text}`; lacking: {', '.join(lacking)}")
        return min(plans, key=len)[0].name

    def _facts(self, trees: Iterable[ast.expr]) -> dict[str, bool]:
        facts = {}
        for node, value in _literals(trees):
            if _names(node) <= self._state.fields.keys():
                text = ast.unparse(node)
                self._atoms[text], facts[text] = Expression(text, self._state.fields), value
        return facts

    def _effects(self, postconditions: list[Expression]) -> dict[str, bool]:
        """What is promised in so many words, and what follows from a promised value."""
        literals = list(_literals(each.tree for each in postconditions))
        values = dict(_assignments(literals, self._state.fields))
        effects = {
            text: _truth(atom, values)
            for text, atom in self._atoms.items()
            if atom.names <= values.keys()
        }
        return effects | {ast.unparse(node): value for node, value in literals}


def _literals(trees: Iterable[ast.expr]) -> Iterator[tuple[ast.expr, bool]]:
    for tree in trees:
        match tree:
            case ast.BoolOp(ast.And(), parts):
                yield from _literals(parts)
            case ast.UnaryOp(ast.Not(), operand):
                yield operand, False
            case _:
                yield tree, True


def _assignments(
    literals: Iterable[tuple[ast.expr, bool]], fields: Collection[str]
) -> Iterator[tuple[str, Any]]:
    for literal in literals:
        match literal:
            case ast.Name(name), value if name in fields:
                yield name, value
            case ast.Compare(ast.Name(name), [ast.Eq() | ast.Is()], [ast.Constant(constant)]), True:
                yield name, constant


def _names(node: ast.expr) -> set[str]:
    names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    return Expression(ast.unparse(node), names).names


def _truth(atom: Expression, values: Mapping[str, Any]) -> bool:
    """A part may fail alone where the whole would not, as in `order and order.is_paid`."""
    try:
        return bool(atom.evaluate(values))
    except Exception:
        return False
