"""Contracts under a plain `pytest`, and the project's pytest set-up under `docwire check`."""

import functools
import signal
import time

import psutil
import pytest

GROUP = """
    ```python {.contract group="g" fixtures="log,connection"}
    import os
    n = 1
    os.environ["STEP"] = "1"
    open("made.txt", "x").close()
    log("first")
    ```

    ```python {.contract #alone}
    import os
    assert "n" not in globals() and "STEP" not in os.environ and not os.listdir()
    ```

    ```python {.contract #middle group="g"}
    n += 1
    log("middle")
    ```

    ```bash {.contract #shell group="g"}
    test -f made.txt
    test "$STEP" = 1
    ```

    ```python {.contract #last group="g"}
    assert n == 2 and connection == ["open"]
    log("last")
    ```
"""
CONFTEST = """
    import pytest

    def pytest_addoption(parser):
        parser.addoption("--backwards", action="store_true")

    def pytest_collection_modifyitems(config, items):
        if config.getoption("backwards"):
            items.reverse()

    @pytest.fixture
    def connection():
        state = ["open"]
        yield state
        state.clear()

    @pytest.fixture
    def log(request):
        def write(word):
            with (request.config.rootpath / "log").open("a") as file:
                print(word, file=file)
        return write
"""


@pytest.fixture
def grouped(sample):
    sample.write("docs/page.md", GROUP)
    sample.write("conftest.py", CONFTEST)
    return sample


@pytest.mark.parametrize(
    "command", [["pytest"], ["docwire", "check"], ["docwire", "check", "--", "--backwards"]]
)
def test_each_block_of_a_group_runs_once_with_its_fixtures_alive(grouped, command):
    assert "5 passed" in grouped.run(*command).output
    assert grouped.read("log").split() == ["first", "middle", "last"]


@pytest.mark.parametrize(
    ("arguments", "counts"),
    [
        (["-n", "2"], "5 passed"),
        (["--backwards"], "5 passed"),
        (["docs/page.md::last"], "1 passed"),
        (["docs/page.md", "-k", "middle or last"], "2 passed"),
    ],
)
def test_a_group_stays_right_in_any_order_or_selection(grouped, arguments, counts):
    done = grouped.pytest(*arguments)

    assert (done.code, counts in done.output) == (0, True), done.output


@pytest.mark.parametrize(
    ("expression", "names"),
    [
        ("docs/page.md::retry", ["retry"]),
        ("docs/page.md::retry or (docs/page.md::retry-3)", ["retry", "retry-3"]),
        ("not docs/page.md::retry", ["retry-2", "retry-3"]),
        ("page.md::retry-", ["retry-2", "retry-3"]),
    ],
)
def test_a_whole_id_selects_that_contract_alone(sample, expression, names):
    sample.write("docs/page.md", "# Retry\n\n" + "```python {.contract}\nx = 1\n```\n\n" * 3)

    listed = sample.pytest("--collect-only", "-q", "-k", expression).stdout

    assert [line.partition("::")[2] for line in listed.splitlines() if "::" in line] == names


def test_last_failed_finds_a_contract_after_prose_has_moved_it(grouped):
    grouped.replace("docs/page.md", "n == 2", "n == 3")
    assert "1 failed, 4 passed" in grouped.pytest().output

    grouped.write("docs/page.md", "    New prose.\n" + GROUP)

    assert "1 passed, 4 deselected" in grouped.pytest("--lf", "docs/page.md").output


def test_a_selected_block_fails_when_one_before_it_does(grouped):
    grouped.replace("docs/page.md", "n += 1", "n += 1; 1 / 0")

    done = grouped.pytest("-k", "last")

    assert done.code == 1
    assert "docs/page.md:15: ZeroDivisionError" in done.output


def test_a_crash_in_a_group_fails_once_and_spares_the_rest_of_the_page(grouped):
    grouped.replace("docs/page.md", "n += 1", "os.abort()")

    assert "docwire: 1 failed, 2 passed, 2 skipped" in grouped.docwire("check").output


def test_a_module_that_a_contract_writes_does_not_reach_the_next(sample):
    for value in (1, 2):
        code = f"open('helper.py', 'w').write('x = {value}')\nimport helper\nassert helper.x == {value}"
        sample.contract(f"page{value}", code)

    assert "2 passed" in sample.pytest().output


def test_the_plugin_is_inert_without_a_table_or_a_named_page(sample):
    sample.write("pyproject.toml", '[project]\nname = "a"\ndependencies = ["docwire"]\n')
    sample.contract("page", "assert 1")

    assert sample.pytest().code == pytest.ExitCode.NO_TESTS_COLLECTED
    assert "1 passed" in sample.pytest("docs/page.md").output


def test_plain_pytest_never_passes_falsely(sample):
    sample.configure('[tool.pytest.ini_options]\ntestpaths = ["tests"]')
    sample.write("tests/test_own.py", "def test_own(): pass")
    sample.contract("build/exits", "import os\nos._exit(0)")
    sample.contract("misspelt", "assert 1", "rasies=E")

    done = sample.pytest()

    assert (done.code, "2 failed, 1 passed" in done.output) == (1, True), done.output
    assert "docs/misspelt.md:1: unknown option `rasies`" in done.output


def test_check_ignores_the_projects_tests_and_options(sample):
    sample.configure("""
        paths = ["docs", "test_module.py"]
        [tool.pytest.ini_options]
        addopts = "--no-such-flag -k nothing --doctest-modules"
        filterwarnings = ["error"]
    """)
    sample.write("tests/conftest.py", "raise RuntimeError")
    sample.write("docs/test_beside.py", "raise RuntimeError")
    sample.write(
        "test_module.py", '"""\n```python {.contract}\nassert 1\n```\n"""\nraise RuntimeError\n'
    )
    sample.contract("page", "assert 1")

    done = sample.docwire("check", env={"PYTEST_ADDOPTS": "--co"}, cwd="docs")

    assert (done.code, done.stdout.splitlines()[-1]) == (0, "docwire: 2 passed"), done.output


def test_contracts_that_a_conftest_drops_are_a_finding(sample):
    sample.write("conftest.py", "def pytest_collection_modifyitems(items):\n    items.pop()\n")
    sample.contract("one", "assert 1")
    sample.contract("two", "assert 0")

    done = sample.docwire("check")

    assert (done.code, "docs/two.md:1: pytest did not run 1 contract" in done.output) == (1, True)


@pytest.mark.parametrize(("setting", "folder"), [("root", ""), ("page", "docs")])
def test_cwd(sample, setting, folder):
    sample.configure(f'cwd = "{setting}"')
    sample.contract("page", f"import os\nassert os.getcwd() == {str(sample.root / folder)!r}")

    assert "1 passed" in sample.pytest().output


def test_pdb_stops_in_the_page(sample):
    sample.contract("page", "total = 41\nassert total == 42")

    assert "docs/page.md(3)<module>()" in sample.docwire("check", "--", "--pdb").output


DAEMON = """
    import os, subprocess, time
    subprocess.run(["sh", "-c", "sleep 600 & echo $! >>{pids}"], start_new_session=True)
    child = subprocess.Popen(["sleep", "600"])
    print(child.pid, os.getpid(), file=open("{pids}", "a"), flush=True)
"""


def survivors(sample):
    """A killed process takes a moment to go."""
    for _ in range(100):
        alive = []
        for pid in map(int, sample.read("pids").split()):
            try:
                alive += [pid] * (psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
            except psutil.NoSuchProcess:
                continue
        if not alive:
            break
        time.sleep(0.05)
    return alive


@pytest.mark.parametrize(
    ("command", "ending"), [(["pytest"], "pass"), (["docwire", "check"], "os.abort()")]
)
def test_no_process_is_left_behind(sample, command, ending):
    sample.contract("page", DAEMON.format(pids=sample.root / "pids") + f"    {ending}")

    sample.run(*command)

    assert survivors(sample) == []


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_run_even_while_a_contract_hangs_in_c(sample, sent):
    pids = sample.root / "pids"
    sample.contract("page", DAEMON.format(pids=pids) + "    sum(iter(int, 1))")
    # A shell makes its background jobs ignore Ctrl-C, and they pass that on to their children.
    heed = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with sample.start("docwire", "check", preexec_fn=heed) as process:
        while not (pids.exists() and len(pids.read_text().split()) == 3):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(sent)
        _, errors = process.communicate(timeout=50)

    assert (process.returncode, errors) == (130, "docwire: interrupted\n")
    assert survivors(sample) == []
