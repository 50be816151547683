"""A proof takes a knock-out, a control and the knock-out again, in one fork or in several."""

import pytest

LIBRARY = """
import os

names, cached = set(), {}

def double(x=1):
    return x * 2

def register(name):
    assert name not in names
    names.add(name)

def remembered(value):
    return cached.setdefault("value", value)

def count():
    return note(os.getpid())
"""
# The check is run 1 and the normal trial is run 2, so the first knock-out is run 3.
FLAKY = {
    "once": "assert count() != 3",
    "from_then_on": "assert count() < 3",
    "every_third_time": "assert count() % 3",
    "again_after_a_failed_control": "assert count() not in (3, 4, 6)",
    "again_after_a_knockout_that_passed": "assert count() not in (3, 7)",
    "in_another_way": "run = count()\nassert run != 3\n1 / (run - 5)",
}
REPEATABLE = {
    "plain": "count()\nassert double(x=3) == 6",
    "registers": "register('once')\nassert double(x=3) == 6",
    "registers_last": "assert double(x=3) == 6\nregister('once')",
    "caches": "assert remembered(double(x=3)) == 6",
    "dies_when_repeated": "names and os.kill(os.getpid(), 9)\nregister('a')\nassert double(x=3) == 6",
    "collects_garbage": "import gc\nassert gc.isenabled() and gc.get_threshold()[0]\n"
    "assert double(x=3) == 6",
}


@pytest.fixture(scope="module")
def claims(shared_sample, tally):
    sample = shared_sample
    examples = REPEATABLE | {name: f"double(x=3)\n{code}" for name, code in FLAKY.items()}
    symbols = [f"{name}.double" for name in (*examples, "grouped")]
    sample.configure(f"[tool.docwire.catalog]\nsymbols = {symbols}\n{tally.allow}")
    for name, code in examples.items():
        sample.write(f"{name}.py", tally.client + LIBRARY)
        sample.contract(name, f"from {name} import *\n{code}")
    sample.write("grouped.py", tally.client + LIBRARY)
    blocks = ["from grouped import *\ncount()\nsix = double(x=3)", "assert six == 6", "count()"]
    sample.write(
        "docs/grouped.md",
        "".join(f"```python {{.contract group=g}}\n{each}\n```\n" for each in blocks),
    )
    return sample.claims()


@pytest.mark.parametrize("name", FLAKY)
def test_a_failure_that_does_not_repeat_is_no_proof(claims, name):
    claim = claims[f"{name}.double.x"]

    assert claim["detail"] == "unusable"
    assert claim["reason_code"] == "not_repeatable"


@pytest.mark.parametrize("name", REPEATABLE)
def test_an_example_is_a_proof_whether_or_not_it_can_run_twice_in_one_process(claims, name):
    claim = claims[f"{name}.double.x"]

    assert (claim["verdict"], claim["error"]) == ("proven", "AssertionError")


@pytest.mark.parametrize(("name", "earlier_runs"), [("plain", 2), ("grouped", 4)])
def test_the_three_runs_of_a_proof_share_a_fork(claims, tally, name, earlier_runs):
    processes = tally.words[name]

    assert claims[f"{name}.double.x"]["verdict"] == "proven"
    assert processes[earlier_runs:] == [processes[-1]] * 3
    assert processes[-1] not in processes[:earlier_runs]
