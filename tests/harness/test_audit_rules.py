"""What each rule of the audit finds, and the look-alikes that it leaves alone."""

import random
import tomllib
from pathlib import Path

import pytest

from docwire.audit import audit


def cases(name):
    table = tomllib.loads((Path(__file__).parent / "cases" / name).read_text(encoding="utf-8"))
    return pytest.mark.parametrize("case", table.values(), ids=table)


def alarms(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    report = audit(["m"], folder)
    assert not report.unreadable
    return report.alarms


def names(folder, files):
    return {f"{each.symbol}.{each.member}" for each in alarms(folder, files)}


@cases("audit_findings.toml")
@pytest.mark.parametrize("is_from_windows", [False, True])
def test_finding(case, is_from_windows, tmp_path):
    source = case["source"]
    if is_from_windows:
        source = "\ufeff" + source.replace("\n", "\r\n").replace("    ", "\t")
    found = alarms(tmp_path, {"m.py": source})
    assert [f"{each.where.line} {each.rule}: {each.message}" for each in found] == case["found"]


@cases("audit_look_alikes.toml")
def test_look_alike(case, tmp_path):
    assert alarms(tmp_path, {"m.py": case["source"]}) == []
    assert alarms(tmp_path, {"m.py": case["source"].replace(*case["without"])})


STORED = "class Dial:\n  def __init__(self, tint=0):\n    self._tint = tint\n"
UNREAD = "def scale(value, digits=2): return value + 1\n"


def test_a_finding_has_the_shortest_public_path_and_the_file_where_the_value_is_lost(tmp_path):
    files = {
        "m/__init__.py": "from m.dials import Knob",
        "m/dials.py": "from ._base import Dial\nclass Knob(Dial):\n"
        "  def __init__(self, tint=1): super().__init__(tint)",
        "m/_base.py": STORED,
    }
    [alarm] = alarms(tmp_path, files)
    assert (str(alarm.where), alarm.symbol) == ("m/dials.py:3", "m.Knob")
    assert "at m/_base.py:3," in alarm.message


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
        "m/plain.py": "def plain_loop(forks=False): return Loop(forks)",
        "m/fast.py": "def fast_loop(forks=False): return Fast()",
    }
    assert names(tmp_path, files) == set()
    assert names(tmp_path, {"m/plain.py": ""}) == {"m.fast.fast_loop.forks"}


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
    assert alarms(tmp_path, {"m.py": source}) == []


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
