"""What each rule of the audit finds, and the look-alikes that it leaves alone."""

import random
import tomllib
from pathlib import Path

import pytest

from docwire.audit import Confidence
from docwire.audit.doubts import DOUBTS
from docwire.audit.packages import select
from docwire.audit.run import ALL_RULES, DEFAULT_RULES, Audit


def table(name):
    return tomllib.loads((Path(__file__).parent / "cases" / name).read_text(encoding="utf-8"))


FINDINGS, LOOK_ALIKES = table("audit_findings.toml"), table("audit_look_alikes.toml")


def findings(folder, files, **settings):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    report = Audit(select(["m"], folder, folder), folder, **settings).report()
    assert not report.unreadable
    return report.alarms


def names(folder, files):
    likely = (each for each in findings(folder, files) if each.confidence is Confidence.LIKELY)
    return {f"{each.symbol}.{each.member}" for each in likely}


def worded(finding):
    level = "" if finding.confidence is Confidence.LIKELY else " (possible)"
    return f"{finding.where.line} {finding.rule}{level}: {finding.message}"


@pytest.mark.parametrize("case", FINDINGS.values(), ids=FINDINGS)
@pytest.mark.parametrize("is_from_windows", [False, True])
def test_finding(case, is_from_windows, tmp_path):
    source = case["source"]
    if is_from_windows:
        source = "\ufeff" + source.replace("\n", "\r\n").replace("    ", "\t")
    found = findings(tmp_path, {"m.py": source})
    assert list(map(worded, found)) == case["found"]
    if "mended" in case:
        assert [each.fix for each in found] == case["fixes"]
        assert findings(tmp_path, {"m.py": source.replace(*case["mended"])}) == []


@pytest.mark.parametrize("case", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_look_alike(case, tmp_path):
    module, doubt = case.get("module", "m.py"), case.get("doubt")
    found = findings(tmp_path, {module: case["source"]})
    is_shown = any(each.name == doubt and not each.hides for each in DOUBTS)
    assert {each.confidence for each in found} == ({Confidence.POSSIBLE} if is_shown else set())
    if doubt:
        judged = Audit(select(["m"], tmp_path, tmp_path), tmp_path).judged()
        assert {name for each in judged for name, _ in each.doubts} == {doubt}
    assert names(tmp_path, {module: case["source"].replace(*case["without"])})


def test_every_rule_and_every_doubt_has_a_case_and_a_line_in_the_docs():
    rules = {line.split()[1].rstrip(":") for each in FINDINGS.values() for line in each["found"]}
    assert rules == DEFAULT_RULES - {"unreadable"}
    doubts = {each.name for each in DOUBTS}
    assert {each.get("doubt") for each in LOOK_ALIKES.values()} - {None} == doubts - {"no-sign"}
    page = (Path(__file__).parents[2] / "docs/docwire/audit.md").read_text(encoding="utf-8")
    assert [name for name in sorted(doubts | ALL_RULES) if f"| `{name}` |" not in page] == []


def test_any_omitted_argument_is_possible_and_only_reported_on_request(tmp_path):
    source = "def _pad(text, width=0): return text.ljust(width)\n"
    source += "def cell(text, width=9): return _pad(text)[:width]"
    assert findings(tmp_path, {"m.py": source}) == []
    [found] = findings(tmp_path, {}, rules=ALL_RULES)
    assert (found.rule, found.confidence) == ("omitted-argument", Confidence.POSSIBLE)
    assert [name for name, _ in found.doubts] == ["no-sign"]
    # The comment is there for that rule, so a run without the rule does not call it idle.
    assert findings(tmp_path, {"m.py": f"{source}  # docwire: ignore"}) == []


def test_an_installed_package_is_read_and_not_imported(tmp_path, monkeypatch):
    (site := tmp_path / "site/wire").mkdir(parents=True)
    (site / "__init__.py").write_text("from ._client import Client\nraise SystemExit('imported')")
    (site / "_client.py").write_text(
        "class Client:\n def get(self, url, tries=1): return url * tries"
    )
    source = "import wire\nclass Api(wire.Client):\n def get(self, url, tries=1): return super().get(url)"
    assert names(tmp_path, {"m.py": source}) == set()
    monkeypatch.syspath_prepend(site.parent)
    assert names(tmp_path, {}) == {"m.Api.get.tries"}


STORED = "class Dial:\n  def __init__(self, tint=0):\n    self._tint = tint\n"
UNREAD = "def scale(value, digits=2): return value + 1\n"


def test_a_finding_has_the_shortest_public_path_and_the_file_where_the_value_is_lost(tmp_path):
    files = {
        "m/__init__.py": "from m.dials import Knob",
        "m/dials.py": "from ._base import Dial\nclass Knob(Dial):\n"
        "  def __init__(self, tint=1): super().__init__(tint)",
        "m/_base.py": STORED,
    }
    [found] = findings(tmp_path, files)
    assert (str(found.where), found.symbol) == ("m/dials.py:3", "m.Knob")
    assert "at m/_base.py:3," in found.message


@pytest.mark.parametrize(
    ("name", "text", "is_a_use"),
    [
        ("m/paint.py", "def paint(dial): return dial._tint + 1", True),
        ("m/dial.html", "{{ dial._tint }}", True),
        ("m/fast.pyx", "cdef int tint = dial._tint", True),
        ("m/dial.html", "{{ dial._tinted }}", False),
        ("m/tests/test_dial.py", "assert dial._tint", False),
        ("m/test/test_dial.py", "assert dial._tint", False),
        ("m/test/client.py", "assert dial._tint", True),
    ],
)
def test_a_stored_value_may_be_used_in_another_file(name, text, is_a_use, tmp_path):
    found = names(tmp_path, {"m/__init__.py": STORED, name: text})
    assert found == (set() if is_a_use else {"m.Dial.tint"})


def test_private_vendored_and_test_modules_are_not_public(tmp_path):
    hidden = ["_impl", "vendor/six", "examples/demo", "tests/helpers"]
    files = {f"m/{name}.py": UNREAD.replace("digits", f"d{n}") for n, name in enumerate(hidden)}
    assert names(tmp_path, {"m/__init__.py": "", "m/api.py": UNREAD, **files}) == {
        "m.api.scale.digits"
    }


def test_interchangeable_functions_of_several_modules_share_a_signature(tmp_path):
    files = {
        "m/__init__.py": "",
        "m/plain.py": "def make_loop(forks=False): return Loop(forks)",
        "m/fast.py": "def make_loop(forks=False): return Fast()",
    }
    assert names(tmp_path, files) == set()
    assert names(tmp_path, {"m/plain.py": ""}) == {"m.fast.make_loop.forks"}


@pytest.mark.parametrize(
    "source",
    [
        "".join(f"def f{n}(a, opt=1): return f{n + 1}(a, opt)\n" for n in range(1500)),
        "def f(a, opt=1): return g(a, opt)\ndef g(a, opt=1): return f(opt, a) + a",
        "def f(a, opt=1):\n if a == 0: return opt\n"
        + "".join(f" elif a == {n}: return opt\n" for n in range(1, 400)),
        "def f(opt=1): return " + "+".join(["opt"] * 400),
        "class A(B):\n def __init__(self, opt=1): print(opt)\nclass B(A): pass",
        "from m import a as b, b as a\ndef f(opt=1): return a(opt)",
    ],
    ids=["calls", "cyclic calls", "branches", "sum", "cyclic bases", "cyclic imports"],
)
def test_deep_and_cyclic_code_ends_without_a_finding(source, tmp_path):
    assert findings(tmp_path, {"m.py": source}) == []


STEPS = [
    "def {this}(v): return {next}(v)",
    "def {this}(v): return {next}(**{{'v': v}})",
    "def {this}(v): return (lambda: {next}(v))()",
    "def {this}(v): d = dict(a=v, b=1); return {next}(d['a'])",
    "class {this}C:\n def __init__(s, v): s.{this} = v\n def go(s): return {next}(s.{this})\n"
    "def {this}(v): return {this}C(v).go()",
    "def {this}(v): v = 5; return {next}(v)",
    "def {this}(v): d = dict(a=v, b=1); return {next}(d['b'])",
]


@pytest.mark.parametrize("seed", range(60))
def test_an_option_is_reported_exactly_when_running_it_shows_no_effect(seed, tmp_path):
    steps = random.Random(seed).choices(STEPS, k=3)
    source = "\n".join(
        step.format(this=f"_h{n}", next=f"_h{n + 1}") for n, step in enumerate(steps)
    )
    source += "\ndef _h3(v): return v * 2\ndef start(level=1): return _h0(level)"
    namespace = {}
    exec(source, namespace)
    is_dead = namespace["start"](3) == namespace["start"](4)
    assert names(tmp_path, {"m.py": source}) == ({"m.start.level"} if is_dead else set())
