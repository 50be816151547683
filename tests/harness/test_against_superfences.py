"""Our extractor and includes, compared with the renderer itself."""

import html
import random
import re
import textwrap

import markdown
import pytest

EXTENSIONS = [
    "admonition",
    "md_in_html",
    "pymdownx.details",
    "pymdownx.superfences",
    "pymdownx.tabbed",
]
CODE = re.compile(r'<code class="language-python">(.*?)</code>', re.DOTALL)


def rendered_python(text, extensions=EXTENSIONS, **configs):
    configs["pymdownx.highlight"] = {"use_pygments": False}
    page = markdown.markdown(
        text, extensions=[*extensions, "pymdownx.highlight"], extension_configs=configs
    )
    return [html.unescape(code).strip("\n") for code in CODE.findall(page)]


def indent(text, prefix):
    return textwrap.indent(text, prefix, lambda line: True if prefix.strip() else line.strip())


class PageMaker:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0

    def fence(self):
        self.count += 1
        marker = self.random.choice(["```", "~~~", "````"])
        extra = self.random.choice(
            ["", "\n\n# comment", "\nif n:\n    n = '>'", '\n"""\n    ```\n"""']
        )
        return f"{marker}python\nn = {self.count}{extra}\n{marker}"

    def blocks(self, depth):
        parts = [self.block(depth) for _ in range(self.random.randint(1, 3))]
        return "\n\n".join(parts)

    def block(self, depth):
        kinds = ["fence", "tight fence", "text", "quoted", "literal"]
        kinds += ["!!! note", "??? tip", '=== "Tab"', "- item", "1. item", ">"] * (depth > 0)
        kinds += ["div"] * (depth == 3)
        match kind := self.random.choice(kinds):
            case "fence":
                return self.fence()
            case "tight fence":
                return f"Text.\n{self.fence()}\nText."
            case "text":
                return "Text."
            case "quoted":
                return f"`````text\n{self.fence()}\n`````"
            case "literal":
                return f"Text.\n\n{indent(self.fence(), '    ')}\n\nText."
            case "div":
                return f"<div markdown>\n{self.blocks(depth - 1)}\n</div>"
            case ">":
                return f"Text.\n\n{indent(self.blocks(depth - 1), '> ')}"
        gap = "\n\n" if "item" in kind else self.random.choice(["\n", "\n\n"])
        return kind + gap + indent(self.blocks(depth - 1), "    ")


@pytest.mark.parametrize("seed", range(150))
def test_randomly_nested_fences_are_those_that_superfences_renders(sample, seed):
    sample.write("mkdocs.yml", "site_name: x\n")
    text = PageMaker(seed).blocks(depth=3) + "\n"

    listings = sample.page(text.encode()).listings
    ours = [
        "\n".join(line.text for line in each.fence.body)
        for each in listings
        if each.language == "python"
    ]

    assert ours == rendered_python(text), text


@pytest.mark.parametrize(
    "directive",
    [
        '--8<-- "a.py"',
        "-8<- 'a.py:2:3'",
        '--8<-- "a.py:5"',
        '--8<-- "a.py::1,5:6"',
        '--8<-- "a.py:-2"',
        '--8<-- "a.py:1:-3"',
        '--8<-- "a.py:middle"',
        'if True:\n    --8<-- "b.py"\nlast = 1',
        "--8<--\na.py:middle\n\n; b.py\nb.py\n--8<--",
        ';--8<-- "a.py"',
    ],
)
def test_includes_expand_as_pymdownx_snippets_does(sample, directive):
    sample.write(
        "mkdocs.yml",
        "markdown_extensions: {pymdownx.superfences: {}, pymdownx.snippets: {base_path: [code]}}",
    )
    sample.write(
        "code/a.py",
        "a = 1\n# --8<-- [start:middle]\nb = 2\n# --8<-- [end:middle]\nc = 3\nd = 4\n",
    )
    sample.write("code/b.py", 'before = 0\n--8<-- "a.py:middle"\n')
    text = f"```python {{.contract}}\n{directive}\n```\n"
    expected = rendered_python(
        text.replace(" {.contract}", ""),
        ["pymdownx.superfences", "pymdownx.snippets"],
        **{"pymdownx.snippets": {"base_path": [str(sample.root / "code")]}},
    )

    (contract,) = sample.page(text).contracts

    ours = "\n".join(line.text.rstrip() for line in contract.code).strip("\n")
    assert [ours] == expected
