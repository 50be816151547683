"""The contracts of one page are isolated from each other, and each is reported by itself."""

import re

import pytest

ONE_WAY_OR_ANOTHER = pytest.mark.parametrize(
    "words",
    [["docwire", "check"], ["pytest"]],
    ids=" ".join,
)


def page(sample, *blocks, name="page"):
    sample.write(
        f"docs/{name}.md",
        "".join(f"```python {{.contract timeout=1}}\n{block}\n```\n" for block in blocks).encode(),
    )


@ONE_WAY_OR_ANOTHER
def test_each_contract_is_isolated_and_has_its_own_outcome_and_output(sample, words):
    sample.configure('[tool.pytest.ini_options]\nfilterwarnings = ["error"]')
    page(
        sample,
        "import os, warnings; os.environ['LEAK'] = os.getcwd(); warnings.simplefilter('ignore'); print('first says')",
        "import os; assert 'LEAK' not in os.environ and not os.listdir(); open('file', 'w').close()",
        "import logging, os; assert not os.listdir(); print('third says'); logging.warning('third logs'); 1 / 0",
        "import warnings; warnings.warn('still an error')",
        "import pytest; pytest.skip('not today')",
        "import pytest; pytest.xfail('known')",
        "type('Leaky', (), {'__del__': lambda self: 1 / 0})()",
        "raise SystemExit(0)",
        "total = 41\nassert total == 40 + 2",
        "pass",
    )

    done = sample.run(*words)

    assert done.code == 1
    assert re.search(r"5 failed, 3 passed, 1 skipped, 1 xfailed in", done.output)
    for line, cause in (
        (8, "ZeroDivisionError"),
        (11, "UserWarning"),
        (23, "the contract ended early"),
        (27, r"AssertionError: assert 41 == \(40 \+ 2\)"),
    ):
        assert re.search(rf"docs/page.md:{line}: {cause}", done.output)
    assert re.search(
        r"Captured stdout call -+\nthird says\n-+ Captured stderr call -+\n.*third logs\n"
        r"-+ Captured log call -+\nWARNING .* third logs\n_",
        done.output,
    )


def test_a_crash_or_a_hang_in_c_fails_by_name_and_the_others_run_once(sample):
    def noting(word):
        return f"with open({str(sample.root / 'log')!r}, 'a') as log: log.write('{word} ')"

    page(
        sample,
        noting("first"),
        "assert False",
        "import ctypes; ctypes.string_at(0)",
        noting("between"),
        "sum(range(10**15))",
        noting("last"),
    )
    page(sample, noting("other"), "import os; os.abort()", name="other")

    done = sample.docwire("check", "-j", "1")

    assert sorted(sample.read("log").split()) == ["between", "first", "last", "other"]
    assert done.output.count("4 failed, 4 passed") == 2
    assert "docs/page.md:8: the contract's process died: Segmentation fault" in done.output
    assert "docs/page.md:14: timed out after 1 s, and had to be killed" in done.output
    assert "docs/other.md:5: the contract's process died" in done.output


@pytest.mark.parametrize("words", [["docwire", "check"], ["pytest"]], ids=" ".join)
@pytest.mark.parametrize(
    "conftest",
    [
        "def pytest_runtest_setup(item): SEEN.append(item)",
        "@pytest.fixture(autouse=True)\ndef note(): SEEN.append(1)",
    ],
    ids=["hook", "fixture"],
)
def test_a_conftest_still_sees_each_contract(sample, words, conftest):
    sample.write(
        "docs/conftest.py",
        f"import builtins, pytest\nSEEN = builtins.SEEN = []\n{conftest}".encode(),
    )
    page(sample, "assert len(SEEN) == 1", "assert len(SEEN) == 2", "assert len(SEEN) == 3")

    assert "3 passed" in sample.run(*words).output


def test_selection_stopping_and_the_last_failed_still_go_by_contract(sample):
    page(sample, "pass", "assert False", "pass", "assert False")

    assert (
        "1 failed, 1 passed, 2 deselected" in sample.pytest("-k", "contract-3 or contract-4").output
    )
    assert "1 failed, 1 passed in" in sample.pytest("-x").output
    assert sample.docwire("check").code == 1
    again = sample.pytest("--lf").output
    assert "2 failed" in again
    assert "passed" not in again


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "items = [1, 2]\nassert items == [1, 3], 'why'",
            r"why\n +assert \[1, 2\] == \[1, 3\]\n +At index 1 diff",
        ),
        ("items = [1, 2]\nassert items.pop() == 1", r"assert 2 == 1\n"),
        ("x = 1\ntry:\n    assert x == 2\nfinally:\n    x = 3", r"assert 1 == 2\n"),
        ("def f(): raise AssertionError('own words')\nx = 1\nassert x == 1\nf()", r"own words\n"),
    ],
)
def test_an_assert_is_explained_by_its_first_evaluation(sample, code, message):
    page(sample, code)

    assert re.search(f"AssertionError: {message}", sample.pytest().output)


def test_every_way_of_changing_the_environment_is_undone(sample):
    unchanged = (
        "import os, subprocess\n"
        "assert (os.environ['KEPT'], os.environ.get('NEW')) == ('é', None)\n"
        "assert subprocess.getoutput('echo $KEPT$NEW') == 'é'"
    )
    changes = [
        "os.environ.update(KEPT='a', NEW='b'); os.environ['KEPT'] = 'c'",
        "del os.environ['KEPT']; os.environ.setdefault('NEW', 'b')",
        "os.environb[b'KEPT'] = os.environb[b'NEW'] = b'\\xff'",
        "os.environ.clear()",
        "os.environ = {'NEW': 'b'}",
        "os.unsetenv('KEPT')",
        "from unittest import mock; mock.patch.dict(os.environ, NEW='b', clear=True).start()",
    ]
    page(sample, *(block for each in changes for block in (f"import os; {each}", unchanged)))

    done = sample.pytest(env={"KEPT": "é"})

    assert f"{2 * len(changes)} passed" in done.output, done.output
