"""Where the value of an option goes, as told from the source."""

import random
import re
import tomllib
from pathlib import Path

import pytest

from docwire.analysis import Program, Unknown, Usage

CASES = tomllib.loads((Path(__file__).parent / "cases/flow.toml").read_text(encoding="utf-8"))


def lines(spans):
    return {line for span in spans for line in range(span.first, span.last + 1)}


def marked(source, word):
    return {n for n, line in enumerate(source.splitlines(), 1) if re.search(f"# {word}$", line)}


def module(tmp_path, source):
    (tmp_path / "m.py").write_bytes(source if isinstance(source, bytes) else source.encode())
    return Program({"m": tmp_path / "m.py"})


def package(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return Program({"shop": tmp_path})


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_case(case, tmp_path):
    flow = module(tmp_path, case["source"]).follow("m", "f", "opt")
    assert flow.escapes <= flow.uses
    is_unused = flow.is_known and not flow.uses and not flow.is_always_used
    usage = Usage.USED if flow.uses - flow.escapes else Usage.UNUSED if is_unused else Usage.UNKNOWN
    assert flow.usage is usage
    assert (flow.unknown is not None) == (usage is Usage.UNKNOWN)
    assert flow.unknown == case.get("unknown", flow.unknown)
    assert {
        "use": lines(flow.uses - flow.escapes),
        "escape": lines(flow.escapes),
        "check": lines(flow.checks),
        "copies": flow.copies,
        "computed": flow.computed,
        "getters": {name for _, name in flow.getters},
        "computers": {name for _, name in flow.computers},
        "is_known": flow.is_known,
        "is_always_used": flow.is_always_used,
    } == {
        **{word: marked(case["source"], word) for word in ("use", "escape", "check")},
        **{key: set(case.get(key, ())) for key in ("copies", "computed", "getters", "computers")},
        "is_known": case.get("is_known", True),
        "is_always_used": case.get("is_always_used", False),
    }


def test_a_value_is_followed_across_imports_of_every_kind(tmp_path):
    program = package(
        tmp_path,
        {
            "__init__.py": "from ._api import *\nfrom . import parts",
            "_api.py": "import shop.parts.a as a\nclass Till:\n  def pay(self, tip=0): a.first(tip)",
            "parts/__init__.py": "from .b import second as renamed",
            "parts/a.py": "import shop\ndef first(x): shop.parts.renamed(x)",
            "parts/b.py": "from ..last import third\nalias = third\ndef second(y): alias(z=y)",
            "last.py": "def third(z):\n  print(z + 1)",
        },
    )
    for name in ("shop._api", "shop"):  # A library may rewrite `__module__` to the public name.
        flow = program.follow(name, "Till.pay", "tip")
        assert flow.uses == {(str(tmp_path / "last.py"), 2, 2)}
        assert flow.computers == {("shop.last", "third")}


def test_a_packages_own_tests_are_not_uses(tmp_path):
    stored = "class Till:\n  def __init__(self, tip=0): self.tip = tip"
    program = package(tmp_path, {"__init__.py": stored, "tests/test_till.py": "assert till.tip"})
    assert not program.follow("shop", "Till", "tip").uses


def test_a_file_that_does_not_parse_may_read_the_attributes_that_it_names(tmp_path):
    stored = "class Till:\n  def __init__(self, tip=0): self.tip = tip"
    program = package(tmp_path, {"__init__.py": stored, "old.py": "print till.tip"})
    assert program.follow("shop", "Till", "tip").unknown is Unknown.OTHER_FILE


@pytest.mark.parametrize(
    ("text", "usage"), [("Thanks for {till.tip}", Usage.UNKNOWN), ("Leave a tip", Usage.UNUSED)]
)
def test_a_text_file_reads_only_the_attributes_in_its_fields(text, usage, tmp_path):
    stored = "class Till:\n  def __init__(self, tip=0): self.tip = tip"
    program = package(tmp_path, {"__init__.py": stored, "receipt.txt": text})
    assert program.follow("shop", "Till", "tip").usage is usage


def test_an_abstract_method_is_not_accused(tmp_path):
    program = module(tmp_path, "class A:\n  def run(self, opt=1): raise NotImplementedError")
    assert not program.follow("m", "A.run", "opt").is_known


@pytest.mark.parametrize(
    "source",
    [
        b"\xef\xbb\xbf#\r\ndef f(opt=1):\r\n\treturn opt + 1\r\n",
        b"# coding: latin-1\ndef f(opt='\xe9\\d'):\n return opt + 1\n",
    ],
)
def test_files_are_decoded_as_python_decodes_them(source, tmp_path):
    assert lines(module(tmp_path, source).follow("m", "f", "opt").uses) == {3}


@pytest.mark.parametrize(
    "source",
    [
        "".join(f"def f{n or ''}(opt=1): return f{n + 1}(opt)\n" for n in range(2000)),
        "def f(opt=1): return " + " + ".join(["opt"] * 400),
        "def f(opt=1): return f([opt])",
        "def f(*rest, opt=1): return f(rest, opt)",
        "class f(g):\n def __init__(self, opt=1): self.a = [self.a, opt]\nclass g(f): pass",
        "class c0:\n def __init__(self, opt=1): print(opt)\n"
        + "".join(f"class c{n + 1}(c{n}): pass\n" for n in range(1500))
        + "f = c1500",
    ],
    ids=["calls", "sum", "nested lists", "nested arguments", "cyclic bases", "bases"],
)
def test_deep_and_cyclic_code_ends_without_an_accusation(source, tmp_path):
    flow = module(tmp_path, source).follow("m", "f", "opt")
    assert flow.uses or flow.is_always_used or not flow.is_known


HOPS = [
    "def {this}(v): return {next}(v)",
    "def {this}(v): w = v or 0; return {next}(v=w)",
    "def {this}(v): return {next}(**{{'v': v}})",
    "def {this}(v): d = dict(a=v, b=1); return {next}(d['a'])",
    "def {this}(v): d = {{}}; d['a'] = v; return {next}(d.get('a'))",
    "def {this}(v): return (lambda: {next}(v))()",
    "def {this}(v): return {next}([v][0])",
    "def {this}(v): a, b = 1, v; return {next}(b)",
    "class {this}C:\n def __init__(s, v): s.{this} = v\n def go(s): return {next}(s.{this})\n"
    "def {this}(v): return {this}C(v).go()",
    "class {this}C:\n def __init__(s, **k): s._{this} = k\n"
    " @property\n def k(s): return s._{this}\n"
    "def {this}(v): return {next}({this}C(a=v).k['a'])",
    "def {this}(v): return {next}(0)",
    "def {this}(v): d = dict(a=v, b=1); return {next}(d['b'])",
]


@pytest.mark.parametrize("seed", range(40))
def test_an_option_that_changes_the_result_has_a_use(seed, tmp_path):
    """Generated chains are run for the truth. Doubt is allowed, but a missed use is not."""
    hops = random.Random(seed).choices(HOPS, k=4)
    source = "\n".join(hop.format(this=f"h{n}", next=f"h{n + 1}") for n, hop in enumerate(hops))
    source += "\ndef h4(v): return v * 2"
    namespace = {}
    exec(source, namespace)
    flow = module(tmp_path, source).follow("m", "h0", "v")
    if namespace["h0"](3) != namespace["h0"](4):
        assert flow.uses
    else:
        assert flow.uses == flow.escapes
