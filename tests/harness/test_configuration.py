import pytest

from docwire.findings import UsageError
from docwire.project.layout import Project


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("timeuot = 3", r"pyproject.toml:2: unknown key `timeuot`.*did you mean `timeout`"),
        ('cwd = "temp"\ntimeout = "3"', r"pyproject.toml:3: `timeout` must be a positive number"),
        ("timeout = true", "positive number"),
        ('paths = "docs"', "must be a list"),
        ('select = "every"', '"tagged" or "all"'),
        ('runners = { java = "java" }', "with {file} in it"),
        ("lint = ", r"pyproject.toml:2: cannot be read"),
        ('[tool.docwire.catalog]\npage = "a.md"', "set `packages`, `symbols`"),
        ('[tool.docwire.catalog]\nsymbol = ["a"]', r"pyproject.toml:3: .*did you mean `symbols`"),
        ('[tool.docwire.catalog]\nsymbols = ["a"]\npage = "../a.md"', "outside the project"),
        ('paths = ["dcos"]', r"pyproject.toml:2: `paths` names `dcos`"),
    ],
)
def test_a_wrong_setting_names_its_line(sample, table, message):
    sample.configure(table)

    with pytest.raises(UsageError, match=message):
        Project.around(sample.root).page_paths()


def test_settings_saved_on_windows(sample):
    sample.write("pyproject.toml", "\ufeff[tool.docwire]\r\ntimeout = 5\r\n".encode())

    assert Project.around(sample.root).settings.timeout == 5


def test_default_paths_are_the_sites_docs_and_the_readme(sample):
    sample.write("mkdocs.yml", "docs_dir: manual\n")
    for name in (
        "Readme.md",
        "NEWS.md",
        "manual/A.MD",
        "manual/hook.py",
        "manual/.draft/b.md",
        "docs/c.md",
    ):
        sample.write(name, "")

    assert Project.around(sample.root / "manual").page_paths() == ["Readme.md", "manual/A.MD"]


def test_paths_take_globs_and_python_files_and_exclude_trims_them(sample):
    sample.configure('paths = ["src", "*.md"]\nexclude = ["src/old/", "**/_*.py"]')
    for name in (
        "A.md",
        "src/a.py",
        "src/_b.py",
        "src/old/c.py",
        "src/env/pyvenv.cfg",
        "src/env/d.py",
    ):
        sample.write(name, "")

    assert Project.around(sample.root).page_paths() == ["A.md", "src/a.py"]


def test_mkdocs_yml_is_read_without_importing_what_it_names(sample, monkeypatch):
    monkeypatch.setenv("DOCS", "manual")
    sample.write(
        "base/shared.yml",
        """
        markdown_extensions:
          pymdownx.superfences:
            custom_fences: [{format: !!python/name:no.such.module.function ''}]
          toc:
            slugify: !!python/object/apply:os.abort {}
        """,
    )
    sample.write(
        "mkdocs.yml",
        """
        INHERIT: base/shared.yml
        docs_dir: !ENV [DOCS, docs]
        markdown_extensions:
          pymdownx.snippets:
            base_path: !relative $docs_dir/code
        """,
    )
    sample.write("manual/code/a.py", "assert 1\n")

    page = sample.page('```python {.contract}\n--8<-- "a.py"\n```\n', "manual/page.md")

    assert page.findings == ()
    assert page.contracts[0].code[0].path == "manual/code/a.py"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: [\n", "mkdocs.yml:3: not valid YAML"),
        ("- a\n", "must be a mapping"),
        ("INHERIT: mkdocs.yml\n", "leads back"),
        ("INHERIT: gone.yml\n", "gone.yml:1: cannot be read"),
        ("markdown_extensions: 3\n", "list or a mapping"),
    ],
)
def test_a_broken_mkdocs_yml(sample, text, message):
    sample.write("mkdocs.yml", text)

    with pytest.raises(UsageError, match=message):
        Project.around(sample.root)


def test_a_choice_in_another_letter_case_and_spaces_after_shown_output(sample):
    sample.configure('select = "All"')
    sample.write("docs/page.md", b"```pycon\n>>> print(1, '')\n1\n>>> 2 \n2 \t\n```\n")

    assert "1 passed" in sample.docwire("check").output


@pytest.mark.parametrize(
    "name", ["tool.doc-wire", "tool.DocWire", "tools.docwire", "docwire", "tool.docwire-catalog"]
)
def test_a_table_whose_name_is_nearly_ours_is_an_error(sample, name):
    sample.write("pyproject.toml", f"[tool.docformatter]\n[{name}]\ntimeout = 5\n")

    with pytest.raises(UsageError, match=rf"pyproject.toml:2: \[{name}\] is not read"):
        Project.around(sample.root)


def test_a_site_in_a_subfolder_is_read_when_it_is_named(sample):
    sample.configure('site = "website/mkdocs.yml"')
    sample.write("website/mkdocs.yml", "markdown_extensions: [extra, pymdownx.snippets]\n")
    sample.write("website/a.py", "assert 1\n")

    page = sample.page('```{.python .contract}\n--8<-- "a.py"\n```\n', "website/docs/page.md")

    project = Project.around(sample.root)
    assert (project.page_paths(), project.omissions()) == (["website/docs/page.md"], [])
    assert page.contracts[0].code[0].path == "website/a.py"


def test_a_site_in_zensical_toml(sample):
    sample.write(
        "zensical.toml",
        """
        [project]
        docs_dir = "guide"
        [project.markdown_extensions.pymdownx.superfences]
        [project.markdown_extensions.toc]
        separator = "_"
        """,
    )

    page = sample.page("# Two words\n```python {.contract}\nassert 1\n```\n", "guide/page.md")

    assert Project.around(sample.root).page_paths() == ["guide/page.md"]
    assert (page.findings, page.contracts[0].link) == ((), "guide/page.md#two_words")
