"""The audit's walker and the catalog's list the same options, and agree with griffe on names."""

import json
import pathlib
import textwrap
import typing

import griffe
import pytest

from docwire.audit import audit
from docwire.audit.packages import select
from docwire.audit.run import Audit
from docwire.options import policy
from docwire.options.descriptions import type_text

DEAD = "def bake(n, heat=180):\n    return n\n"
FILES = {
    "shop/__init__.py": """
        from shop._core import Base, Jar, Till, price, weigh
        from shop._core import price as cost
        from shop._types import Receipt, Terms, order

        __all__ = ["Base", "Jar", "Receipt", "Terms", "Till", "cost", "order", "price", "weigh"]
    """,
    "shop/_core.py": """
        import functools

        def _counted(function):
            def inner(*args, **kwargs):
                return function(*args, **kwargs)
            return inner

        class _cached:
            def __init__(self, function):
                self.function = function

            def __get__(self, instance, owner):
                return self.function.__get__(instance, owner)

        def price(net, tax=0, _depth=0): ...

        @_counted
        def weigh(n, bag=1): ...

        class Base: ...

        class Till:
            def __call__(self, loud=False): ...

            @staticmethod
            def open(hour=9): ...

            @_cached
            def total(self, rounded=True): ...

            @_counted
            def close(self, lock=True): ...

            @functools.singledispatchmethod
            def label(self, item, upper=False): ...

            class Drawer:
                def pull(self, far=False): ...

        class _Shelved(type):
            def __new__(mcs, name, bases, namespace, shelf="low"):
                return super().__new__(mcs, name, bases, namespace)

            def __init__(cls, name, bases, namespace, shelf="low"): ...

        class Jar(metaclass=_Shelved): ...
    """,
    "shop/_types.py": """
        from typing import TypedDict

        class Receipt(TypedDict, total=False):
            total: int

        class Terms(TypedDict, total=False):
            days: int

        def order(terms: Terms) -> "Receipt": ...
    """,
    "shop/lazy/__init__.py": """
        import importlib

        _LAZY = {"later": "shop.lazy._impl"}

        def __getattr__(name):
            if name not in _LAZY:
                raise AttributeError(name)
            return getattr(importlib.import_module(_LAZY[name]), name)
    """,
    "shop/lazy/_impl.py": "def later(delay=1): ...\ndef hidden(secret=1): ...",
    "shop/core/__init__.py": "",
    "shop/core/retry.py": """
        from shop import Base

        class Retry(Base):
            def __init__(self, times=1): ...
    """,
    "shop/roles.py": "from shop.core.retry import Retry\n__all__ = ['Retry']",
    "shop/api.py": "from shop._more import tidy",
    "shop/_more.py": "def tidy(deep=False): ...\ndef helper(fast=False): ...",
    "shop/uses/__init__.py": "from shop._more import helper\ndef run(twice=False):\n    helper()",
    "shop/ovens/stone.py": DEAD,
    "shop/ab_test.py": "def split(share=0.5): ...",
    "shop/core_test.py": "def basket(size=3): ...\ndef test_it(): ...",
    "shop/test_more.py": "import pytest\ndef crate(size=3): ...",
    "shop/examples/demo.py": "def show(wide=False): ...",
    "shop/hooks.py": """
        import argparse

        def pytest_configure(config=None): ...

        class Toggle(argparse.Action):
            def __call__(self, parser, namespace, values, option_string=None): ...
    """,
}
EXPORTED = {
    "shop.Jar.shelf",
    "shop.Terms.days",
    "shop.Till.Drawer.pull.far",
    "shop.Till.__call__.loud",
    "shop.Till.close.lock",
    "shop.Till.label.upper",
    "shop.Till.open.hour",
    "shop.Till.total.rounded",
    "shop.price.tax",
    "shop.roles.Retry.times",
    "shop.weigh.bag",
}
UNLISTED = {
    "shop.ab_test.split.share",
    "shop.api.tidy.deep",
    "shop.lazy.later.delay",
    "shop.ovens.stone.bake.heat",
    "shop.uses.run.twice",
}
LIST_OPTIONS = """
    import json, sys
    from docwire.options.inventory import take_inventory
    from docwire.options.symbols import Library
    from docwire.project.settings import CatalogSettings, Settings

    found = []
    for keys in json.loads(sys.argv[1]):
        catalog = CatalogSettings(**keys)
        inventory = take_inventory(Library(Settings(), catalog), Settings(), catalog, ())
        assert not inventory.gaps, inventory.gaps
        found.append([f"{x.path}.{each.name}" for x in inventory.symbols for each in x.members])
    print(json.dumps(found))
"""


def imported(sample, *catalogs, **options):
    """Return the options of each catalog, from a process of its own."""
    sample.write("list_options.py", LIST_OPTIONS.rstrip(" "))
    done = sample.run("list_options", json.dumps(catalogs), **options)
    assert done.code == 0, done.output
    return [set(each) for each in done.json()]


def read(root, *words, exports_only=()):
    selection = select(words, root, root)._replace(exports_only=exports_only)
    library = Audit(selection, root).library
    return {f"{each.path}.{each.name}" for each in (*library.options, *library.declared)}


@pytest.fixture(scope="module")
def shop(shared_sample):
    for name, text in FILES.items():
        shared_sample.write(name, text.rstrip(" "))
    return shared_sample


def test_both_walkers_list_the_same_options(shop):
    catalogs = [{"packages": ["shop"], "exports_only": each} for each in (False, True)]
    assert imported(shop, *catalogs) == [EXPORTED | UNLISTED, EXPORTED]
    assert read(shop.root, "shop") == EXPORTED | UNLISTED
    assert read(shop.root, "shop", exports_only=("shop",)) == EXPORTED


def test_a_symbol_has_one_name_however_it_is_chosen(shop):
    assert imported(
        shop,
        {"subclasses_of": ["shop.Base"]},
        {"symbols": ["shop._core.Till.open", "shop._core.weigh"]},
    ) == [{"shop.roles.Retry.times"}, {"shop.Till.open.hour", "shop.weigh.n", "shop.weigh.bag"}]


def test_the_walkers_agree_on_real_packages_and_griffe_finds_every_path(shop):
    packages = ["markdown_it", "pluggy", "pathspec"]
    catalogs = imported(shop, *({"packages": [name]} for name in packages))
    for name, options in zip(packages, catalogs, strict=True):
        package, audited = griffe.load(name, allow_inspection=False), read(shop.root, name)
        assert audited <= options
        # The catalog repeats a constructor's options under each subclass that inherits it.
        for path, option in (each.rsplit(".", 1) for each in options - audited):
            symbol = package[path.partition(".")[2]]
            assert "__init__" in symbol.inherited_members, (path, option)
        listed = (each.rsplit(".", 1) for each in options)
        seen = {(package[x.partition(".")[2]].canonical_path, option) for x, option in listed}
        assert set(options_by_griffe(package)) <= seen


def options_by_griffe(holder):
    """Yield the optional parameters of what griffe takes to be public, where they are defined."""
    for member in holder.members.values():
        is_ours = member.is_public and not member.name.startswith("_")
        if not is_ours or (
            member.is_alias and not member.target_path.startswith(holder.package.name)
        ):
            continue
        if member.is_function:
            optional = (
                x for x in member.parameters if x.default and "variadic" not in x.kind.value
            )
            yield from ((member.canonical_path, x.name) for x in optional if x.name[0] != "_")
        elif member.is_class or (member.is_module and not member.is_alias):
            yield from options_by_griffe(member)


EXTENDS = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n"


@pytest.mark.parametrize("init", [None, EXTENDS], ids=["native", "pkgutil"])
def test_a_namespace_is_read_in_all_its_folders(sample, monkeypatch, init):
    sample.write("one/corp/mill.py", DEAD)
    sample.write("two/corp/oven/__init__.py", "from corp.oven._core import bake")
    sample.write("two/corp/oven/_core.py", DEAD)
    for folder in ("two", "one"):
        monkeypatch.syspath_prepend(sample.root / folder)
        if init:
            sample.write(f"{folder}/corp/__init__.py", init)
    both = {"corp.mill.bake.heat", "corp.oven.bake.heat"}
    assert read(sample.root, "corp") == both
    assert read(sample.root, "corp.oven") == {"corp.oven.bake.heat"}
    assert imported(sample, {"packages": ["corp"]}, env={"PYTHONPATH": "one:two"}) == [both]


@pytest.mark.parametrize("folder", ["src/", "", "lib/"])
@pytest.mark.parametrize("word", ["corp/oven", "corp", ""])
def test_a_package_in_a_namespace_is_found_by_its_path(sample, folder, word):
    sample.write(f"{folder}corp/oven/__init__.py", "from corp.oven._core import bake")
    sample.write(f"{folder}corp/oven/_core.py", DEAD)
    assert read(sample.root, f"./{folder}{word}") == {"corp.oven.bake.heat"}


def test_a_stub_says_where_a_lazy_export_lives(sample):
    sample.write("gauge/__init__.py", "__all__ = ['cook']\ndef __getattr__(name): ...")
    sample.write("gauge/__init__.pyi", "from ._oven import bake as cook")
    sample.write("gauge/_grill.py", DEAD.replace("heat", "flame"))
    sample.write("gauge/_oven.py", DEAD)
    assert read(sample.root, "gauge") == {"gauge.cook.heat"}


def test_what_is_passed_over_is_named(sample):
    source = """
        import argparse, os, optparse
        __all__ = ["gone"]

        def main(names):
            for name in names:
                argparse.ArgumentParser().add_argument(f"--{name}")
                os.getenv(f"GAUGE_{name}")
    """
    sample.write("gauge/__init__.py", textwrap.dedent(source))
    sample.write("gauge/old.py", "print 'old'")
    report = audit(["gauge"], sample.root)
    assert [(x.rule, str(x.where)) for x in report.alarms] == [("unreadable", "gauge/old.py:1")]
    assert report.passed_over == (
        "Not listed: the settings that use `optparse`, which docwire does not know (gauge/__init__.py:1).",
        "Not listed: a flag whose name is computed (gauge/__init__.py:6).",
        "Not listed: a variable whose name is computed (gauge/__init__.py:7).",
        "Not listed: exports whose definition was not found (`gauge.gone`).",
    )
    silenced = audit(["gauge"], sample.root, ["gauge.old"])
    assert (silenced.alarms, silenced.needed) == ([], {"gauge.old"})


@pytest.mark.parametrize(
    ("name", "covers"),
    [
        ("shop", True),
        ("shop.Letter.case", True),
        ("shop.Letter.case=title", True),
        ("shop.Let", False),
        ("shop.Letter.case=tit", False),
    ],
)
def test_a_name_covers_what_lies_inside_it(name, covers):
    assert policy.covers(name, "shop.Letter.case=title") is covers


@pytest.mark.parametrize(
    ("annotation", "text"),
    [
        ("typing.Union[int, str]", "int | str"),
        ("typing.Union[None, int, pathlib.Path]", "int | Path | None"),
        ("None | int", "int | None"),
        ("dict[str, typing.Optional[typing.List[int]]]", "dict[str, List[int] | None]"),
        ("typing.Optional['Later']", "Later | None"),
        ("typing.Literal['Union[a, b]', None]", "Literal['Union[a, b]', None]"),
    ],
)
def test_a_type_reads_the_same_on_every_python(annotation, text):
    assert type_text(eval(annotation, {"typing": typing, "pathlib": pathlib})) == text


def test_tests_prove_options_behind_descriptors_and_metaclasses_or_say_why_not(sample):
    source = """
        import functools

        class Shelved(type):
            def __new__(mcs, name, bases, namespace, shelf="low"):
                return super().__new__(mcs, name, bases, {**namespace, "place": f"{shelf}!"})

            def __init__(cls, name, bases, namespace, **keywords): ...

        class Jar(metaclass=Shelved):
            @functools.singledispatchmethod
            def label(self, item, loud=False):
                return repr(item)

            @label.register
            def _(self, item: str, loud=False):
                return item.upper() if loud else item
    """
    tests = """
        from shop import Jar
        from src.oven import bake

        def test_it():
            class Jam(Jar, shelf="top"): ...
            assert (Jam.place, Jam().label("a", loud=True), bake(1, heat=2)) == ("top!", "A", 3)
    """
    sample.write("src/shop.py", textwrap.dedent(source))
    sample.write("src/oven.py", "def bake(n, heat=180):\n    return n + heat\n")
    sample.write("tests/test_shop.py", textwrap.dedent(tests))
    sample.write("pytest.ini", "[pytest]\npythonpath = . src")
    claims = sample.claims("--package", "shop", "--package", "oven", "--tests", "tests")
    assert (
        claims["shop.Jar.shelf"]["verdict"] == claims["shop.Jar.label.loud"]["verdict"] == "proven"
    )
    assert "imported_twice" in claims["oven.bake.heat"].values()


def test_contracts_run_with_the_plugins_that_addopts_names(sample):
    sample.write("pytest.ini", "[pytest]\naddopts = -k nothing -p helper -pno:tmpdir -p no:xdist")
    sample.write("helper.py", "import pytest\n@pytest.fixture\ndef answer(): return 42")
    code = """
        import gc
        assert answer == 42 and not pytestconfig.pluginmanager.has_plugin("tmpdir")
        assert gc.get_referrers(gc.get_referrers)
    """
    sample.contract("page", code, 'fixtures="answer pytestconfig"')
    done = sample.docwire("check")
    assert done.code == 0, done.output
