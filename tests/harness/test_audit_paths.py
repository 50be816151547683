"""Whether one run of a function can reach two places, held against really running it."""

import ast
import contextlib
import itertools
import random
import textwrap

import pytest

from docwire.analysis.index import Index
from docwire.analysis.paths import can_share_a_path


def shares(folder, body):
    (file := folder / "m.py").write_text(f"def f(a, b):\n{textwrap.indent(body, ' ')}")
    index = Index({"m": file}).complete()
    one, two = (
        node
        for node in index.parents
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("one", "two")
    )
    return can_share_a_path(index, one, two)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("one()\ntwo()", True),
        ("one(two())", True),
        ("if a: one()\ntwo()", True),
        ("if one(): two()", True),
        ("if a: one()\nelse: two()", False),
        ("one() if a else two()", False),
        ("one() if two() else 0", True),
        ("match a:\n case 1: one()\n case _: two()", False),
        ("if a: return one()\ntwo()", False),
        ("if a:\n with b: return one()\ntwo()", False),
        ("if a:\n one()\n if b: return\n else: raise b\ntwo()", False),
        ("if a:\n one()\n if b: return\ntwo()", True),
        ("try: return one()\nexcept b: pass\ntwo()", True),
        ("if a: return lambda: one()\ntwo()", True),
    ],
)
def test_branches_and_exits_keep_two_calls_apart(body, expected, tmp_path):
    assert shares(tmp_path, body) is expected


def block(chance, calls, depth):
    """Return random statements that hold each of some calls once."""
    if not depth:
        return "\n".join([*calls, chance.choice(["pass", "return", "raise KeyError"])])
    places = [chance.randrange(3) for _ in calls]
    body, orelse, after = (
        block(chance, [x for x, at in zip(calls, places, strict=True) if at == n], depth - 1)
        for n in range(3)
    )
    body, orelse = textwrap.indent(body, " "), textwrap.indent(orelse, " ")
    return f"if {chance.choice('ab')}:\n{body}\nelse:\n{orelse}\n{after}"


def test_two_calls_that_one_run_makes_are_never_kept_apart(tmp_path):
    answers = set()
    for seed in range(200):
        body = block(random.Random(seed), ["one()", "two()"], 2)
        answers.add(is_shared := shares(tmp_path, body))
        for arguments in itertools.product([False, True], repeat=2):
            made = []
            space = {name: lambda to=made: to.append(1) for name in ("one", "two")}
            exec((tmp_path / "m.py").read_text(), space)
            with contextlib.suppress(KeyError):
                space["f"](*arguments)
            assert is_shared or len(made) < 2, body
    assert answers == {False, True}
