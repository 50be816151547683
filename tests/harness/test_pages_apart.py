"""Under the command, each page starts from a fresh process."""

import pytest


@pytest.mark.parametrize(
    "conftest",
    ["", "import threading\nthreading.Thread(target=threading.Event().wait, daemon=True).start()"],
    ids=["in a fork", "in a new worker, as a fork would lose the thread"],
)
def test_a_page_sees_nothing_that_another_has_left(sample, conftest):
    sample.write("lib.py", "seen = []")
    sample.write("conftest.py", conftest)
    threads = f"assert threading.active_count() > {int(bool(conftest))}"
    for name in "abc":
        sample.contract(
            name, f"import lib, threading\nassert not lib.seen\nlib.seen += [1]\n{threads}"
        )

    done = sample.docwire("check")

    assert done.stdout.endswith("docwire: 3 passed\n"), done.output


def test_a_fixture_of_the_session_is_torn_down_after_each_page(sample):
    conftest = """
        import pathlib, pytest

        @pytest.fixture(scope="session", autouse=True)
        def noted():
            with pathlib.Path(__file__).with_name("log").open("a") as log:
                log.write("(")
                yield
                log.write(")")
    """
    sample.write("conftest.py", conftest)
    sample.write("docs/a.md", "```python {.contract}\npass\n```\n" * 2)
    sample.contract("b", "assert False")
    sample.contract("c", "pass")

    done = sample.docwire("check", "--", "-x")

    assert (done.code, sample.read("log")) == (1, "()()")
