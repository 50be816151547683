"""Any legal file is a page: whatever its name, however it is linked, with or without a BOM."""

import os
import sys

import pytest

from docwire.project.layout import Project

FAILING = "```python {.contract}\nprint(1)\n#> 2\n```\n"
NAMES = ["a[1].md", "a::b.md", "-a.md", "a b#%.md", "é.md", "@a.md", "a[1]/b.md"]
if sys.platform == "linux":
    NAMES.append(os.fsdecode(b"caf\xe9.md"))


def test_pages_with_odd_names_are_discovered_named_and_updated(sample):
    sample.configure('paths = ["."]')
    for name in NAMES:
        sample.write(name, FAILING)

    assert f"{len(NAMES)} failed" in sample.pytest().output
    named = sample.docwire("check", "-j", "1", *(f"./{name}" for name in NAMES))
    assert named.stdout.endswith(f"docwire: {len(NAMES)} failed\n"), named.output
    assert sample.docwire("update", "-j", "1").code == 0
    assert {sample.read(name) for name in NAMES} == {FAILING.replace("2", "1")}


@pytest.mark.parametrize("key", ["paths", "exclude"])
def test_brackets_in_a_setting_may_be_part_of_a_name(sample, key):
    sample.configure(f'{key} = ["docs/a[1].md", "docs/b[2]"]')
    for name in ("docs/a[1].md", "docs/b[2]/c.md", "docs/d.md"):
        sample.write(name, "")

    wanted = ["docs/a[1].md", "docs/b[2]/c.md"] if key == "paths" else ["docs/d.md"]
    assert Project.around(sample.root).page_paths() == wanted


@pytest.mark.parametrize(
    ("excluded", "wanted"),
    [("", "docs/latest/a.md"), ("docs/latest", "docs/v2/a.md"), ("docs/v2", "docs/latest/a.md")],
)
def test_a_linked_folder_is_read_once_by_a_name_that_is_not_excluded(sample, excluded, wanted):
    sample.configure(f'exclude = ["{excluded or "nothing"}"]')
    sample.write("docs/v2/a.md", "")
    (sample.root / "docs/latest").symlink_to("v2")
    (sample.root / "docs/v2/loop").symlink_to("..")

    assert Project.around(sample.root).page_paths() == [wanted]


def test_linked_pages_and_folders_are_run_and_updated_in_place(sample):
    sample.write("README.md", FAILING)
    sample.write("guides/a.md", FAILING)
    (sample.root / "docs").mkdir()
    (sample.root / "docs/index.md").symlink_to("../README.md")
    (sample.root / "docs/guides").symlink_to("../guides")

    assert "3 failed" in sample.pytest().output
    assert "docs/index.md:3:" in sample.docwire("check", "-j", "1", "docs/index.md").output
    assert sample.docwire("update", "-j", "1").stdout.endswith("3 passed\n")
    assert (sample.root / "docs/index.md").is_symlink()


def test_pytests_settings_apply_from_a_pyproject_with_a_byte_order_mark(sample):
    table = '\ufeff[tool.docwire]\n[tool.pytest.ini_options]\npythonpath = ["src"]\n'
    sample.write("pyproject.toml", table)
    sample.write("src/shop.py", "")
    sample.write("conftest.py", "import pytest\n@pytest.fixture\ndef db(): ...\n")
    sample.contract("page", "import shop", 'fixtures="db"')

    assert sample.docwire("check").stdout.endswith("docwire: 1 passed\n")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_root_that_is_not_utf8_is_refused_by_name(sample):
    folder = os.fsdecode(b"caf\xe9")
    sample.write(f"{folder}/pyproject.toml", "[tool.docwire]\n")
    sample.write(f"{folder}/README.md", FAILING)

    done = sample.docwire("check", cwd=folder)

    assert (done.code, "caf\\udce9, is not UTF-8" in done.output) == (2, True)
