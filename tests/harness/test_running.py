"""Whatever a block does, the report is true. One `docwire check` runs the whole table."""

import re
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest

CASES = tomllib.loads((Path(__file__).parent / "cases/running.toml").read_text("utf-8"))


def lay_out(sample, cases):
    sample.configure("""
        [tool.docwire.runners]
        words = "head -n 1 {file}"
        strict = "grep -q absent {file}"
        ghost = "no-such-program {file}"
    """)
    sample.write("lib/part.py", "y = True\nassert x == 2\n")
    for name, case in cases.items():
        sample.contract(name, case["code"], case.get("options", ""), case.get("language", "python"))


@pytest.fixture(scope="module")
def report(shared_sample):
    lay_out(shared_sample, CASES)
    shared_sample.write(
        "docs/conftest.py",
        """
        import pytest

        @pytest.fixture
        def db():
            return []

        @pytest.fixture(scope="module")
        def word():
            return "module"

        @pytest.fixture(autouse=True)
        def environment(monkeypatch, word):
            monkeypatch.setenv("FROM_AUTOUSE", word)
        """,
    )
    done = shared_sample.docwire("check", "-j", "2", "--", "--junitxml=report.xml")
    tests = ElementTree.parse(shared_sample.root / "report.xml").iter("testcase")
    return done, {test.get("classname").split(".")[1]: test for test in tests}


@pytest.mark.parametrize("name", CASES)
def test_outcome(report, name):
    test, case = report[1][name], CASES[name]
    faults = [each.text for each in test if each.tag in ("failure", "error")]
    if "fails" not in case:
        assert faults == []
        assert (test.find("skipped") is not None) == ("skipped" in case)
    else:
        line, _, cause = case["fails"].partition(" ")
        where = line if ":" in line else f"docs/{name}.md:{line}"
        assert len(faults) == 1
        assert re.match(f"{where}: {cause}", faults[0]), faults[0]


def test_the_run_closes_with_its_counts_and_shows_no_frame_of_ours(report):
    done, _ = report
    failed, skipped = (sum(key in case for case in CASES.values()) for key in ("fails", "skipped"))
    passed = len(CASES) - failed - skipped
    counts = f"{failed} failed, {passed} passed, {skipped - 1} skipped, 1 xfailed"

    assert done.code == 1
    assert done.stdout.splitlines()[-1] == f"docwire: {counts}"
    assert "harness/docwire" not in done.output
