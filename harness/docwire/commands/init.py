"""`docwire init`."""

from pathlib import Path

from docwire.editing.edits import Edit, apply_edits, remove_drafts
from docwire.findings import UsageError
from docwire.pages.lines import read_lines
from docwire.pages.reader import read_page
from docwire.project.layout import Project
from docwire.project.settings import PYPROJECT, Settings, read_settings
from docwire.project.site import read_site

_CONFIGURATION = """\
[tool.docwire]
# To measure which options really act, name your library's classes and functions:
# [tool.docwire.catalog]
# page = "{docs}/status.md"
# symbols = ["your_library"]"""
_PAGE = """\
# Contracts

`docwire check` runs every block that is tagged as this one is, and fails if it does not hold.
Replace it with an example of your own library.

{opening}
words = "docs that are true".split()
assert len(words) == 4
```"""


def init(root: Path) -> int:
    """Add whichever of the configuration and a first contract is missing."""
    settings = read_settings(root)
    project = Project(
        root, settings or Settings(), read_site(root, settings.site if settings else "")
    )
    edits = []
    if settings is None:
        lines = read_lines(root, PYPROJECT) if (root / PYPROJECT).exists() else []
        count = len(lines) - (bool(lines) and not lines[-1].text)
        table = _CONFIGURATION.format(docs=project.relative(project.docs_dir)).split("\n")
        edits.append(Edit(PYPROJECT, count + 1, None, ("", *table) if count else tuple(table)))
    if not any(read_page(project, path).groups for path in project.page_paths()):
        edits.append(_first_contract(project))
    remove_drafts(root, [edit.path for edit in edits])
    written = apply_edits(root, edits)
    for path in written:
        print(f"Wrote {path}")
    print(f"{'Now' if written else 'Already set up:'} run `docwire check`.")
    return 0


def _first_contract(project: Project) -> Edit:
    folders = [project.root / path for path in project.settings.paths or ()]
    folder = next((each for each in folders if each.is_dir()), project.docs_dir)
    path = project.relative(folder / "contracts.md")
    if (project.root / path).exists():
        raise UsageError(f"{path} exists but holds no contract; tag a block in it, or move it")
    # The comment renders on any site; the braces need SuperFences.
    is_plain = project.site is not None and not project.site.has_superfences
    opening = "<!-- contract -->\n```python" if is_plain else "```python {.contract}"
    return Edit(path, 1, None, tuple(_PAGE.format(opening=opening).split("\n")))
