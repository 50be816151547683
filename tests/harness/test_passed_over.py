"""Other tools' ways of writing an example are run, reported or counted. None is dropped."""

import pytest

from docwire.pages.passed_over import passed_over_line

FENCE = "```python {.contract}\nassert 1\n```\n"


def site(sample, *extensions):
    listed = ", ".join(["pymdownx.superfences", *extensions])
    sample.write("mkdocs.yml", f"site_name: x\nmarkdown_extensions: [{listed}]\n")


def code(page):
    assert page.findings == ()
    return [(line.path, line.text) for each in page.contracts for line in each.code if line.text]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("```{code-block} python\nassert 1\n```", "assert 1"),
        ("```{code-block} python\n:linenos:\n:caption: A\n\nassert 1\n```", "assert 1"),
        ("```{code-cell} ipython3\n---\ntags: [a]\n---\nassert 1\n```", "assert 1"),
        (":::{code-block} python\nassert 1\n:::", "assert 1"),
        ("```{testcode}\nassert 1\n```", "assert 1"),
        ("```{doctest}\n>>> pass\n```", ">>> pass"),
        ("````{note}\n```python\nassert 1\n```\n````", "assert 1"),
    ],
)
def test_myst_code_is_selected_like_any_python_fence(sample, text, wanted):
    sample.configure('select = "all"')

    assert code(sample.page(text)) == [("docs/page.md", wanted)]


@pytest.mark.parametrize("line", ["{* src/a.py *}", "{* ./src/a.py ln[1:2] hl[1] *}"])
def test_a_starred_include_runs_its_whole_file(sample, line):
    sample.configure('select = "all"')
    sample.write("src/a.py", "assert 1\n")

    assert code(sample.page(line)) == [("src/a.py", "assert 1")]
    assert "does not exist" in sample.page("{* gone.py *}").findings[0].cause


def test_an_appended_contract_is_on_every_page_of_the_site(sample):
    site(sample, "pymdownx.snippets: {auto_append: [footer.md]}")
    sample.write("footer.md", FENCE)

    assert code(sample.page("Text.")) == [("footer.md", "assert 1")]
    assert code(sample.page("Text.", "README.md")) == []


@pytest.mark.parametrize("marker", ["a. ", "iv.", "B) ", "#. "])
def test_a_fence_in_a_lettered_list(sample, marker):
    site(sample, "pymdownx.fancylists")
    text = f"{marker} Try it:\n\n" + "".join(f"    {line}\n" for line in FENCE.splitlines())

    assert code(sample.page(text.encode())) == [("docs/page.md", "assert 1")]


@pytest.mark.parametrize("tag", ["{.contract}", "{ .contract #a }", ".contract", "{: .contract }"])
def test_the_fences_spelling_of_the_tag_works_in_a_comment(sample, tag):
    page = sample.page(f"<!-- {tag} -->\n```python\nassert 1\n```")

    assert code(page) == [("docs/page.md", "assert 1")]


@pytest.mark.parametrize(
    "remark",
    [
        "contact details go here",
        "contact",
        "contracts are explained below",
        "Contract law, in short",
    ],
)
def test_an_ordinary_comment_is_no_tag(sample, remark):
    assert code(sample.page(f"<!-- {remark} -->\n```yaml\ndesk: 4\n```")) == []


@pytest.mark.parametrize("line", ['--8<-- "a.md" ', '--8<--"a.md"', "--8<-- a.md", '--8<-- "a.md'])
def test_a_line_that_is_nearly_an_include_is_a_finding(sample, line):
    sample.write("a.md", FENCE)

    (finding,) = sample.page(f"Text.\n\n{line}\n").findings

    assert str(finding).startswith("docs/page.md:3: Snippets will not expand this line")


@pytest.mark.parametrize("name", ["sys_platform", "py3.12", "linux", "os_name>=1"])
def test_a_requirement_that_nothing_could_meet_is_a_finding(sample, name):
    (finding,) = sample.page(FENCE.replace("}", f' requires="{name}"}}')).findings

    assert "must be like" in finding.cause


@pytest.mark.parametrize(
    ("text", "counted"),
    [
        (
            "```console\n$ ls\n```",
            "1 `console` block (not tagged, and no runner; at docs/page.md:1)",
        ),
        ("```py\na\n```\n```py\nb\n```", "2 `py` blocks (not tagged; the first at docs/page.md:1)"),
        ("{* a.py *}", "1 `py` block (not tagged"),
        ("```{literalinclude} a.py\n```", "1 `{literalinclude}` directive (not supported"),
        ("```\n>>> 1\n1\n```", "1 doctest (no language"),
        ("Text.\n\n    >>> 1\n    1", "1 doctest (not in a fence; at docs/page.md:3)"),
        ("{!a.py!}", "1 include (not expanded"),
        (
            "```pycon {.contract}\n>>> a = 1\n>>> b  # doctest: +SKIP\n```",
            "1 doctest example (marked +SKIP; at docs/page.md:3)",
        ),
    ],
)
def test_an_example_that_is_not_run_is_counted(sample, text, counted):
    line = passed_over_line(sample.page(text.encode()).passed_over)

    assert line.startswith(f"Passed over: {counted}")


def test_data_and_contracts_are_not_counted(sample):
    assert sample.page(f"```toml\na = 1\n```\n{FENCE}").passed_over == ()


@pytest.mark.parametrize("command", [["docwire", "check"], ["pytest"], ["pytest", "-n", "1"]])
def test_a_run_ends_with_one_line_on_what_it_passed_over(sample, command):
    sample.configure('select = "all"\nexclude = ["docs/old.md"]')
    sample.write("docs/page.md", f"{FENCE}```console\n$ touch {sample.root}/ran\n```\n")
    sample.contract("skipped", "assert 0", 'skip="needs a key"')
    for name in ("docs/old.md", "docs/api.rst", "website/mkdocs.yml"):
        sample.write(name, "")

    done = sample.run(*command)

    (line,) = (each for each in done.stdout.splitlines() if "Passed over" in each)
    assert "1 `console` block" in line
    assert "docs/old.md (in `exclude`), docs/api.rst (not Markdown)" in line
    assert 'set site = "website/mkdocs.yml"' in line
    assert ("1 skipped contract (needs a key" in line) == (command[0] == "docwire")
    assert (done.code, (sample.root / "ran").exists()) == (0, False)


def test_a_missing_docs_dir_is_a_finding(sample):
    sample.write("mkdocs.yml", "docs_dir: manual\n")
    sample.write("README.md", FENCE)

    done = sample.docwire("check")

    assert (done.code, "mkdocs.yml:1: the site's `docs_dir`" in done.output) == (1, True)
