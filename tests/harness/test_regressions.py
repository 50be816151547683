"""Injection and regressions, through the real commands."""

import json

import pytest

CATALOG = """
    [tool.docwire.catalog]
    page = "docs/status.md"
    packages = ["loader"]
    tests = ["tests"]
"""
LOADER = """
    import enum

    class Case(enum.Enum):
        KEEP = 1
        TITLE = 2

    def _read(text, strip, upper):
        text = text.strip() if strip else text
        return text.upper() if upper else text

    def load(
        text,
        strip=True,
        upper=False,
        missing_ok=False,
        case: Case = Case.KEEP,
        verbose=False,
        style="plain",
    ):
        if text is None and missing_ok:
            return ""
        if verbose:
            print("loading")
        text = {"plain": text}[style]
        return _read(text.title() if case is Case.TITLE else text, strip, upper)
"""
TESTS = """
    from loader import load

    def test_plain():
        assert load(" a ") == "a"

    def test_upper():
        assert load("a", upper=True) == "A"
"""
PLAIN = "tests/test_loader.py::test_plain"
FLAGS = """
    import argparse

    def main(argv):
        parser = argparse.ArgumentParser()
        parser.add_argument("--shout", action="store_true")
        parser.add_argument("--times", type=int, default=2)
        parser.add_argument("--glue", choices=["-", "+"], default="-")
        args = parser.parse_args(argv)
        return args.glue.join(["A" if args.shout else "a"] * args.times)
"""
KEYWORDS = """
    import dataclasses, functools

    def _logged(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)
        return wrapper

    @_logged
    def pad(text, width=2):
        return text.ljust(width)

    @dataclasses.dataclass
    class Box:
        is_open: bool = False
        is_heavy: bool = False

        def show(self):
            return "[" if self.is_open else "[]"

        def weight(self):
            return 9 if self.is_heavy else 1
"""


@pytest.fixture
def loader(sample):
    sample.configure(CATALOG)
    sample.write("loader.py", LOADER)
    sample.write("tests/test_loader.py", TESTS)
    return sample


def test_options_that_no_test_sets_are_injected(loader):
    loader.write("loader.py", LOADER + FLAGS + KEYWORDS)
    more = """
    import loader

    def test_main():
        assert loader.main([]) == "a-a"

    def test_pad():
        assert loader.pad("a", 2) == "a "

    def test_box():
        assert loader.Box().show() == "[]"

    def test_weight():
        box = loader.Box()
        box.weight()
        assert not box.is_heavy
    """
    loader.write("tests/test_more.py", more)

    claims = loader.claims()

    assert {
        path.removeprefix("loader."): (each["injected"], each["effect"]["change"])
        for path, each in claims.items()
        if "injected" in each
    } == {
        "load.strip": ("False", "outcome"),
        "load.case": ("Case.TITLE", "outcome"),
        "load.verbose": ("True", "output"),
        "main.--shout": ("True", "outcome"),
        "main.--times": ("3", "outcome"),
        "main.--glue": ("'+'", "outcome"),
        "pad.width": ("3", "outcome"),
        "Box.is_open": ("True", "outcome"),
    }
    assert claims["loader.load.strip"]["effect"]["test"] == PLAIN
    assert claims["loader.load.upper"]["verdict"] == "proven"
    for name in ("load.missing_ok", "load.style", "Box.is_heavy"):
        assert claims[f"loader.{name}"]["detail"] == "unset"


@pytest.mark.slow
def test_a_lost_effect_is_a_regression_until_it_is_accepted(loader):
    assert loader.docwire("update").code == 0
    stored = loader.read("docs/status.md")
    assert f'With `False` injected in `{PLAIN}`, `assert load(" a ") == "a"` fails' in stored
    loader.replace("loader.py", "else text, strip,", "else text, strip or True,")

    checked = loader.docwire("check", env={"GITHUB_ACTIONS": "true"})

    assert checked.code == 1
    assert "docs/status.md says: it acts" in checked.stdout
    assert checked.stdout.endswith("docwire: 1 regression, 1 finding\n")
    annotation = next(x for x in checked.stdout.splitlines() if x.startswith("::error"))
    assert annotation.startswith("::error file=loader.py,line=13::regression: `loader.load.strip`")
    assert "run `docwire update`" not in checked.stdout

    loader.contract("page", "from loader import load\nprint(load('b'))\n#> stale")
    page = loader.read("docs/page.md")
    assert loader.docwire("update").code == 1
    assert (loader.read("docs/status.md"), loader.read("docs/page.md")) == (stored, page)

    assert loader.docwire("update", "--accept").code == 0
    assert "With `False` injected" not in loader.read("docs/status.md")


@pytest.mark.slow
def test_new_and_renamed_tests_are_no_regression(loader):
    tests = f"{TESTS}\n    def test_loud():\n        load('a', verbose=True)\n"
    loader.write("tests/test_loader.py", tests)
    loader.docwire("update")
    loader.write("tests/test_a.py", tests.replace("test_", "test_other_"))
    assert loader.docwire("check").code == 0

    (loader.root / "tests/test_loader.py").unlink()
    renamed = loader.docwire("check")

    assert (renamed.code, "regression" in renamed.output) == (1, False)
    assert "tests/test_a.py::test_other_plain" in renamed.stdout


def test_changed_reuses_the_evidence_of_tests(loader):
    # Any request to a worker fails in this program.
    loader.write(
        "without_workers.py",
        """
        from docwire.commands import cli
        from docwire.measure.pool import Pool

        Pool.ask = None
        raise SystemExit(cli.main(["check", "--changed"]))
        """,
    )
    loader.docwire("update")
    loader.docwire("check")
    loader.pytest("tests")  # This rewrites pytest's own cache.

    assert loader.run("without_workers").code == 0
    loader.replace("loader.py", "else text, strip,", "else text, strip or True,")
    assert "regression: `loader.load.strip`" in loader.docwire("check", "--changed").stdout


def test_the_audit_is_part_of_the_gate(sample):
    sample.configure('[tool.docwire.catalog]\ndata = "status.json"\npackages = ["tree"]')
    sample.write(
        "tree.py",
        """
        def show(value, sign=False):
            if isinstance(value, list):
                return [show(each, sign=sign) for each in value]
            return f"{value:+}" if sign else str(value)
        """,
    )
    sample.contract("page", "import tree\nassert tree.show(1, sign=True) == '+1'")
    sample.docwire("update")
    sample.replace("tree.py", "each, sign=sign", "each")
    sample.replace("tree.py", "sign=False", "sign=False, limit=None")

    checked = sample.docwire("check")
    sample.docwire("update", "--accept")

    assert "`tree.show.sign` has a new finding of the audit (not-forwarded)" in checked.stdout
    assert "`tree.show.limit` is now ignored by the library" in checked.stdout
    members = json.loads(sample.read("status.json"))["symbols"]["tree.show"]["members"]
    assert (members["sign"]["verdict"], members["sign"]["findings"]) == (
        "proven",
        ["not-forwarded"],
    )
    assert members["limit"] == {"verdict": "no-effect", "detail": "ignored"}


def test_advice_names_a_test_and_a_value(loader):
    said = loader.docwire("status", "loader.load.missing_ok", "loader.load.strip").stdout

    assert f"fix: set `loader.load.strip` to False in a copy of {PLAIN}" in said
    assert f"fix: set `loader.load.missing_ok` to True in a test like {PLAIN}" in said
    assert "contract" not in said
