"""A proof's link, from the table that docwire writes to the line of the rendered page."""

import html
import re

import markdown
import pytest

from docwire.catalog.evidence import Linker
from docwire.catalog.model import Claim
from docwire.measure.evidence import Detail
from docwire.options.model import Target
from docwire.project.layout import Project

SITE = "site_name: x\nmarkdown_extensions: [pymdownx.superfences, docwire: {marks: true}]"
HELPER = "```python {.contract group=a %s}\ndef find():\n    return search()\n```\n\n"


@pytest.fixture
def follow(sample, monkeypatch):
    """Return the text that a proof by a page's last contract links to, and the proof's sentence."""
    monkeypatch.chdir(sample.root)
    sample.write("mkdocs.yml", SITE)

    def target(text, statement):
        page = sample.page(text.encode())
        own = page.contracts[-1]
        claim = Claim(
            Target("a", "b"), Detail.ASSERTED, own.link, own, statement=statement, error="KeyError"
        )
        linker = Linker(Project.around(sample.root), [page])
        built = markdown.markdown(
            f"{text}\n\n{linker.verdict(claim, page.path)}",
            extensions=["admonition", "pymdownx.superfences", "docwire"],
            extension_configs={"docwire": {"marks": True}},
        )
        anchor = re.search('#([^"]*)">Proven', built)[1]
        tag, rest = re.search(rf'(?s)<(\w+)[^>]* id="{anchor}"[^>]*>(.*)', built).groups()
        shown = rest.partition("\n" if tag == "span" else "</pre>")[0]
        return html.unescape(re.sub("<[^>]*>", "", shown)).strip(), linker.proof(claim, page.path)

    return target


@pytest.mark.parametrize(
    ("options", "code", "statement", "line"),
    [
        ("", "assert a < 10\nassert a < 1  # Why.", "assert a < 1", "assert a < 1  # Why."),
        ("", 's = """\n<b>\n"""\nif s:\n\tassert f("é")', 'assert f("é")', 'assert f("é")'),
        ("", "assert (\n  a\n)\nassert (\n  b\n)", "assert (\n  b\n)", "assert ("),
        ('hl_lines="1 2" linenums="1" title="a.py"', "a = 1\nb = 2\nc = 3", "b = 2", "b = 2"),
        ("", ">>> a = 1\n>>> f(a)\n2", "f(a)", ">>> f(a)"),
    ],
)
def test_a_proof_links_to_the_line_of_its_statement(follow, options, code, statement, line):
    assert follow(f"```python {{.contract {options}}}\n{code}\n```", statement)[0] == line


@pytest.mark.parametrize("statement", ["f()", "g()", ""])
def test_a_statement_that_is_repeated_or_absent_gives_a_link_to_the_block(follow, statement):
    assert follow("```python {.contract}\nf()\nf()\n```", statement)[0] == "f()\nf()"


@pytest.mark.parametrize(("options", "shown"), [("", "return search()"), ("hidden", "find()")])
def test_a_statement_may_be_in_an_earlier_block(follow, options, shown):
    page = HELPER % options + "```python {.contract group=a}\nfind()\n```"

    line, sentence = follow(page, "return search()")

    assert line == shown
    assert sentence.endswith('when [a later example](page.md "Example #example-2") runs it.')
