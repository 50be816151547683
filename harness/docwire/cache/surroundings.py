"""Digest all that may decide how any example runs. After a change to it, nothing is reused."""

import hashlib
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import docwire
from docwire.cache.fingerprints import digest, fingerprint
from docwire.cache.model import Key, Kind
from docwire.project.files import project_entries
from docwire.project.layout import Project

_PYTEST_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "conftest.py",
)
_INTERPRETER_VARIABLES = (
    "PYTHON",
    "PYTEST_ADDOPTS",
    "PYTEST_PLUGINS",
    "PYTEST_DISABLE",
    "LANG",
    "LC_",
    "TZ",
    "LD_",
    "DYLD_",
)
"""The beginnings of the names that Python, pytest and C libraries read where we cannot watch."""


def surroundings(project: Project, pages: Collection[str]) -> str:
    """Return a digest of the interpreter, docwire, the settings and the project's data files."""
    folders = {project.root, *project.root.parents}
    folders.update(folder for page in pages for folder in (project.root / page).parents)
    files = [folder / name for folder in folders for name in _PYTEST_FILES]
    files = [*filter(Path.is_file, files), *Path(docwire.__file__).parent.rglob("*.py")]
    stamps = sorted((str(file), fingerprint(Key(Kind.CONTENT, str(file)))) for file in files)
    variables = sorted(x for x in os.environ.items() if x[0].startswith(_INTERPRETER_VARIABLES))
    data = list(_data_files(project, pages))
    return digest([sys.executable, sys.version, os.getcwd(), variables, stamps, data])


def _data_files(project: Project, pages: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield each file that is neither a page nor a Python module, since C code may read it unseen.

    These go by their content, because an example may write the same file in every run.
    """
    catalog, site = project.settings.catalog, project.site
    generated = [catalog.page, catalog.data, catalog.badge] if catalog else []
    left_out = {os.path.normpath(project.root / path) for path in (*pages, *generated) if path}
    left_out.update([str(site.site_dir)] if site else [])
    for path, is_own in project_entries(str(project.root), left_out=left_out):
        if os.path.isfile(path) and not path.endswith((".py", ".pyc")):
            yield path, _content(path) if is_own else fingerprint(Key(Kind.CONTENT, path))


def _content(path: str) -> str:
    with suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
