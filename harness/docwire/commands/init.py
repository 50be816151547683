"""`docwire init`."""

import json
from dataclasses import replace
from pathlib import Path

from docwire.commands.project_guess import guess_packages, guess_tests
from docwire.editing.edits import Edit, apply_edits, remove_drafts
from docwire.findings import UsageError
from docwire.pages.faults import DOCUMENTED_FORM
from docwire.pages.lines import read_lines
from docwire.pages.reader import read_page
from docwire.project.layout import Project
from docwire.project.settings import PYPROJECT, CatalogSettings, Settings, read_settings
from docwire.project.site import read_site

_DATA_FILE = "docwire.json"
_WITHOUT_CATALOG = """\
[tool.docwire]
# To measure which options really act, name your library:
# [tool.docwire.catalog]
# page = "{docs}/status.md"
# packages = ["your_library"]"""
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
    catalog = settings.catalog if settings else _guess_catalog(project)
    if settings is None:
        lines = read_lines(root, PYPROJECT) if (root / PYPROJECT).exists() else []
        count = len(lines) - (bool(lines) and not lines[-1].text)
        table = _configuration(project, catalog)
        edits.append(Edit(PYPROJECT, count + 1, None, ("", *table) if count else tuple(table)))
    has_tests = bool(catalog and catalog.tests)
    needs_contract = not any(read_page(project, path).groups for path in project.page_paths())
    # Docs that are not MkDocs' belong to another tool, whose build a new page may break.
    has_docs = project.docs_dir.is_dir() and any(project.docs_dir.iterdir())
    if needs_contract and (project.site or not (has_docs or has_tests)):
        edits.append(_first_contract(project))
        needs_contract = False
    remove_drafts(root, [edit.path for edit in edits])
    written = apply_edits(root, edits)
    for path in written:
        print(f"Wrote {path}")
    if needs_contract and not has_tests:
        print(f"Tag an example in README.md as {DOCUMENTED_FORM}, or set `paths` or `tests`.")
    if catalog and settings is None:
        tests = f"the tests in {', '.join(catalog.tests)}" if has_tests else "your contracts"
        print(f"The catalog will measure {', '.join(catalog.packages)} by {tests}.")
        print(f"Now run `docwire update`, and commit {catalog.page or catalog.data}.")
        print("From then on, `docwire check` fails when an option regresses.")
    else:
        print(f"{'Now' if written else 'Already set up:'} run `docwire check`.")
    return 0


def _guess_catalog(project: Project) -> CatalogSettings | None:
    if not (packages := guess_packages(project.root)):
        return None
    tests = guess_tests(project.root, packages)
    catalog = CatalogSettings(packages=tuple(packages), tests=tuple(tests))
    page = project.docs_dir / "status.md"
    if project.site and page.is_relative_to(project.root) and not page.exists():
        return replace(catalog, page=project.relative(page))
    return replace(catalog, data=_DATA_FILE)


def _configuration(project: Project, catalog: CatalogSettings | None) -> list[str]:
    if catalog is None:
        return _WITHOUT_CATALOG.format(docs=project.relative(project.docs_dir)).split("\n")
    values = {key: getattr(catalog, key) for key in ("page", "data", "packages", "tests")}
    keys = (f"{key} = {json.dumps(x, ensure_ascii=False)}" for key, x in values.items() if x)
    return ["[tool.docwire]", "", "[tool.docwire.catalog]", *keys]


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
