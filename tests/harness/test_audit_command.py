"""`docwire audit`, as it is typed and as pre-commit runs it."""

import shlex
from pathlib import Path

import pytest
import yaml

from docwire.audit import audit, needed_exemptions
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
    assert (
        done.output == f"\n{FINDING}\n  fix: use it, or remove it\n\n1 finding in 1 public option\n"
    )


def test_json_is_all_that_standard_output_holds(gauge):
    gauge.write("gauge/old.py", "print 'old'")
    done = gauge.docwire("audit", "gauge", "--json", env={"GITHUB_ACTIONS": "true"})
    assert done.json() == [
        {
            "rule": "never-read",
            "symbol": "gauge.scale",
            "member": "digits",
            "path": "gauge/__init__.py",
            "line": 3,
            "message": "`digits` of `gauge.scale` is never read",
        }
    ]
    assert "gauge/old.py:1: not read, because it does not parse" in done.output


def test_a_finding_is_an_annotation_on_github(gauge):
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": str(gauge.root)}
    done = gauge.docwire("audit", ".", cwd="gauge", env=env)
    assert "\n::error file=gauge/__init__.py,line=3::never-read: `digits`" in done.stdout


def test_the_pre_commit_hook_audits_the_projects_own_packages(gauge):
    hooks = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_bytes())
    [hook] = [each for each in hooks if each["id"] == "docwire-audit"]
    gauge.write("tests/__init__.py", GAUGE)
    done = gauge.run(*shlex.split(hook["entry"]), *hook.get("args", []))
    assert done.code == 1
    assert FINDING in done.output
    assert "1 finding" in done.output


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
    [alarm] = audit([word], sample.root).alarms
    assert (alarm.symbol, str(alarm.where)) == ("shop.tills.scale", "src/shop/tills.py:3")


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
