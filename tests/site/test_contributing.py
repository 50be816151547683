"""The steps of the contributing guide, followed to the letter in a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
# Measuring the whole package would take minutes, so the catalog has the new annotation alone.
SETTINGS = """
[tool.docwire.catalog]
symbols = ["annotated_agents.roles.Rounded"]
require = "wired"
"""


def test_the_command_for_one_snippet_runs_one():
    guide = (ROOT / "docs/contributing.md").read_text()
    command = guide.partition("| Test one snippet | `")[2].partition("`")[0]
    done = subprocess.run(
        [sys.executable, "-m", *command.split()], cwd=ROOT, capture_output=True, text=True
    )
    assert " 1 passed in " in done.stdout, done.stdout


@pytest.mark.slow
def test_the_new_annotation_passes_ruff_and_is_proven(tmp_path):
    guide = (ROOT / "docs/contributing.md").read_text().partition("## Adding an annotation")[2]
    fences = [each for each in MarkdownIt().parse(guide) if each.type == "fence"]
    module, exports, section, commands = fences
    package = "snippets/annotated_agents"
    shutil.copytree(ROOT / package, tmp_path / package)
    shutil.copy(ROOT / "snippets/pyproject.toml", tmp_path / "snippets")
    tools = (ROOT / "pyproject.toml").read_text().partition("[tool.docwire]")[0]
    (tmp_path / "pyproject.toml").write_text(tools + SETTINGS)

    def file_of(fence):
        file = tmp_path / fence.info.split('"')[1]
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    file_of(module).write_text(module.content)
    file_of(section).write_text(section.content)
    imported, listed = (line[1:] for line in exports.content.splitlines(keepends=True))
    text = file_of(exports).read_text()
    text = text.replace("from annotated_agents", f"{imported}from annotated_agents", 1)
    file_of(exports).write_text(text.replace("__all__ = [\n", f"__all__ = [\n{listed}"))

    environment = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    for command in [*commands.content.splitlines(), "$ ruff format --check"]:
        done = subprocess.run(
            [sys.executable, "-m", *command.split()[1:]],
            cwd=tmp_path,
            env=environment | {"PYTHONPATH": str(tmp_path / "snippets")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert "| [Proven](actions.md#rounded) |" in file_of(section).read_text()
