"""`init`, `list`, `lint` and the exit codes."""

import re

import pytest


@pytest.mark.parametrize("existing", [None, b'[project]\r\nname = "a"'])
def test_init_then_check(sample, existing):
    (sample.root / "pyproject.toml").unlink()
    if existing:
        sample.write("pyproject.toml", existing)
        sample.write("mkdocs.yml", "site_name: a\ndocs_dir: manual\n")

    assert sample.docwire("init").code == 0

    assert (sample.root / "pyproject.toml").read_bytes().startswith(existing or b"[tool.docwire]")
    assert sample.docwire("check").stdout.endswith("docwire: 1 passed\n")
    assert sample.docwire("init").stdout.startswith("Already set up")


def test_list(sample):
    sample.write("a.py", "assert 1\n")
    sample.write(
        "docs/page.md",
        """
        !!! note
            ```Python {.contract}
            --8<-- "a.py"
            ```
        ```toml
        never = "closed"
        """,
    )
    contract = {
        "path": "docs/page.md",
        "line": 2,
        "language": "python",
        "code": '--8<-- "a.py"\n',
        "contract": True,
        "id": "docs/page.md::contract",
    }

    assert sample.docwire("list", "--json").json() == [contract]
    assert [each["line"] for each in sample.docwire("list", "--all", "--json", "docs").json()] == [
        2,
        5,
    ]
    assert sample.docwire("list").stdout == (
        'docs/page.md:2: python: --8<-- "a.py"  (docs/page.md::contract)\n'
    )


def test_json_is_alone_on_standard_output(sample):
    sample.configure('[tool.docwire.catalog]\nsymbols = ["noisy"]')
    sample.write("conftest.py", "import os\nos.write(1, b'conftest')\nprint('conftest')")
    sample.write("noisy.py", "print('import')\ndef f(): ...")
    sample.contract("page", "import noisy\nprint('contract')\nassert 0")

    assert sample.docwire("status", "--json").json()["schema"] == 1


def test_lint_reports_at_the_pages_lines_under_the_projects_rules(sample):
    sample.configure('lint = true\n[tool.ruff.lint]\nselect = ["F", "E7"]')
    sample.write(
        "docs/page.md",
        """
        ```python {.contract group=g fixtures=tmp_path}
        import asyncio
        import os
        ```

        > ```python {.contract group=g}
        > await asyncio.sleep(0)
        > assert tmp_path != None
        > ```
        """,
    )

    done = sample.docwire("check")

    assert re.findall(r"docs/page.md:(\d+): (\w+)", done.output) == [("3", "F401"), ("8", "E711")]
    assert done.stdout.endswith("docwire: 2 passed, 2 findings\n")


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["check"], 1, "docs/page.md:1: no contract found in 1 page"),
        (["check", "docs/gone.md"], 2, "docs/gone.md: no such file"),
        (["check", "-j", "0"], 2, "above zero"),
        (["status"], 2, "no catalog"),
        (["list", "--", "-k"], 2, "does not run pytest"),
        ([], 2, "required"),
    ],
)
def test_exit_codes(sample, arguments, code, words):
    sample.write("docs/page.md", "Only prose.\n")

    done = sample.docwire(*arguments)

    assert (done.code, words in done.output, "Traceback" in done.output) == (code, True, False)


@pytest.mark.parametrize(
    ("conftest", "arguments", "code"),
    [
        ("", ["--", "--no-such-flag"], 2),
        ("import nothing_here", [], 2),
        ("import os\nif 'PYTEST_XDIST_WORKER' in os.environ: os._exit(0)", [], 1),
    ],
)
def test_a_pytest_that_cannot_start_is_never_a_pass(sample, conftest, arguments, code):
    sample.write("conftest.py", conftest)
    sample.contract("page", "assert 1")

    assert sample.docwire("check", *arguments).code == code
