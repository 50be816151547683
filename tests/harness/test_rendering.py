"""What the Markdown extension adds to a page: marks, copied text, table labels and links."""

import html
import re
import textwrap

import markdown
import pytest


@pytest.fixture
def render(sample, monkeypatch):
    monkeypatch.chdir(sample.root)

    def convert(page, others=(), **options):
        extensions = ["admonition", "tables", "pymdownx.superfences", "docwire", *others]
        return markdown.markdown(
            textwrap.dedent(page), extensions=extensions, extension_configs={"docwire": options}
        )

    return convert


def marks(page):
    found = re.findall(r'<p class="contract-mark">(.*?)</p>', page)
    return [html.unescape(re.sub("<[^>]*>", "", each)) for each in found]


@pytest.mark.parametrize(
    ("opening", "code", "mark"),
    [
        ("```python contract", "x = 1", "✓ Checked: it runs without an error."),
        ("```python contract linenums='1'", "assert 1", "✓ Checked: it passes its assertions."),
        (
            "```bash contract",
            "echo 1\n#> 1",
            "✓ Checked: it runs without an error and prints what the #> lines show.",
        ),
        (
            "```pycon contract",
            ">>> 1\n1",
            "✓ Checked: it runs without an error and gives the results shown.",
        ),
        ("```py contract raises=KeyError", "{}[1]", "✓ Checked to fail: it raises KeyError."),
        ("```py contract skip='<i>slow'", "x = 1", "Not checked. It is skipped: <i>slow."),
        ("```py contract xfail='A bug.'", "1 / 0", "Known to fail: A bug."),
        ("<!-- contract: A.java -->\n```java", "class A {}", "✓ Checked: it is a copy of A.java."),
        (
            "```py contract fixtures=db requires=3.12",
            "x = 1",
            "✓ Checked: it runs without an error. It uses the pytest fixture db. "
            "It is checked only with Python 3.12.",
        ),
    ],
)
def test_a_mark_says_what_was_checked(render, opening, code, mark):
    page = render(f"{opening}\n{code}\n```\n\nAfter.", marks=True)
    assert marks(page) == [mark]
    assert re.search(r'</div>\n<p class="contract-mark">.*</p>\n<p>After', page)


def test_marks_and_their_style_are_off_unless_asked_for(render):
    page = render("```python contract\nx = 1\n```\n\n| a | b | c |\n|-|-|-|\n| 1 | 2 | 3 |")
    assert [each for each in ("contract-mark", "<style", "id=", "data-") if each in page] == []


def test_a_block_with_a_wrong_option_has_no_mark(render):
    assert marks(render("```python contract rises=KeyError\nx = 1\n```", marks=True)) == []


def test_a_mark_follows_the_projects_settings(render, sample):
    sample.configure("share = 'page'\ncheck-output = false\nskip-when = { test = 'skip' }")
    blocks = ["contract\nprint(1)\n#> 1", "contract test=skip\nx", "contract\ny = 2"]
    first, skipped, last = marks(
        render("\n".join(f"```python {each}\n```\n" for each in blocks), marks=True)
    )
    assert first == "✓ Checked: it runs without an error."
    assert skipped.startswith("Not checked.")
    assert "It continues an earlier example" in last


def test_a_mark_links_to_the_blocks_that_its_group_has_run_before(render):
    options = ["group=a hidden", "group=a id=cart", "group=b", "group=a", "group=a"]
    page = render("\n".join(f"```py contract {each}\nx = 1\n```\n" for each in options), marks=True)
    found = re.findall(r'<p class="contract-mark">.*', page)
    assert [re.findall('href="#(.*?)"', each) for each in found] == [
        [],
        [],
        ["cart"],
        ["cart", "example-4"],
    ]
    assert ["set-up that this page does not show" in each for each in found] == [1, 0, 1, 1]
    assert 'id="example-4"' in page


@pytest.mark.parametrize(
    ("language", "session", "copied"),
    [
        ("console", '$ echo "a & <b>"\na & <b>\n$ ls', 'echo "a & <b>"\nls'),
        ("console", "(venv) $ pip install \\\n    rich\nDone", "pip install \\\n    rich"),
        (
            "pycon",
            ">>> if 1:\n...     1 / 0\nTraceback (most recent call last):",
            "if 1:\n    1 / 0",
        ),
        ("bash", "echo $HOME", None),
    ],
)
def test_a_session_is_copied_without_prompts_and_output(render, language, session, copied):
    found = re.search('data-copy="(.*?)"', render(f"```{language}\n{session}\n```"))
    assert (found and html.unescape(found[1])) == copied


def test_only_wide_tables_are_labelled(render):
    wide = '| Name | `a "b"` | Verdict |\n|-|-|-|\n| x | 2 | 3 |'
    page = render(f"{wide}\n\n| Key | Value |\n|-|-|\n| 1 | 2 |", stack_tables=True)
    assert re.findall("<td([^>]*)>", page) == [
        ' data-label="Name"',
        ' data-label="a &quot;b&quot;"',
        ' data-label="Verdict" data-verdict=""',
        "",
        "",
    ]


GUIDE = """
    # `Till`

    `@Till(tip=1)`, again `Till`, [`Cart`](x.md), `Cart.add`, `Path`, `shop`, `shop.pay` and `tip`.

    !!! note

        <!-- members: shop.Till -->

        | Member | Default |
        | --- | --- |
        | `tip` | `0` |

        <!-- /members -->

    | Other |
    | --- |
    | `size` |

    ## Next

    `Till`

    ```python
    from pathlib import Path
    from shop.carts import (
        Cart,  # A comment.
    )
    ```
"""


def test_members_and_first_mentions_become_cross_references(render):
    from mkdocs_autorefs import AutorefsExtension

    page = render(GUIDE, [AutorefsExtension()], api_links=["shop"])
    assert re.findall('identifier="(.*?)"', page) == [
        "shop.Till",
        "shop.carts.Cart.add",
        "shop.pay",
        "shop.Till.tip",
        "shop.Till",
    ]


def test_nothing_is_linked_on_a_site_without_mkdocstrings(render):
    assert render(GUIDE, api_links=["shop"]) == render(GUIDE)


@pytest.mark.parametrize(
    ("prose", "paths"),
    [
        ("A `Till` has `pay`. Call `pay`.", ["shop.Till", "shop.Till.pay", "shop.pay"]),
        ("A `Path` has `pay`.", []),
        ("A `Cart`, which two modules have.", []),
    ],
)
def test_a_name_is_not_linked_to_something_else_of_that_name(render, prose, paths):
    from mkdocs_autorefs import AutorefsExtension

    code = "from shop import Cart, Till, pay\nfrom shop.online import Cart"
    page = render(f"{prose}\n\n```python\n{code}\n```", [AutorefsExtension()], api_links=["shop"])
    assert re.findall('identifier="(.*?)"', page) == paths


def test_the_language_in_a_tag_comment_counts_for_the_mark(render):
    page = render("<!-- python-contract -->\n```\nassert 1\n```", marks=True)
    assert marks(page) == ["✓ Checked: it passes its assertions."]


def test_a_hidden_block_with_a_wrong_option_stays_hidden(render):
    assert "secret" not in render("```python contract rises=KeyError hidden\nsecret = 1\n```")


def test_a_card_whose_first_cell_is_a_number_or_empty_gets_a_title(render):
    rows = "| 1,000 | a | b |\n| | c | d |\n| `all` | e | f |\n| | g | h |"
    page = render(f"| Lines | x | y |\n|-|-|-|\n{rows}", stack_tables=True)
    assert re.findall('data-title="(.*?)"', page) == ["Lines: ", "Lines: 1,000", "all"]


def test_a_long_name_in_a_table_may_wrap_between_its_words(render):
    page = render("| a |\n|-|\n| `tests/test_till.py::test_a<b` `top_k` |", stack_tables=True)
    assert re.findall("<code>(.*?)</code>", page.replace("<wbr />", "|")) == [
        "tests/|test_|till.|py::|test_|a&lt;b",
        "top_k",
    ]


def search_entries(page):
    from material.plugins.search.plugin import Parser

    parser = Parser()
    parser.feed(page)
    return [
        (each.id, "".join(each.title), " ".join("".join(each.text).split())) for each in parser.data
    ]


def test_each_row_of_a_member_table_is_a_search_result(render):
    page = render(GUIDE, ["toc"])

    assert '<tr id="row-till-tip">' in page
    till, tip, following = search_entries(page)
    assert tip == ("row-till-tip", "Till.tip", "<p>Default: 0</p>")
    assert ("Default" in till[2], "size" in till[2], following[0]) == (False, True, "next")


@pytest.mark.parametrize("name", ["--tip", "$TIP"])
def test_a_flag_or_variable_is_a_search_result_without_its_owner(render, name):
    page = render(GUIDE.replace("`tip`", f"`{name}`"), ["toc"])

    assert search_entries(page)[1] == ("row-till-tip", name, "<p>Default: 0</p>")


def test_the_rows_of_other_tables_are_search_results_if_asked_for(render):
    rows = "| `-j` | `<b>` & more |\n| `-j` | Again |\n| Plain words | Text |"
    page = render(f"# A\n\n| Flag | Does |\n|-|-|\n{rows}\n\nAfter.", ["toc"], search_rows=True)

    assert search_entries(page) == [
        (None, "A", "<p>After.</p> <p>Flag: Plain words · Does: Text</p>"),
        ("row-j", "-j", "<p>Does: &lt;b&gt; &amp; more</p>"),
        ("row-j_1", "-j", "<p>Does: Again</p>"),
    ]
