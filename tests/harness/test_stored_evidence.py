"""`check` repeats the evidence that is stored, and runs the other tests only if that differs."""

import pytest

LIBRARY = """
    def pad(text, width=2, fill=" ", hook=None):
        if hook is not None and callable(hook):
            text = hook(text)
        return text.ljust(width, fill)

    fit = pad
"""
TESTS = """
    from lib import pad
    from tally import note

    def test_width():
        assert len(pad("a", width=3)) == 3

    def test_unrelated():
        note("ran")
"""


@pytest.fixture
def project(sample, tally):
    sample.configure(
        f'[tool.docwire.catalog]\ndata = "status.json"\npackages = ["lib"]\ntests = ["tests"]\n{tally.allow}'
    )
    sample.write("lib.py", LIBRARY)
    sample.write("tally.py", tally.client)
    sample.write("tests/test_lib.py", TESTS)
    assert sample.docwire("update").code == 0
    assert tally.words.pop("tally") == ["ran"]
    return sample


def test_the_whole_suite_runs_only_when_stored_evidence_fails(project, tally):
    assert project.docwire("check").code == 0
    assert "tally" not in tally.words

    project.replace("tests/test_lib.py", "test_width", "test_length")
    checked = project.docwire("check")

    assert tally.words.pop("tally") == ["ran"]
    assert (checked.code, "regression" in checked.output) == (1, False)


def test_a_cited_test_that_is_edited_is_the_only_one_to_run(project, tally):
    project.replace("tests/test_lib.py", "width=3)) == 3", "width=4)) == 4")
    checked = project.docwire("check")

    assert "tally" not in tally.words
    assert (checked.code, "regression" in checked.output) == (1, False)
    assert "width=4)) == 4" in checked.stdout


@pytest.mark.slow
def test_a_knock_out_that_is_now_stopped_before_it_fails_is_not_stale(project, tally):
    project.replace(
        "lib.py", "    return", "    import time; time.sleep(5 * (width == 2))\n    return"
    )

    assert project.docwire("check").code == 0


def test_a_new_test_that_proves_an_option_by_name_makes_the_catalog_stale(project, tally):
    test = "from lib import pad\ndef test_hook():\n    assert pad('a', hook=str.upper) == 'A '\n"
    project.write("tests/test_new.py", test)

    checked = project.docwire("check")

    tally.words.clear()
    assert (checked.code, "regression" in checked.output) == (1, False)
    assert "tests/test_new.py::test_hook" in checked.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("known", "runs"), [("lib.pad", False), ("lib.fit", False), ("lib.pad.fill", True)]
)
def test_a_requirement_runs_the_suite_only_for_an_option_that_is_not_exempt(
    project, tally, known, runs
):
    rules = f'require = "wired"\nknown = {{ "{known}" = "It has no test yet." }}\n'
    project.replace("pyproject.toml", "packages =", f"{rules}packages =")
    project.docwire("update")
    tally.words.clear()

    checked = project.docwire("check")

    assert (checked.code, bool(tally.words.pop("tally", None))) == (runs, runs), checked.output


def test_a_module_that_tests_import_late_is_not_imported_again_by_each_fork(sample, tally):
    """Each test leaves a file, so no fork serves a second one."""
    names = [f"is_{letter}" for letter in "abcdef"]
    sample.configure(
        f'[tool.docwire.catalog]\ndata = "status.json"\nsymbols = ["lib.count"]\ntests = ["tests"]\n{tally.allow}'
    )
    sample.write("lib/_slow.py", tally.client + "note('imported')\n")
    sample.write(
        "lib/__init__.py",
        f"""
        def count({", ".join(f"{x}=False" for x in names)}):
            from lib import _slow
            open("trace", "w").close()
            return {" + ".join(names)}
        """,
    )
    tests = (f"def test_{x}():\n    assert lib.count({x}=True)\n" for x in names)
    sample.write("tests/test_lib.py", "import lib\n" + "".join(tests))
    sample.docwire("update")
    tally.words.clear()

    assert sample.docwire("check").code == 0
    assert len(tally.words.pop("lib._slow")) == 2  # In the first fork, and then in the worker.


def test_a_pattern_that_warns_when_it_is_compiled_does_so_in_every_trial(sample):
    sample.write(
        "lib.py",
        """
        import re

        def find(text, is_nested=False, is_upper=False):
            found = re.findall("[[a]" if is_nested else "a", text)
            return [each.upper() for each in found] if is_upper else found
        """,
    )
    sample.write(
        "tests/test_lib.py",
        """
        import lib, pytest

        def test_nested():
            with pytest.warns(FutureWarning):
                assert lib.find("[a", is_nested=True, is_upper=True) == ["[", "A"]
        """,
    )

    claims = sample.claims("--package", "lib", "--tests", "tests", "-j", "1")

    assert claims["lib.find.is_upper"]["detail"] == "asserted"


def test_the_cache_holds_however_the_commands_threads_take_turns(sample):
    options = ", ".join(f"x{n}=Thing()" for n in range(300))
    sample.configure(
        '[tool.docwire.catalog]\ndata = "a.json"\npackages = ["lib"]\ntests = ["tests"]'
    )
    sample.write("lib.py", f"class Thing: ...\ndef f({options}):\n    return locals()\n")
    sample.write("tests/test_lib.py", "def test_it(): ...\n")
    sample.write(
        "without_workers.py",
        """
        import sys
        from docwire.commands import cli
        from docwire.measure.pool import Pool

        sys.setswitchinterval(1e-6)
        Pool.ask = None
        raise SystemExit(cli.main(["check", "--changed", "-j", "8"]))
        """,
    )
    sample.docwire("update")
    sample.docwire("check")

    assert sample.run("without_workers").code == 0
