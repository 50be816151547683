import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "snippets/examples").glob("*.py"))
each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)


@each_example
def test_it_runs_as_a_program_and_prints_what_it_says(example, tmp_path):
    done = subprocess.run(
        [sys.executable, "-W", "error", example],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )

    assert (done.returncode, done.stderr) == (0, "")
    lines = (line.strip() for line in example.read_text().splitlines())
    assert done.stdout.splitlines() == [line[4:] for line in lines if line.startswith("# > ")]


@each_example
def test_a_page_uses_it(example):
    path = example.relative_to(ROOT).as_posix()
    pages = "\n".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))

    assert f"<!-- contract: {path} -->" in pages or f'--8<-- "{path}' in pages
