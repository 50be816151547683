"""Verdicts on a library that knows nothing of docwire. One measurement serves the whole table."""

import tomllib
from pathlib import Path

import pytest

PRELUDE = """
import asyncio, copy, dataclasses, functools, json, operator, os, socket, time, typing
from dataclasses import asdict, dataclass, field
from enum import Enum
from pathlib import Path
from typing import Annotated, NamedTuple
import attrs, pydantic, pytest
"""
OPTION = """
@dataclass(frozen=True)
class S:
    x: int = 1
    def run(self): return self.x * 2
"""

CASES = tomllib.loads((Path(__file__).parent / "cases/measurement.toml").read_text("utf-8"))
OTHERS = ("grouped", "included", "mirrored", "in_a_helper")


@pytest.fixture(scope="module")
def claims(shared_sample):
    sample = shared_sample
    modules = [f"shop.{name}" for name in (*CASES, *OTHERS)]
    sample.configure(f'[tool.docwire.catalog]\nsymbols = {modules}\nrefusals = ["shop.Refused"]')
    sample.write("shop/__init__.py", "class Refused(Exception): ...")
    sample.write("conftest.py", "import pytest\n@pytest.fixture\ndef three(): return 3")
    for name, case in CASES.items():
        sample.write(f"shop/{name}.py", PRELUDE + case.get("library", OPTION))
        code = case["contract"]
        lines, prompt = code.splitlines(), ">>> " * code.startswith(">>>")
        lines.insert("__future__" in code, f"{prompt}from shop.{name} import *")
        sample.contract(name, "\n".join(lines), case.get("options", ""))
    for name in OTHERS:
        sample.write(f"shop/{name}.py", PRELUDE + OPTION)
    sample.write(
        "docs/others.md",
        """
        ```python {.contract group=g}
        from shop.grouped import S
        s = S(x=3)
        ```
        ```python {.contract group=g}
        assert s.run() == 6
        ```
        ```python {.contract}
        from shop.included import S
        --8<-- "use.py"
        ```
        <!-- contract: whole.py -->
        ```python
        from shop.mirrored import S
        assert S(x=3).run() == 6
        ```
        ```python {.contract}
        from helper import six
        assert six() == 6
        ```
        """,
    )
    sample.write("use.py", "assert S(x=3).run() == 6\n")
    sample.write("whole.py", "from shop.mirrored import S\nassert S(x=3).run() == 6\n")
    sample.write("helper.py", "from shop.in_a_helper import S\ndef six(): return S(x=3).run()\n")
    return sample.claims("-j", "2", env={"SHOP_API_KEY": "real"})


@pytest.mark.parametrize("name", CASES)
def test_verdicts(claims, name):
    def measured(path):
        claim = claims.get(f"shop.{name}.{path}", {"status": "absent"})
        if claim.get("verdict") == "proven":
            return "proven"
        return claim.get("reason_code") or claim.get("detail") or claim["status"]

    expected = CASES[name]["verdicts"]

    assert {path: measured(path) for path in expected} == expected


def test_groups_includes_mirrors_and_helpers_all_count(claims):
    assert {claims[f"shop.{name}.S"]["status"] for name in OTHERS} == {"wired"}
    assert ["indirect" in claims[f"shop.{name}.S.x"] for name in OTHERS] == [False] * 3 + [True]


@pytest.mark.parametrize(
    ("path", "statement", "error"),
    [
        ("slotted.S.x", "assert s.run() == 6 and s.y == 4", "AssertionError"),
        ("printed.S.x", "print(S(x=3).run())", "output"),
        ("output_in_a_string.S.x", "print(S(x=3).run())", "output"),
        ("pycon.S.x", "S(x=3).run()", "output"),
        ("hangs.f.stop", "f(stop=True)", "hang"),
        ("crashes.f.safe", "f(safe=True, gentle=True, x=1)", "crash"),
        ("raising.S.x", "1 / (S(x=3).run() - 6)", "Failed"),
        ("async_function.f.x", "assert await f(x=2, code='c') == 2", "AssertionError"),
        ("grouped.S.x", "assert s.run() == 6", "AssertionError"),
        ("raising_callback.attempt.times", "attempt(flaky, times=2)", "ConnectionError"),
        ("asserting_callback.notify.loud", 'assert text == "HI"', "AssertionError"),
    ],
)
def test_a_proof_names_the_statement_that_fails_and_its_error(claims, path, statement, error):
    claim = claims[f"shop.{path}"]

    assert (claim["statement"], claim["error"]) == (statement, error)
