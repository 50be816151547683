"""A project's root, and which of its files are pages."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from docwire.findings import UsageError, printable
from docwire.project.settings import PYPROJECT, Settings, read_settings
from docwire.project.site import SITE_FILES, Site, read_site

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdown", ".mkdn", ".mkd")
_PAGE_SUFFIXES = (*MARKDOWN_SUFFIXES, ".py")
_OTHER_DOCUMENTS = (".rst", ".ipynb", ".mdx", ".qmd")
_UNSEARCHED = ("node_modules", "__pycache__")
_DEEPEST_SITE = 3


@dataclass(frozen=True)
class Project:
    """A project's root, settings and site, which together decide how a page is read."""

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
                return cls(root, settings, read_site(root, settings.site))
        root = roots[0] if roots else start
        return cls(root, Settings(), read_site(root))

    @property
    def docs_dir(self) -> Path:
        """The folder that pages are in unless `paths` says otherwise."""
        return self.site.docs_dir if self.site else self.root / "docs"

    def relative(self, file: Path | str) -> str:
        """Return the name by which findings and the catalog know a file."""
        return os.path.relpath(file, self.root).replace(os.sep, "/")

    def site_of(self, path: str) -> Site | None:
        """Return the site if a page is in its `docs_dir`, and so is written in its Markdown."""
        is_inside = Path(os.path.normpath(self.root / path)).is_relative_to(self.docs_dir)
        return self.site if is_inside and is_markdown(path) else None

    def is_published(self, path: str) -> bool:
        """Whether the built site has this page."""
        site = self.site_of(path)
        return site is not None and site.builds(Path(os.path.normpath(self.root / path)))

    def page_paths(self) -> list[str]:
        """Return the configured pages, in page order."""
        return sorted({page for files in self._configured() for page in self._pages(files)})

    def omissions(self) -> list[str]:
        """Describe the documents that may hold examples and are not read, each with the reason."""
        files = {self.relative(file) for files in self._configured() for file in files}
        excluded = {path for path in files if self._is_excluded(path)}
        kinds = {
            "in `exclude`": sorted(path for path in excluded if is_markdown(path)),
            "not Markdown": sorted(x for x in files - excluded if x.endswith(_OTHER_DOCUMENTS)),
        }
        notes = [
            f"{paths[0]} ({reason})"
            if len(paths) == 1
            else f"{len(paths)} files ({reason}; the first is {paths[0]})"
            for reason, paths in kinds.items()
            if paths
        ]
        if self.site and self.settings.paths is None and not self.docs_dir.is_dir():
            notes.append(f"the site's pages ({self.relative(self.docs_dir)} does not exist)")
        if others := sorted(self._other_sites()):
            sites = others[0] if len(others) == 1 else f"{others[0]} and {len(others) - 1} more"
            notes.append(f'the site of {sites} (not configured; set site = "{others[0]}")')
        return notes

    def _configured(self) -> Iterator[list[Path]]:
        """Yield the files of each entry of `paths`, or of its default."""
        if self.settings.paths is None:
            yield [file for file in self.files_under(self.docs_dir) if file.suffix.lower() != ".py"]
            yield [file for file in self.root.iterdir() if file.name.lower() == "readme.md"]
        for pattern in self.settings.paths or ():
            named = self.root / pattern
            matches = (
                [named] if named.exists() or os.path.isabs(pattern) else self.root.glob(pattern)
            )
            found = [match for match in matches if match.exists()]
            if not found:
                where = self.settings.locate(pattern)
                raise UsageError(f"{where}: `paths` names `{pattern}`, which does not exist")
            yield from (list(self.files_under(match)) for match in found)

    def _other_sites(self) -> Iterator[str]:
        """Yield the configuration files of unread sites, unless `paths` chose the pages."""
        if self.site and self.settings.paths is not None:
            return
        for folder, folders, files in os.walk(self.root):
            is_deep = len(Path(folder).relative_to(self.root).parts) >= _DEEPEST_SITE
            folders[:] = [] if is_deep or "pyvenv.cfg" in files else _searched(folders)
            for path in (self.relative(Path(folder, name)) for name in SITE_FILES if name in files):
                if not self._is_excluded(path) and not self._is_our_site(path):
                    yield path

    def _is_our_site(self, path: str) -> bool:
        """Whether a file configures our pages. MkDocs and Zensical may each have such a file."""
        if self.site is None or (self.root / path).parent != self.site.folder:
            return False
        other = self.site if path == self.site.file else read_site(self.root, path)
        return other is not None and other.docs_dir == self.docs_dir

    def named_paths(self, named: Iterable[Path]) -> list[str]:
        """Return the pages in what the user named. A file that is named is never excluded."""
        pages: set[str] = set()
        for path in (Path(os.path.abspath(each)) for each in named):
            if not path.is_relative_to(self.root):
                path = path.resolve()  # Within the project, a link keeps its own name.
            if path.is_dir():
                pages.update(self._pages(self.files_under(path)))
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
        paths = {Path(os.path.normpath(self.root / head)) for head in heads}
        # pytest reads `[` and `::` in an argument as part of a test's id, and xdist needs UTF-8.
        odd = {x for x in paths if re.search(r"\[|::", x.name) or printable(x.name) != x.name}
        return sorted(paths - odd | {path.parent for path in odd})

    def files_under(self, path: Path) -> Iterator[Path]:
        """Yield files, except hidden ones, virtual environments and the built site."""
        if path.is_file():
            yield path
        above: dict[str, frozenset[str]] = {}
        for folder, folders, files in os.walk(path, followlinks=True):
            real = os.path.realpath(folder)
            ancestors = above.get(os.path.dirname(folder), frozenset())
            built = self.site is not None and real == str(self.site.site_dir)
            if real in ancestors or built or "pyvenv.cfg" in files:
                folders.clear()
                continue
            above[folder] = ancestors | {real}
            folders[:] = _searched(folders)
            yield from (Path(folder, name) for name in files if not name.startswith("."))

    def _pages(self, files: Iterable[Path]) -> Iterable[str]:
        """Keep the pages. One in a folder that links reach by several names is kept once."""
        pages: dict[tuple[str, str], str] = {}
        for file in files:
            path = self.relative(file) if file.suffix.lower() in _PAGE_SUFFIXES else ""
            if path and not self._is_excluded(path):
                pages.setdefault((os.path.realpath(file.parent), file.name), path)
        return pages.values()

    def _is_excluded(self, path: str) -> bool:
        for written in self.settings.exclude:
            pattern = written.removeprefix("./").rstrip("/")
            if f"{path}/".startswith(f"{pattern}/"):  # As a plain path, even if it has brackets.
                return True
            # `**/` also stands for no folder at all.
            for variant in {pattern, pattern.replace("**/", "")}:
                if fnmatchcase(path, variant) or fnmatchcase(path, f"{variant}/*"):
                    return True
        return False


def _searched(folders: list[str]) -> list[str]:
    return sorted(name for name in folders if not name.startswith(".") and name not in _UNSEARCHED)


def is_markdown(path: str) -> bool:
    """Whether a file's name is that of a Markdown page."""
    return path.lower().endswith(MARKDOWN_SUFFIXES)
