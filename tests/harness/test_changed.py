"""`check --changed` repeats little, and is never stale."""

import os
import shutil

import pytest


@pytest.fixture(scope="module")
def checked(shared_sample, tmp_path_factory):
    sample, elsewhere = shared_sample, tmp_path_factory.mktemp("site-packages")
    sample.configure('[tool.docwire.catalog]\nsymbols = ["lib"]\nrequire = "wired"')
    sample.write("lib.py", "def f(x=0):\n    return x\n")
    sample.write("part.py", "assert 1 == 1\n")
    sample.write("conftest.py", "import pytest\n@pytest.fixture\ndef one(): return 1\n")
    sample.write(elsewhere / "other.py", "value = 1\n")
    sample.write(elsewhere / "other-1.dist-info/METADATA", "Name: other\nVersion: 1\n")
    sample.contract("a", "from lib import f\nassert f(x=1) == 1")
    sample.contract(
        "b", '--8<-- "part.py"\nimport other\nassert other.value == one', "fixtures=one"
    )
    sample.contract("c", "from importlib.metadata import version\nassert version('other') == '1'")

    def check():
        return sample.docwire("check", "--changed", env={"PYTHONPATH": str(elsewhere)})

    return sample, elsewhere, check


def test_only_a_page_whose_contracts_changed_is_run(checked):
    sample, _, check = checked
    assert check().code == 0
    sample.write("docs/b.md", "Prose.\n\n" + sample.read("docs/b.md"))
    assert "Ran no page" in check().output

    sample.replace("docs/a.md", "f(x=1) == 1", "f(x=2) == 2")
    done = check()

    assert done.code == 0
    assert done.stdout.endswith("Ran 1 changed page.\nCatalog: 1 wired.\ndocwire: 3 passed\n")


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("docs/a.md", "assert f", "f"),
        ("part.py", "1 == 1", "1 == 2"),
        ("lib.py", "return x", "return 9"),
        ("conftest.py", "return 1", "return 2"),
        ("pyproject.toml", '["lib"]', '["lib", "json.dumps"]'),
        ("other.py", "1", "2"),
    ],
)
@pytest.mark.slow
def test_any_edit_is_noticed_even_with_its_old_date(checked, file, old, new):
    sample, elsewhere, check = checked
    path = (elsewhere if file == "other.py" else sample.root) / file
    assert check().code == 0
    before, text = path.stat(), path.read_bytes()
    sample.replace(path, old, new)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    try:
        assert check().code == 1
    finally:
        path.write_bytes(text)


def test_an_upgrade_is_noticed_and_a_failure_is_not_forgotten(checked):
    sample, elsewhere, check = checked
    assert check().code == 0
    shutil.rmtree(elsewhere / "other-1.dist-info")
    sample.write(elsewhere / "other-2.dist-info/METADATA", "Name: other\nVersion: 2\n")
    try:
        assert [check().code, check().code] == [1, 1]
    finally:
        shutil.rmtree(elsewhere / "other-2.dist-info")
        sample.write(elsewhere / "other-1.dist-info/METADATA", "Name: other\nVersion: 1\n")


def test_a_page_whose_contract_imports_multiprocessing_is_still_only_a_page(sample):
    sample.contract("one", "import multiprocessing")
    sample.contract("two", "pass")
    assert sample.docwire("check").code == 0

    sample.write("docs/one.md", sample.read("docs/one.md") + "More prose.\n")

    assert "Ran no page" in sample.docwire("check", "--changed").output


def test_the_bytecode_that_a_run_writes_is_no_change(sample):
    sample.write("shop/__init__.py", "")
    sample.contract("page", "import shop")
    assert sample.docwire("check", env={"PYTHONDONTWRITEBYTECODE": ""}).code == 0

    assert (
        "Ran no page"
        in sample.docwire("check", "--changed", env={"PYTHONDONTWRITEBYTECODE": ""}).output
    )


def test_an_install_in_another_environment_is_no_change(sample, tmp_path_factory):
    cache, ours, theirs = (tmp_path_factory.mktemp("uv") / "site-packages" for _ in range(3))
    sample.write(cache / "other.py", "value = 1\n")
    shutil.copytree(cache, ours, copy_function=os.link)
    sample.contract("page", "import other\nassert other.value == 1")
    env = {"PYTHONPATH": str(ours)}
    assert sample.docwire("check", env=env).code == 0

    shutil.copytree(cache, theirs, copy_function=os.link)
    assert "Ran no page" in sample.docwire("check", "--changed", env=env).output

    sample.replace(theirs / "other.py", "1", "2")
    assert sample.docwire("check", "--changed", env=env).code == 1
