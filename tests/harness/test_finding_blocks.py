"""A tagged fence is run or reported, never dropped."""

import textwrap

import pytest

from docwire.pages.model import Runner

FENCE = "```python {.contract}\nassert 1\n```\n"
SITE = "site_name: x\nmarkdown_extensions: [pymdownx.superfences, pymdownx.snippets]\n"


def indented(prefix, text=FENCE):
    return textwrap.indent(text, prefix, lambda line: True)


def code(contract):
    return [line.text for line in contract.code]


@pytest.fixture(params=["site", "no site"])
def anywhere(request, sample):
    if request.param == "site":
        sample.write("mkdocs.yml", SITE)
    return sample


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("!!! note\n" + indented("    "), 3),
        ('!!! note "Title"\n\n    Text.\n' + indented("    "), 5),
        ("???+ tip\n\n" + indented("\t"), 4),
        ('=== "A"\n\n    !!! note\n\n' + indented("        "), 6),
        ("- item\n\n" + indented("    "), 4),
        ("- item\n" + indented("  "), 3),
        ("1. one\n    - two\n\n" + indented("        "), 5),
        ("- !!! note\n\n" + indented("        "), 4),
        ("Term\n:   Meaning.\n\n" + indented("    "), 5),
        ("[^1]: Note.\n\n" + indented("    "), 4),
        (indented("> > "), 2),
        ("> !!! note\n" + indented(">     "), 3),
        ("<div markdown>\n" + FENCE + "</div>\n", 3),
        ("<details>\n<summary>More</summary>\n\n" + indented("    ") + "</details>\n", 5),
        ("<!--\n" + FENCE + "-->\n", 3),
        ("<!-- for the tests\n\n" + indented("    ") + "-->\n", 4),
        ("---\ntitle: A page\n---\n" + FENCE, 5),
        ("---\n" + FENCE + "---\n", 3),
        ("/// tab | A\n" + FENCE + "///\n", 3),
        ("| a |\n| - |\n" + FENCE, 4),
        (FENCE.rstrip("\n"), 2),
    ],
)
def test_a_contract_is_found_in_any_container(anywhere, text, line):
    page = anywhere.page(text.encode())

    assert page.findings == ()
    assert [(each.number, each.text) for each in page.contracts[0].code] == [(line, "assert 1")]


@pytest.mark.parametrize(
    "opening",
    [
        "```python {.contract}",
        "```python { .contract title='a b.py' }",
        "``` python {contract}",
        "```{.python .contract}",
        "```{.contract .python}",
        "```PY contract",
        '```Python3 title="`x`" contract hl_lines="1"',
        "```python{.Contract}",
        "<!-- contract -->\n```python",
        "<!--contract-->\n\n<!-- prettier-ignore -->\n```python",
        '<!-- contract\n     group="g" -->\n```python',
    ],
)
def test_every_spelling_of_the_tag(sample, opening):
    page = sample.page(f"{opening}\nassert 1\n```\n")

    assert page.findings == ()
    assert [each.runner for each in page.contracts] == [Runner.PYTHON]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("```python {.contarct}\nx\n```", 1, "contarct"),
        ("```python contracts\nx\n```", 1, "contracts"),
        ("```python,contract\nx\n```", 1, "python,contract"),
        ("```python-contract\nx\n```", 1, "python-contract"),
        ("```contract\nx\n```", 1, "not a way to write"),
        ('```python contract="a"\nx\n```', 1, "not a way to write"),
        ("<!-- contrct -->\n```python\nx\n```", 1, "contrct"),
        ("<!-- contract -->\nText.\n\n```python\nx\n```", 1, "not followed by a fence"),
        ("```pyhton {.contract}\nx\n```", 1, "did you mean `python`"),
        ("``` {.contract}\nx\n```", 1, "no language"),
        ('```python {.contract rasies="E"}\nx\n```', 1, "did you mean `raises`"),
        ("```python {.contract group=a group=b}\nx\n```", 1, "twice"),
        ("<!-- contract id=a -->\n```python {#b}\nx\n```", 1, "twice"),
        ("```python {.contract skip}\nx\n```", 1, "needs a reason"),
        ('```python {.contract skip="oops}\nx\n```', 1, "never closed"),
        ("```python {.contract timeout=soon}\nx\n```", 1, "seconds"),
        ("```python {.contract timeout=0}\nx\n```", 1, "above zero"),
        ("```python {.contract match=x}\nx\n```", 1, "needs `raises`"),
        ('```python {.contract raises=E match="("}\nx\n```', 1, "regular expression"),
        ('```python {.contract requires=">=3"}\nx\n```', 1, "must be like"),
        ("```python {.contract measure=no}\nx\n```", 1, "true or false"),
        ("```bash {.contract raises=E}\nx\n```", 1, "for Python"),
        ("```python {.contract #a}\nx\n```\n```python {.contract #a}\nx\n```", 4, "already used"),
        ("Text.\n\n```python {.contract}\nx\n", 3, "never closed"),
        ("!!! note\n    ```python {.contract}\n    x\n```\n", 2, "never closed"),
        ("```python {.contract}\n```", 1, "empty"),
        ("```python {.contract}\n# later\n\n```", 1, "empty"),
        ("```pycon {.contract}\n1 + 1\n```", 1, "empty"),
        ("```text\nopen\n\n" + FENCE, 1, "not closed before the contract at docs/page.md:4"),
        ("```text\n\n<!-- contract -->\n```python\nx\n```", 1, "not closed before"),
        ("````text\n" + FENCE, 1, "not closed before"),
        ("Text.\n\n" + indented("    "), 3, "renders as plain text"),
        ("See: ```python {.contract}\nx\n", 1, "must begin its line"),
        ("<!-- ```python {.contract}\nx\n", 1, "must begin its line"),
        (">" * 300 + " deep\n", 1, "nested"),
    ],
)
def test_a_broken_tag_is_a_finding_at_its_line(anywhere, text, line, words):
    (finding,) = anywhere.page(text.encode()).findings

    assert finding.where == ("docs/page.md", line)
    assert words in finding.cause


@pytest.mark.parametrize(
    "text",
    [
        "````markdown\n" + FENCE + "````\n",
        "~~~markdown\n<!-- contract -->\n" + FENCE + "~~~\n",
        "Tag it as ` ```python {.contract} ` or `<!-- contract -->`.\n",
        "<!-- contract law is covered below -->\nText.\n",
        '```python {.contrast title="contract"}\nx\n```\n',
        "```python\nraise SystemExit\n```\n",
    ],
)
def test_a_mention_of_the_tag_is_left_alone(anywhere, text):
    page = anywhere.page(text)

    assert (page.groups, page.findings) == ((), ())


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_bom_and_any_line_ending_give_the_same_page(sample, ending):
    text = "```python {.contract}\nx = '\u2028é\f'\n\nassert x\n```\n"
    clean = sample.page(text.encode())

    assert sample.page(("\ufeff" + text.replace("\n", ending)).encode()) == clean
    assert code(clean.contracts[0]) == ["x = '\u2028é\f'", "", "assert x"]


@pytest.mark.parametrize(
    ("content", "where", "words"),
    [(b"one\ntwo \xe9\n", 2, "not UTF-8"), (b"x" * 10_000_001, 1, "over 10 MB")],
    ids=["latin-1", "huge"],
)
def test_an_unreadable_page_is_a_finding(sample, content, where, words):
    (finding,) = sample.page(content).findings

    assert (finding.where.line, words in finding.cause) == (where, True)


def test_names_come_from_ids_and_headings_and_groups_stand_together(sample):
    grouped = FENCE.replace(".contract", ".contract group=g")
    last = FENCE.replace(".contract", ".contract #mine")
    page = sample.page(f"{FENCE}# Use `it`!\n{grouped}{FENCE}{grouped}\nUse it\n---\n{FENCE}{last}")

    assert [[each.name for each in group] for group in page.groups] == [
        ["contract"],
        ["use-it", "use-it-3"],
        ["use-it-2"],
        ["use-it_1"],
        ["mine"],
    ]
    assert page.contracts[-1].link == "docs/page.md#use-it-1"  # GitHub gives a fence no id.


def test_select_all_takes_python_and_honours_another_tools_attributes(sample):
    sample.configure('select = "all"\nshare = "page"\nskip-when = { test = "skip*", notest = "*" }')
    page = sample.page("""
        ```python {test="skip - slow" lint="skip"}
        one
        ```
        ```py notest
        two
        ```
        ```python
        >>> three
        ```
        ```python
        # only a comment
        ```
        ```bash
        rm everything
        ```
    """)

    assert page.findings == ()
    assert [(each.options.skip, each.runner.value) for each in page.groups[0]] == [
        ('test="skip - slow"', "python"),
        ("notest", "python"),
        ("", "doctest"),
    ]


def test_docstrings_give_their_contracts_at_the_files_lines(sample):
    page = sample.page(
        '''
        """No fence here."""
        raise SystemExit("never imported")

        class Shop:
            def price(self):
                """Example:

                    ```python {.contract}
                    assert "a\\\\n".endswith("\\\\n")
                    ```"""
        ''',
        "shop.py",
    )

    (contract,) = page.contracts
    assert contract.id == "shop.py::Shop.price"
    assert contract.code == (("shop.py", 9, 'assert "a\\n".endswith("\\n")'),)


class TestRendering:
    @pytest.mark.parametrize(
        ("extensions", "text", "fix"),
        [
            ("[]", FENCE, "pymdownx.superfences"),
            ("[pymdownx.superfences]", "```python contract\nx\n```", "`docwire`"),
            ("[pymdownx.extra]", '```python title="a" {.contract}\nx\n```', "`docwire`"),
            ("[pymdownx.superfences]", "```python {.contract hidden}\nx\n```", "`docwire`"),
            ("[pymdownx.superfences]", '```py {.contract}\n--8<-- "mkdocs.yml"\n```', "snippets"),
            ("[pymdownx.superfences]", "- ```python {.contract}\n  x\n  ```", "its own"),
            ("[pymdownx.superfences]", "```python {.contract}\nx\n````", "close it"),
        ],
    )
    def test_what_a_site_would_not_show_as_code(self, sample, extensions, text, fix):
        sample.write("mkdocs.yml", f"site_name: x\nmarkdown_extensions: {extensions}\n")

        assert [fix in finding.fix for finding in sample.page(text).findings] == [True]
        assert sample.page(text, "README.md").findings == ()

    def test_a_comment_needs_no_extension(self, sample):
        sample.write("mkdocs.yml", "site_name: x\n")

        assert sample.page("<!-- contract -->\n```python\nx\n```").findings == ()
