"""A project's root, and which of its files are pages."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from docwire.findings import UsageError
from docwire.project.settings import PYPROJECT, Settings, read_settings
from docwire.project.site import SITE_FILES, Site, read_site

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown", ".mkdn", ".mkd")
_PAGE_SUFFIXES = (*MARKDOWN_SUFFIXES, ".py")


@dataclass(frozen=True)
class Project:
    """Everything that decides how a page is read."""

    root: Path
    settings: Settings
    site: Site | None

    @classmethod
    def around(cls, start: Path) -> "Project":
        """Return the nearest project that holds `start`."""
        start = start.resolve()
        markers = (PYPROJECT, *SITE_FILES)
        roots = [
            folder
            for folder in (start, *start.parents)
            if any((folder / marker).is_file() for marker in markers)
        ]
        for root in roots:
            if settings := read_settings(root):
                return cls(root, settings, read_site(root))
        root = roots[0] if roots else start
        return cls(root, Settings(), read_site(root))

    @property
    def docs_dir(self) -> Path:
        """The folder that pages are in unless `paths` says otherwise."""
        return self.site.docs_dir if self.site else self.root / "docs"

    def relative(self, file: Path | str) -> str:
        """Return the name by which findings and the catalog know a file."""
        return os.path.relpath(file, self.root).replace(os.sep, "/")

    def is_published(self, path: str) -> bool:
        """Whether MkDocs renders this page."""
        return (
            self.site is not None
            and is_markdown(path)
            and Path(os.path.normpath(self.root / path)).is_relative_to(self.docs_dir)
        )

    def page_paths(self) -> list[str]:
        """Return the configured pages, in page order."""
        if self.settings.paths is None:
            readmes = [file for file in self.root.iterdir() if file.name.lower() == "readme.md"]
            return self._pages([*self.files_under(self.docs_dir), *readmes], MARKDOWN_SUFFIXES)
        files: list[Path] = []
        for pattern in self.settings.paths:
            named = self.root / pattern
            matches = (
                [named] if named.exists() or os.path.isabs(pattern) else self.root.glob(pattern)
            )
            found = [match for match in matches if match.exists()]
            if not found:
                where = self.settings.locate(pattern)
                raise UsageError(f"{where}: `paths` names `{pattern}`, which does not exist")
            files += (file for match in found for file in self.files_under(match))
        return self._pages(files, _PAGE_SUFFIXES)

    def named_paths(self, named: Iterable[Path]) -> list[str]:
        """Return the pages among files and folders that the user named; `exclude` spares a file."""
        pages = set()
        for path in map(Path.resolve, named):
            if path.is_dir():
                pages.update(self._pages(self.files_under(path), _PAGE_SUFFIXES))
            elif not path.exists():
                raise UsageError(f"{self.relative(path)}: no such file or folder")
            elif path.suffix.lower() in _PAGE_SUFFIXES:
                pages.add(self.relative(path))
            else:
                raise UsageError(f"{self.relative(path)}: neither a Markdown nor a Python file")
        return sorted(pages)

    def tops(self, pages: Iterable[str]) -> list[Path]:
        """Return a few paths that hold all the pages. pytest is slow when given thousands."""
        heads = {re.sub(r"^((?:\.\./)*+[^/]+)/.*", r"\1", page) for page in pages}
        return sorted(Path(os.path.normpath(self.root / head)) for head in heads)

    def files_under(self, path: Path) -> Iterator[Path]:
        """Yield files, but for hidden ones, virtual environments and the built site."""
        if path.is_file():
            yield path
        seen = set()
        for folder, folders, files in os.walk(path, followlinks=True):
            real = os.path.realpath(folder)
            built = self.site is not None and real == str(self.site.site_dir)
            if real in seen or built or "pyvenv.cfg" in files:
                folders.clear()
                continue
            seen.add(real)
            folders[:] = sorted(
                name
                for name in folders
                if not name.startswith(".") and name not in ("node_modules", "__pycache__")
            )
            yield from (Path(folder, name) for name in files if not name.startswith("."))

    def _pages(self, files: Iterable[Path], suffixes: tuple[str, ...]) -> list[str]:
        paths = {self.relative(file) for file in files if file.suffix.lower() in suffixes}
        return sorted(path for path in paths if not self._is_excluded(path))

    def _is_excluded(self, path: str) -> bool:
        for written in self.settings.exclude:
            pattern = written.removeprefix("./").rstrip("/")
            # `**/` also stands for no folder at all.
            for variant in {pattern, pattern.replace("**/", "")}:
                if fnmatchcase(path, variant) or fnmatchcase(path, f"{variant}/*"):
                    return True
        return False


def is_markdown(path: str) -> bool:
    """Whether a file's name is that of a Markdown page."""
    return path.lower().endswith(MARKDOWN_SUFFIXES)
