"""`docwire update` on output and mirrors."""

import random
import textwrap

import pytest

from docwire.editing.edits import Edit, apply_edits
from docwire.findings import FindingError

OUTPUT = {
    "in-place": ("print(1)  #> 0\nprint(2)\n#> 2", "print(1)  #> 1\nprint(2)\n#> 2"),
    "more": ("print('a\\n\\n  b')\n#> a\nx = 1", "print('a\\n\\n  b')\n#> a\n#>\n#>   b\nx = 1"),
    "fewer": ("x = 1  #> 1\nprint(2)\n#> 2\n#> 3", "x = 1\nprint(2)\n#> 2"),
    "new-print": (
        "for n in 1, 2:\n    print(n)\n\nprint(3)\n#> 3",
        "for n in 1, 2:\n    print(n)\n#> 1\n#> 2\n\nprint(3)\n#> 3",
    ),
    "string": ("print('a\\nb')\n'''\na\nc\nd\n'''", "print('a\\nb')\n'''\na\nb\n'''"),
    "long-value": (
        "print(['a' * 40, 'b' * 40])\n'''\n[\n    'old',\n]\n'''",
        f"print(['a' * 40, 'b' * 40])\n'''\n['{'a' * 40}',\n '{'b' * 40}']\n'''",
    ),
    "subprocess": (
        "import os\nos.system('echo a; echo b')\n#> old\nprint(1)",
        "import os\nos.system('echo a; echo b')\n#> a\n#> b\nprint(1)\n#> 1",
    ),
    "in-a-loop": (
        "for n in 1, 2:\n    print(n)\n    #> 1",
        "for n in 1, 2:\n    print(n)\n    #> 1\n    #> 2",
    ),
}
CONTAINERS = {"top": ("", ""), "quote": ("", "> "), "tabs": ("!!! note\n", "\t")}


def page(code, container):
    head, prefix = CONTAINERS[container]
    fence = textwrap.indent(f"```python {{.contract}}\n{code}\n```", prefix, lambda line: True)
    return f"\ufeffTitle  \r\n\n{head}{fence}\n\nEnd, with no line ending".replace(
        "\n", "\r\n"
    ).encode()


def test_output_is_mended_and_every_other_byte_kept(sample):
    names = [(case, container) for case in OUTPUT for container in CONTAINERS]
    for case, container in names:
        sample.write(f"docs/{case}-{container}.md", page(OUTPUT[case][0], container)).chmod(0o640)

    done = sample.docwire("update")

    assert (done.code, "+print(1)  #> 1" in done.stdout) == (0, True), done.output
    for case, container in names:
        file = sample.root / f"docs/{case}-{container}.md"
        assert file.read_bytes() == page(OUTPUT[case][1], container)
        assert file.stat().st_mode & 0o777 == 0o640


def test_a_mirror_is_filled_and_its_files_output_mended(sample):
    sample.write("a.py", '"""\n```\n"""\n\nprint(2)\n#> 1\n')
    sample.write("docs/page.md", "> <!-- contract: a.py -->\n> ```python\n> ```\n")

    assert sample.docwire("update").code == 0

    assert sample.read("a.py").endswith("#> 2\n")
    assert sample.read("docs/page.md") == (
        '> <!-- contract: a.py -->\n> ````python\n> """\n> ```\n> """\n>\n> print(2)\n> #> 2\n> ````\n'
    )


def test_a_formatted_mark_in_a_mirrored_file_is_checked_and_keeps_its_spelling(sample):
    sample.write("a.py", "print(2)\n# > 1\n# >>> is not a mark\n")
    sample.write("docs/page.md", "<!-- contract: a.py -->\n```python\n```\n")
    sample.contract("prose", "print(2)\n# > 5 would be too many")

    assert sample.docwire("update").code == 0

    assert sample.read("a.py") == "print(2)\n# > 2\n# >>> is not a mark\n"
    assert "too many" in sample.read("docs/prose.md")


def test_a_block_that_fails_for_another_reason_is_left_alone(sample):
    sample.contract("page", "print(1)\n#> 2\nassert False")
    before = sample.read("docs/page.md")

    assert sample.docwire("update").code == 1
    assert sample.read("docs/page.md") == before


def test_no_file_changes_unless_all_can(sample):
    sample.write("a.md", "old\n")
    sample.write("b", "a file, where a folder is wanted")

    with pytest.raises(FindingError, match=r"b/c\.md:1: cannot be rewritten"):
        apply_edits(sample.root, [Edit("a.md", 1, 2, ("new",)), Edit("b/c.md", 1, None, ("x",))])

    assert sample.read("a.md") == "old\n"
    assert sorted(file.name for file in sample.root.iterdir()) == ["a.md", "b", "pyproject.toml"]


@pytest.mark.parametrize("seed", range(30))
def test_an_edit_touches_only_its_own_line(sample, seed):
    rng = random.Random(seed)
    lines = [
        (rng.choice(["a ", "\tb", "é\f", "\u2028"]), rng.choice(["\n", "\r\n"])) for _ in range(6)
    ]
    lines[-1] = (lines[-1][0], rng.choice(["", "\n"]))
    bom, index = rng.choice(["", "\ufeff"]), rng.randrange(6)
    file = sample.write("a.md", (bom + "".join(map("".join, lines))).encode())

    apply_edits(sample.root, [Edit("a.md", index + 1, index + 2, ("new",))])

    lines[index] = ("new", lines[index][1])
    assert file.read_bytes() == (bom + "".join(map("".join, lines))).encode()
