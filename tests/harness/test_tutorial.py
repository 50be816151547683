"""Follow a page as a reader would: save each titled block, and run each docwire command."""

import re
from importlib.metadata import version
from pathlib import Path

import pytest
from boltons.strutils import args2sh

from docwire.pages.reader import read_page
from docwire.pages.tags import parse_info
from docwire.project.layout import Project

PROJECT = Project.around(Path(__file__).parent)


def is_printed(shown, stdout):
    """On a page, an ellipsis stands for text that was left out."""
    pattern = ".*".join(map(re.escape, shown.split("…")))
    return any(re.fullmatch(pattern, line) for line in stdout.splitlines())


@pytest.mark.parametrize(
    ("page", "exit_codes"),
    [
        ("README.md", [1]),
        ("docs/index.md", [1]),
        pytest.param(
            "docs/docwire/tutorial.md", [1, 0, 0, 0, 1, 0, 0, 0, 1], marks=pytest.mark.slow
        ),
    ],
)
def test_each_step_prints_what_the_page_shows(sample, page, exit_codes):
    (sample.root / "pyproject.toml").unlink()
    codes = []
    for fence, language, _ in read_page(PROJECT, page).listings:
        lines = [line.text for line in fence.body]
        if title := dict(parse_info(fence.info).attributes).get("title"):
            sample.write(title, "\n".join([*lines, ""]).encode())
        for line in lines if language == "console" else ():
            if line.startswith("$ docwire "):
                done = sample.run(*line.split()[1:])
                codes.append(done.code)
            elif not line.startswith("$ "):
                assert is_printed(line, done.stdout), done.output

    assert codes == exit_codes


@pytest.mark.parametrize("page", ["README.md", "docs/index.md"])
def test_the_dead_option_is_dead_in_the_release_that_the_page_names(page):
    text = (PROJECT.root / page).read_text(encoding="utf-8")

    assert set(re.findall(r"boltons(?: |==)(\d+(?:\.\d+)+)", text)) == {version("boltons")}
    assert f"""`args2sh(["a", "b"], sep=",")` returns `{args2sh(["a", "b"], sep=",")}`""" in text
