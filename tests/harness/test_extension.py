"""The Markdown extension, in a real MkDocs build."""

import re

import pytest

PAGE = """
    ```python contract title="first.py" hl_lines="1" raises="KeyError"
    # not a heading
    {}["first"]
    ```

    === "Tab"

        <!-- contract id="second" -->
        ```python
        second = 2
        ```

        ```{.contract .python hidden}
        secret = 3
        ```

    > ```python contract skip="slow"
    > fourth = 4
    > ```

    --8<-- "part.md"

    ````markdown
    ```python contract hidden
    quoted = 6
    ```
    ````
"""


@pytest.mark.parametrize("preserve_tabs", ["false", "true"])
def test_every_spelling_renders_as_a_marked_block(sample, preserve_tabs):
    sample.write(
        "mkdocs.yml",
        f"""
        site_name: x
        markdown_extensions:
          - attr_list
          - docwire
          - pymdownx.snippets
          - pymdownx.tabbed
          - pymdownx.superfences: {{preserve_tabs: {preserve_tabs}}}
        """,
    )
    sample.write("part.md", "```py contract\nfifth = 5\n```\n")
    assert sample.page(PAGE).findings == ()

    assert sample.run("mkdocs", "build", "--strict").code == 0

    html = sample.read("site/page/index.html")
    classes = re.findall(r'<div[^>]* class="([^"]*) highlight"', html)
    assert classes == ["contract", "contract", "contract-unchecked", "contract"]
    text = re.sub("<[^>]*>", "", html)
    assert ['class="hll"' in html, 'id="second"' in html, "first.py" in text] == [True] * 3
    assert "```python contract hidden\nquoted = 6" in text
    assert ["secret" in html, "raises=" in html, "not a heading</h1>" in html] == [False] * 3
