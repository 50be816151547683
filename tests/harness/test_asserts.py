"""A failed assert is explained, and the code around it behaves as it does in a script."""

import ast
import asyncio
import random
import textwrap

import pytest

from docwire.contracts.failures import ASSERT_VALUES
from docwire.contracts.sources import Source
from docwire.pages.lines import Line
from docwire.plugin.asserts import record_asserts


@pytest.fixture
def run(pytestconfig):
    def run(code, **names):
        code = textwrap.dedent(code)
        tree = ast.parse(code)
        lines = [Line("page", number, text) for number, text in enumerate(code.split("\n"), 1)]
        record_asserts(pytestconfig, tree, Source("page", 1, lines))
        exec(compile(tree, "page", "exec"), names)
        return names

    return run


@pytest.mark.parametrize(
    ("test", "explanation"),
    [
        ("n == 4", "assert 3 == 4"),
        ("False", "assert False"),
        ("not n + 1", "assert not (3 + 1)"),
        ("words[0] is None", "assert 'a' is None"),
        ("n < 2 < missing", "assert 3 < 2 < missing"),
        ("n and not n and missing(n)", "assert 3 and (not 3) and missing(n)"),
        ("isinstance(n, str)", "assert False\n +  where False = isinstance(3, str)"),
        (
            "max(*words, key=len).isupper()",
            "assert False\n +  where False = 'a'.isupper()\n +  where 'a' = max(*['a', 'b'], key=len)",
        ),
        ("('é' and n) == (  # A comment.\n  4\n)", "assert ('é' and 3) == 4"),
        ("(m := n.real) > 3", "assert 3 > 3"),
        ("[w for w in words if len(w) > n]", "assert []"),
    ],
)
def test_a_failed_assert_shows_its_values(run, test, explanation):
    with pytest.raises(AssertionError) as raised:
        run(f"assert {test}", n=3, words=["a", "b"])

    assert (raised.value.args, vars(raised.value)[ASSERT_VALUES]) == ((), explanation)


def test_the_report_has_the_message_and_pytests_diff_but_the_example_sees_neither(sample):
    sample.contract("list", 'assert [1, "5%"] == [1, 3], "the totals differ"')
    sample.contract(
        "caught", 'try:\n    assert 1 > 2, "low"\nexcept Exception as e:\n    print(e)\n#> low'
    )
    sample.contract("matched", "assert 1 > 2", 'raises="AssertionError" match="^assert 1 > 2"')

    output = sample.pytest().output

    assert "1 failed, 2 passed" in output
    assert (
        "docs/list.md:2: AssertionError: the totals differ\n  assert [1, '5%'] == [1, 3]" in output
    )
    assert "At index 1 diff: '5%' != 3" in output


def test_asserts_work_in_every_kind_of_scope(run):
    names = run(
        """
        import enum, weakref

        class Size(enum.Enum):
            SMALL = 1
            assert SMALL == 1
            def __str__(self):
                assert super().__str__() == "Size.SMALL"
                return "small"

        def depth(n):
            assert n == 0 or depth(n - 1) == n - 1
            return n

        async def waits(other):
            match 1:
                case 1:
                    assert await other == 2

        class Thing: ...
        thing = Thing()
        reference = weakref.ref(thing)
        assert reference() is thing
        del thing
        """
    )

    assert ([*map(str, names["Size"])], names["depth"](3)) == (["small"], 3)
    assert names["reference"]() is None
    with pytest.raises(AssertionError) as raised:
        asyncio.run(names["waits"](asyncio.sleep(0, 1)))
    assert vars(raised.value)[ASSERT_VALUES] == "assert 1 == 2"


def expression(rng, depth):
    if not depth:
        return rng.choice(["0", "1", "n", "f(0)", "f(2)"])
    forms = [
        "{} < {} < {}",
        "{} and {}",
        "{} or {}",
        "not {}",
        "f({}, b={})",
        "{} + {}",
        "{} == {}",
    ]
    forms += ["{}.real", "{} if {} else {}", "f(*[{}])", "(lambda: f)()({})", "n := {}"]
    operands = (f"({expression(rng, rng.randrange(depth))})" for _ in range(3))
    return rng.choice(forms).format(*operands)


@pytest.mark.parametrize("seed", range(5))
def test_an_assert_makes_the_same_calls_and_has_the_same_outcome_as_in_python(run, seed):
    def outcome(execute, code):
        calls = []
        try:
            execute(code, {"n": 1, "f": lambda a, b=0: calls.append((a, b)) or a})
        except AssertionError as error:
            return calls, error.args
        return calls, None

    rng = random.Random(seed)
    for _ in range(60):
        code = f"assert ({expression(rng, 4)}), f(9)"
        assert outcome(lambda code, names: run(code, **names), code) == outcome(exec, code), code
