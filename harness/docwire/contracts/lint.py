"""Run ruff once over all Python contracts, and report at the pages' lines."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

from docwire.findings import Finding, UsageError
from docwire.pages.lines import Line
from docwire.pages.model import Group, Page, Runner
from docwire.project.layout import Project

# Rules that are right for a module and wrong for an example: it asserts, prints, awaits at the top
# level, imports where it needs to, and has no docstring, package or file name of its own.
_NOT_FOR_EXAMPLES = (
    "S101,T201,B018,F704,PLE1142,E402,D1,INP001,N999,CPY001,PLR2004,ERA001,E262,E265"
)


def lint(project: Project, pages: Sequence[Page]) -> list[Finding]:
    """Lint each group as one module, under the project's own ruff configuration."""
    if find_spec("ruff") is None:
        raise UsageError(f"{project.settings.locate('lint')}: `lint` needs ruff: pip install ruff")
    groups = [group for page in pages for group in page.groups if any(_code(group))]
    with tempfile.TemporaryDirectory() as folder:
        for number, group in enumerate(groups):
            code = "".join(f"{line.text}\n" for line in _code(group))
            Path(folder, f"{number}.py").write_text(code, encoding="utf-8")
        arguments = ["--no-cache", "--no-fix", "--no-fix-only", "--output-format=json"]
        done = subprocess.run(
            [
                sys.executable,
                "-m",
                "ruff",
                "check",
                *arguments,
                f"--extend-ignore={_NOT_FOR_EXAMPLES}",
                folder,
            ],
            cwd=project.root,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
    if done.returncode not in (0, 1):
        raise UsageError(f"{project.settings.locate('lint')}: ruff failed: {done.stderr.strip()}")
    findings = []
    for complaint in json.loads(done.stdout):
        group = groups[int(Path(complaint["filename"]).stem)]
        fixtures = (name for contract in group for name in contract.options.fixtures)
        if complaint["code"] == "F821" and any(
            f"`{name}`" in complaint["message"] for name in fixtures
        ):
            continue
        lines = list(_code(group))
        line = lines[min(complaint["location"]["row"], len(lines)) - 1]
        findings.append(Finding(line.where, f"{complaint['code']} {complaint['message']}"))
    return findings


def _code(group: Group) -> Iterator[Line]:
    """Yield a group's Python, except for blocks that are skipped or are meant not to compile."""
    for contract in group:
        is_sketch = contract.options.skip or contract.options.raises == "SyntaxError"
        if contract.runner is Runner.PYTHON and not is_sketch:
            yield from contract.code
