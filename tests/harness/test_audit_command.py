"""`docwire audit`, as it is typed and as pre-commit runs it."""

import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from docwire.audit import audit, needed_exemptions
from docwire.audit.explain import explain
from docwire.audit.packages import select
from docwire.audit.run import Audit
from docwire.findings import UsageError

GAUGE = """
raise SystemExit("this package was imported")

def scale(value, digits=2):
    return round(value, 2)
"""
FINDING = "gauge/__init__.py:3: never-read: `digits` of `gauge.scale` is never read"


@pytest.fixture
def gauge(sample):
    sample.write("gauge/__init__.py", GAUGE)
    return sample


def test_it_needs_no_configuration_and_imports_neither_the_package_nor_pytest(gauge):
    (gauge.root / "pyproject.toml").unlink()
    gauge.write("pytest.py", "raise SystemExit('pytest was imported')")
    done = gauge.docwire("audit", "gauge")
    assert done.code == 1
    assert done.output.splitlines() == [
        "",
        FINDING,
        "   --> gauge/__init__.py:3:18",
        "  3 | def scale(value, digits=2):",
        "    |                  ^^^^^^",
        "  fix: use it, or remove it",
        "",
        "1 finding in 1 public option",
    ]


def test_json_is_all_that_standard_output_holds(gauge):
    gauge.write("gauge/old.py", "import optparse")
    done = gauge.docwire("audit", "gauge", "--json", env={"GITHUB_ACTIONS": "true"})
    assert done.json() == [
        {
            "rule": "never-read",
            "symbol": "gauge.scale",
            "member": "digits",
            "path": "gauge/__init__.py",
            "line": 3,
            "message": "`digits` of `gauge.scale` is never read",
            "confidence": "likely",
            "lost_at": "gauge/__init__.py:3",
            "fix": "use it, or remove it",
            "doubts": [],
            "also_at": [],
        }
    ]
    assert "`optparse`, which docwire does not know (gauge/old.py:1)" in done.output


def test_a_finding_is_an_annotation_on_github(gauge):
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(gauge.root)}
    done = gauge.docwire("audit", ".", cwd="gauge", env=env)
    assert "\n::error file=gauge/__init__.py,line=3::never-read: `digits`" in done.stdout


def test_the_pre_commit_hook_audits_the_projects_own_packages(gauge):
    hooks = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_bytes())
    [hook] = [each for each in hooks if each["id"] == "docwire-audit"]
    gauge.write("tests/__init__.py", GAUGE)
    # Before the first commit, every finding is new.
    subprocess.run(["git", "init", "-q"], cwd=gauge.root, check=True)
    done = gauge.run(*shlex.split(hook["entry"]), *hook.get("args", []))
    assert done.code == 1
    assert FINDING in done.output
    assert "1 new finding" in done.output


def test_the_catalog_names_the_packages_and_silences_findings(gauge):
    catalog = "[tool.docwire.catalog]\npackages = ['gauge']\n"
    gauge.write("docs/index.md", "")
    gauge.configure(catalog + "known = { 'gauge.scale.digits' = 'planned' }")
    done = gauge.docwire("audit", cwd="docs")
    assert (done.code, done.output) == (0, "No findings in 1 public option\n")
    gauge.configure(catalog + "ignore = ['gauge.scale']")
    assert gauge.docwire("audit").code == 0


@pytest.mark.parametrize(
    ("name", "silences"),
    [
        ("shop.scale.digits", True),
        ("shop._core.scale.digits", True),
        ("shop.scale", True),
        ("shop._core", True),
        ("shop.scale.value", False),
        ("shop.sca", False),
        ("gone.scale", False),
    ],
)
def test_an_exemption_is_needed_only_if_it_silences_a_finding(name, silences, sample):
    sample.write("src/shop/__init__.py", "from ._core import scale")
    sample.write("src/shop/_core.py", GAUGE)
    assert needed_exemptions([name], sample.root) == ({name} if silences else set())
    assert bool(audit(["shop"], sample.root, [name]).alarms) != silences


@pytest.mark.parametrize(
    "word", ["shop", "shop.tills", "src", ".", "src/shop/", "src/shop/tills.py"]
)
def test_a_package_is_named_by_import_name_or_by_path(word, sample):
    sample.write("src/shop/__init__.py", "")
    sample.write("src/shop/tills.py", GAUGE)
    [found] = audit([word], sample.root).alarms
    assert (found.symbol, str(found.where)) == ("shop.tills.scale", "src/shop/tills.py:3")


def test_an_installed_package_is_found(sample):
    assert audit(["markdown_it"], sample.root).options > 10


@pytest.mark.parametrize("word", ["nowhere", "gauge.nowhere", "sys", "no/such/folder", "", "a\0b"])
def test_a_name_without_source_is_refused(word, gauge):
    with pytest.raises(UsageError, match="neither a folder nor a package"):
        audit([word], gauge.root)


def test_a_package_of_which_nothing_parses_does_not_pass(sample):
    sample.write("old/__init__.py", "print 'old'")
    done = sample.docwire("audit", "old")
    assert done.code == 2
    assert "old/__init__.py:1" in done.output


SINKS = """
class Sink:
    def put(self, text, flush=False): print(text, flush=flush)
class Count(Sink):
    def put(self, text, flush=False): return len(text)
class Upper(Sink):
    def put(self, text, flush=False): return text.upper()
def fetch(url, cache=None):
    "Fetch it. `cache` is ignored."
    return url + "/"
def later(when, zone=None): return when + 1  # docwire: ignore
"""


def test_possible_findings_are_shown_and_fail_only_with_all(sample):
    sample.write("sinks.py", SINKS)
    done = sample.docwire("audit", "sinks")
    assert done.code == 0
    assert done.output == "No findings in 5 public options (--all shows 1 possible finding)\n"
    done = sample.docwire("audit", "sinks", "--all", "--json")
    [row] = done.json()
    assert done.code == 1
    assert (row["confidence"], row["doubts"]) == ("possible", ["shared-signature"])
    assert (row["lost_at"], row["also_at"]) == ("sinks.py:4", ["sinks.py:6"])
    assert audit(["sinks"], sample.root).alarms == []
    assert len(audit(["sinks"], sample.root, possible=True).alarms) == 1


def test_select_reports_only_the_named_rules(gauge):
    assert gauge.docwire("audit", "gauge", "--select", "misspelt").code == 0
    assert gauge.docwire("audit", "gauge", "--select", "misspelt,never-read").code == 1
    done = gauge.docwire("audit", "gauge", "--select", "never-red")
    assert (done.code, "did you mean `never-read`?" in done.output) == (2, True)


@pytest.mark.parametrize(
    ("name", "usage", "outcome"),
    [
        ("sinks.Sink.put.flush", "it is used at sinks.py:2", None),
        ("sinks.Count.put", "it is unused", "reported with --all"),
        ("cache", "it is unused", "not reported, because the option promises nothing"),
        ("later.zone", "it is unused", "silenced by the comment at line 10"),
    ],
)
def test_an_explanation_gives_the_usage_and_the_outcome(name, usage, outcome, sample):
    sample.write("sinks.py", SINKS)
    [found] = explain(Audit(select(["sinks"], sample.root, sample.root), sample.root), name)
    assert found.usage == usage
    assert [each for _, each in found.findings] == ([outcome] if outcome else [])


def test_explain_quotes_the_words_that_hide_a_finding_and_refuses_what_is_no_option(sample):
    sample.write("sinks.py", SINKS)
    done = sample.docwire("audit", "sinks", "--explain", "sinks.fetch.cache")
    assert done.code == 0
    assert 'doubt (said-unused): the author says that it does nothing: "`cache` is' in done.output
    done = sample.docwire("audit", "sinks", "--explain", "sinks.fetch.cach")
    assert (done.code, "did you mean `sinks.fetch.cache`?" in done.output) == (2, True)


def test_the_marks_stand_under_the_loss_after_wide_text_and_tabs(sample):
    code = "def f(é='" + "é" * 300 + "',\tdigits=2): return é + 1"
    sample.write("wide.py", code)
    shown, marks = (
        each for each in sample.docwire("audit", "wide").output.splitlines() if " | " in each
    )
    assert shown[marks.index("^") : len(marks)] == "digits"


def test_one_function_that_drops_an_option_twice_is_one_finding(sample):
    code = (
        "def show(x, sign=False):\n if x.is_pair: return [show(x.a),\n show(x.b)]\n return x * sign"
    )
    sample.write("pairs.py", code)
    [found] = audit(["pairs"], sample.root).alarms
    assert (found.lost_at.line, [each.line for each in found.also_at]) == (2, [3])
