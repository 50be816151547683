import itertools
import math
import random

import pytest

from annotated_agents import LimitError
from annotated_agents.planning import Step, plan


def facts(text):
    return {word.lstrip("!"): not word.startswith("!") for word in text.split()}


def steps(*lines):
    """Each line is `name: preconditions > effects @ cost`."""
    parts = (line.replace(">", ":").replace("@", ":").split(":") for line in lines)
    return [
        Step(name, facts(pre), facts(effects), float(cost)) for name, pre, effects, cost in parts
    ]


def outcome(start, found):
    state = dict(start)
    for step in found:
        assert step.pre.items() <= state.items()
        state |= step.effects
    return state


def cheapest(start, goal, every):
    """Relax every step from every state until nothing improves."""
    best, has_improved = {frozenset(start.items()): 0}, True
    while has_improved:
        has_improved = False
        for (state, cost), step in itertools.product(list(best.items()), every):
            after = frozenset((dict(state) | step.effects).items())
            if step.pre.items() <= state and cost + step.cost < best.get(after, math.inf):
                best[after], has_improved = cost + step.cost, True
    return min((cost for state, cost in best.items() if goal.items() <= state), default=None)


WORKSHOP = steps(
    "bake: > cake mess @ 1.2",
    "sell: cake > !cake cash mess @ 1.2",
    "buy_drill: cash > drill !cash @ 1",
    "drill: drill > shelf mess @ 1",
    "buy_glue: cash > glue !cash @ 3",
    "glue: glue > shelf mess @ 1",
    "clean: cash > !mess !cash @ 2",
)


# The behaviour that Embabel's own planner tests pin down.
@pytest.mark.parametrize(
    ("start", "goal", "lines", "expected"),
    [
        ("go end", "end", ["finish: go > end @ 1"], ""),
        ("go !mid !end", "end", ["finish: mid > end @ 1", "begin: go > mid @ 1"], "begin finish"),
        ("go x y !end", "end", ["general: go > end @ 1", "special: go x y > end @ 1"], "special"),
        ("go !end", "end", ["free: > end @ 1", "guarded: go > end @ 1"], "guarded"),
        (
            "go x y z !end",
            "end",
            ["special: go x y z > end @ 5", "general: go > end @ 1"],
            "general",
        ),
        ("go x y !end", "end", ["by_x: go x > end @ 1", "by_y: go y > end @ 1"], "by_x"),
        (
            "go",
            "end",
            ["q1: go > q @ 2", "q2: q > end @ 3", "p1: go > p @ 1", "p2: p > end @ 2"],
            "p1 p2",
        ),
        (
            "go !a !b",
            "end",
            ["get: go > a @ 0", "swap: a > !a b @ 0", "both: a b > end @ 0", "one: b > end @ 0"],
            "get swap one",
        ),
        (
            "go !noise",
            "end",
            [
                "get: go > a @ 0",
                "shout: go > noise @ 0",
                "hush: noise > !noise @ 0",
                "finish: a > end @ 0",
            ],
            "get finish",
        ),
        ("go !end", "end", ["other: go > x @ 1"], None),
        ("go !a !b !c", "c", ["make_a: go > a @ 1", "make_c: b > c @ 1"], None),
        ("", "end", ["finish: !blocked > end @ 1"], None),
        (
            "in !text !ok !r1 !r2",
            "r2 ok text",
            ["draft: in !r1 !text > text ok r1 @ 0", "publish: text ok !r2 > r2 @ 0"],
            "draft publish",
        ),
    ],
)
def test_plans(start, goal, lines, expected):
    found = plan(facts(start), facts(goal), steps(*lines))

    assert (found if found is None else " ".join(step.name for step in found)) == expected


def test_repeated_steps_and_a_false_goal():
    found = plan({}, facts("shelf !mess"), WORKSHOP)

    assert facts("shelf !mess").items() <= outcome({}, found).items()
    assert sum(step.cost for step in found) == pytest.approx(8.8)


def test_only_an_unknown_that_matters_is_asked_about():
    asked = []
    start = {"glue": None, "mess": False, "shelf": None}

    assert (
        plan(start, facts("shelf !mess"), WORKSHOP, resolve=lambda name: not asked.append(name))
        == []
    )
    assert asked == ["shelf"]


def test_a_chain_among_sixty_free_distractions():
    chain = [Step(f"step{n}", {f"s{n - 1}": True}, {f"s{n}": True}) for n in range(1, 11)]
    noise = [Step(f"noise{n}", {}, {f"n{n}": True}) for n in range(60)]

    assert plan({"s0": True}, {"s10": True}, noise + chain) == chain


def test_independent_steps_are_not_tried_in_every_order():
    parts = [Step(f"make{n}", {}, {f"p{n}": True}, 1) for n in range(60)]

    assert plan({}, {f"p{n}": True for n in range(60)}, parts) == parts


def test_past_its_limit_the_search_refuses(monkeypatch):
    monkeypatch.setattr("annotated_agents.core.goap.MAX_STATES", 3)

    with pytest.raises(LimitError):
        plan({}, facts("shelf !mess"), WORKSHOP)
    with pytest.raises(ValueError, match="zero or more"):
        Step("gain", cost=-1)


@pytest.mark.parametrize("seed", range(12))
def test_plans_are_as_cheap_as_brute_force_finds(seed):
    chance, solved = random.Random(seed), 0

    def some(least, most):
        return {
            name: chance.random() < 0.65
            for name in chance.sample("abcdef", chance.randint(least, most))
        }

    for _ in range(60):
        every = [
            Step(str(n), some(0, 2), some(1, 3), chance.randrange(5))
            for n in range(chance.randint(3, 10))
        ]
        start, goal = some(3, 6), some(1, 4)
        hidden = {name: None if chance.random() < 0.5 else value for name, value in start.items()}
        best = cheapest(start, goal, every)
        for found in (plan(start, goal, every), plan(hidden, goal, every, resolve=start.get)):
            assert (None if found is None else sum(step.cost for step in found)) == best
            assert found is None or goal.items() <= outcome(start, found).items()
        solved += bool(best)
    assert solved > 10
