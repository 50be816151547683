"""What `docwire init` finds in a project."""

import tomllib

import pytest

from docwire.commands.init import init

LIBRARY = "def shout(text, loud=False):\n    return text.upper() if loud else text\n"
TEST = "import shop\n\ndef test_shout():\n    assert shop.shout('a') == 'a'\n"
PROJECTS = {
    "a package in src, and Sphinx": (
        {
            "src/shop/__init__.py": "",
            "tests/unit/test_a.py": "",
            "docs/conf.py": "",
            "setup.py": "",
        },
        {"data": "docwire.json", "packages": ["shop"], "tests": ["tests"]},
    ),
    "a module beside scripts, and testpaths": (
        {
            "pyproject.toml": '[project]\nname = "Shop"\n[tool.pytest.ini_options]\ntestpaths = ["checks"]\n',
            "shop.py": "",
            "release.py": "",
            "checks/shop_test.py": "",
            "tests/test_old.py": "",
        },
        {"data": "docwire.json", "packages": ["shop"], "tests": ["checks"]},
    ),
    "tests in the package, and no pyproject.toml": (
        {"shop/__init__.py": "", "shop/tests/test_a.py": "", "tool.py": "", "conftest.py": ""},
        {"data": "docwire.json", "packages": ["shop"], "tests": ["shop/tests"]},
    ),
    "testpaths in setup.cfg": (
        {
            "shop.py": "",
            "qa/test_a.py": "",
            "setup.cfg": "[tool:pytest]\ntestpaths =\n  qa\n  gone",
        },
        {"data": "docwire.json", "packages": ["shop"], "tests": ["qa"]},
    ),
    "a loose test": (
        {"shop.py": "", "test_shop.py": ""},
        {"data": "docwire.json", "packages": ["shop"], "tests": ["test_shop.py"]},
    ),
    "Sphinx, and no tests": (
        {"shop.py": "", "docs/index.rst": ""},
        {"data": "docwire.json", "packages": ["shop"]},
    ),
    "MkDocs": (
        {"shop.py": "", "test/test_a.py": "", "mkdocs.yml": "site_name: a\ndocs_dir: manual"},
        {"page": "manual/status.md", "packages": ["shop"], "tests": ["test"]},
    ),
}


@pytest.mark.parametrize(("files", "catalog"), PROJECTS.values(), ids=PROJECTS)
def test_init_finds_the_library_and_its_tests(tmp_path, files, catalog):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    init(tmp_path)

    settings = tomllib.loads((tmp_path / "pyproject.toml").read_text())
    assert settings["tool"]["docwire"] == {"catalog": catalog}
    assert bool(list(tmp_path.rglob("*.md"))) == ("mkdocs.yml" in files)


def test_what_init_writes_works(sample):
    (sample.root / "pyproject.toml").unlink()
    sample.write("shop.py", LIBRARY)
    sample.write("tests/test_shop.py", TEST)

    assert [sample.docwire(each).code for each in ("init", "update", "check")] == [0, 0, 0]
    assert '"injected": "True"' in sample.read("docwire.json")
