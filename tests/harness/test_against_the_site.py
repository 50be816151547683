"""Links, anchors and findings agree with what MkDocs really builds."""

import random
import re

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config

from docwire.catalog import markup
from docwire.pages.anchors import heading_anchors
from docwire.project.layout import Project

FENCE = "```python {.contract}\nassert 1\n```\n"
HEADINGS = [
    "Usage",
    "Usage",
    "`Retry.max_attempts` & *more*",
    "A [link](https://example.com) <small>here</small>",
    "A [reference][there]",
    "Žluťoučký _kůň_ -- 2",
    "İstanbul",
    "`__init__`",
    "日本語",
    "C# and ==marks== (c)",
    "Later {#usage}",
]


def built(sample, settings):
    """Build the site without a theme's files, and return its folder."""
    sample.write("theme/main.html", "{{ page.content }}")
    bare = "site_name: x\nplugins: []\ntheme: {name: null, custom_dir: theme}\n"
    build(load_config(str(sample.write("mkdocs.yml", bare + settings))))
    return sample.root / "site"


def extensions(*names):
    return "markdown_extensions:\n" + "".join(f"- {x}\n" for x in ("pymdownx.superfences", *names))


@pytest.mark.parametrize(
    "names",
    [
        [],
        ["attr_list", "pymdownx.mark", "pymdownx.smartsymbols", "smarty"],
        ["toc: {separator: _, permalink: true, toc_depth: 1, baselevel: 2}"],
        ["toc: {slugify: !!python/name:markdown.extensions.toc.slugify_unicode ''}"],
        ["toc: {slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}}"],
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_a_contract_links_to_the_id_of_its_heading(sample, names, seed):
    headings = random.Random(seed).sample(HEADINGS, len(HEADINGS))
    text = (
        "".join(f"## {each}\n\n{FENCE}\n" for each in headings) + "[there]: https://example.com\n"
    )
    sample.write("docs/index.md", text)

    html = (built(sample, extensions(*names)) / "index.html").read_text("utf-8")

    links = [each.link for each in sample.page(text, "docs/index.md").contracts]
    assert [link.partition("#")[2] for link in links] == re.findall(r'<h\d id="(.*?)"', html)


def test_outside_a_site_anchors_are_githubs():
    headings = ["Usage", "Usage", "Usage 1", "`a.b_c` & *d*", "Žluť -- 日本語!", "Named {#own}"]

    assert heading_anchors(headings, None) == [
        "usage",
        "usage-1",
        "usage-1-1",
        "ab_c--d",
        "žluť----日本語",
        "named-own",
    ]


@pytest.mark.parametrize("filler", [" ", "[", "{", "*a", "`", "<"])
def test_an_enormous_heading_has_no_anchor_and_spoils_no_other(sample, filler):
    sample.write("mkdocs.yml", extensions("attr_list"))

    page = sample.page(f"# a{filler * 200_000}b\n{FENCE}# Next\n{FENCE}")

    assert [each.link for each in page.contracts] == ["docs/page.md", "docs/page.md#next"]


def test_the_published_pages_are_those_that_mkdocs_builds(sample):
    names = ["a", "old/b", "old/kept", "c_draft", "templates/d", "e/README", "e/index", "f/README"]
    for name in names:
        sample.write(f"docs/{name}.md", f"page={name}")

    site = built(sample, "exclude_docs: |\n  old/*\n  !old/kept.md\ndraft_docs: '*_draft.md'\n")

    wanted = {re.search("page=(.*)<", file.read_text())[1] for file in site.rglob("*.html")}
    project = Project.around(sample.root)
    assert {name for name in names if project.is_published(f"docs/{name}.md")} == wanted


def test_the_catalog_names_an_excluded_page_without_linking_to_it(sample):
    sample.configure('[tool.docwire.catalog]\npage = "docs/status.md"\nsymbols = ["shop.repeat"]')
    sample.write("mkdocs.yml", "exclude_docs: page.md\n" + extensions())
    sample.write("shop.py", "def repeat(text, times=1):\n    return text * times\n")
    sample.contract("page", 'import shop\nassert shop.repeat("a", times=2) == "aa"')

    assert sample.docwire("update", "-j", "1").code == 0

    assert "`docs/page.md`" in sample.read("docs/status.md")
    assert "page.md)" not in sample.read("docs/status.md")


@pytest.mark.parametrize(
    "options",
    ["base_path: [{}/docs]", "base_path: [{}/docs], restrict_base_path: false", "base_path: [{}]"],
)
@pytest.mark.parametrize("name", ["../code/a.py", "code/a.py"])
def test_an_include_is_a_finding_exactly_when_snippets_shows_nothing(sample, options, name):
    sample.write("code/a.py", "included = 1\n")
    text = f'```python {{.contract}}\n--8<-- "{name}"\n```\n'
    sample.write("docs/index.md", text)

    site = built(sample, extensions(f"pymdownx.snippets: {{{options.format(sample.root)}}}"))

    is_shown = "included" in (site / "index.html").read_text()
    assert (sample.page(text, "docs/index.md").findings == ()) == is_shown


@pytest.mark.parametrize(
    "option",
    [
        "linenums",
        'linenums="1"',
        'linenums="x"',
        "hl_lines",
        'hl_lines="1,2"',
        'hl_lines="1-2"',
        "title",
        'title=""',
        'title="a}b"',
        "title=a.py",
        'skip="it\'s slow"',
        "data-a",
        ".other",
    ],
)
@pytest.mark.parametrize("names", [[], ["attr_list"], ["docwire"]])
@pytest.mark.parametrize(
    "form",
    ["```python {{.contract {}}}", "<!-- contract -->\n```python {}", "```python {} contract"],
)
def test_a_fence_that_would_render_as_text_is_a_finding(sample, form, names, option):
    text = f"{form.format(option)}\nassert 1\n```\n"
    sample.write("docs/index.md", text)

    html = (built(sample, extensions(*names)) / "index.html").read_text()

    if "<pre" not in html:
        assert sample.page(text, "docs/index.md").findings


@pytest.mark.parametrize("character", "\r\n\v\f\x1c\x85\u2028\u2029\0|")
@pytest.mark.parametrize("cell", [markup.text, markup.code])
def test_no_character_splits_a_table_row(cell, character):
    row = "\n".join(markup.table(["A"], [[cell(f"a{character}b `c{character}d`")]])[2:])

    assert (len(row.splitlines()), row.count("|"), row.isprintable()) == (1, 2, True)
