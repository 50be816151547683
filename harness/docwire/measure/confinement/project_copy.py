"""A private copy of the project, to which a worker's imports and relative paths lead."""

import os
import shutil
import stat
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

from docwire.findings import UsageError
from docwire.project.files import project_entries


class ProjectCopy:
    """The project again, under its whole real path, inside another folder."""

    def __init__(self, root: Path, folder: str, needed: Collection[str], scratch: str) -> None:
        """Copy the project to `folder`, without `scratch`. Paths in `needed` are never linked."""
        self.folder = folder
        self.root = Path(f"{folder}{root}")
        self._real_root = root
        try:
            self.root.mkdir(parents=True)
            self._link_neighbours(needed, scratch)
            for path, is_own in project_entries(str(root), needed, [scratch]):
                self._add(path, is_own=is_own)
        except OSError as error:
            raise UsageError(
                f"the project cannot be copied to {os.path.dirname(scratch)}: {error.strerror}. "
                "Trials run in a copy, so make room there, or set TMPDIR to another folder"
            ) from None

    def real(self, text: str) -> str:
        """Return a path or a text with the project's real paths in place of the copy's."""
        return text.replace(self.folder, "")

    def copied(self, path: str) -> str:
        """Return where a path is in the copy, or the path itself if it has not been copied."""
        real = os.path.realpath(path)
        if not os.path.isabs(path) or not Path(real).is_relative_to(self._real_root):
            return path
        copy = self.folder + real
        return copy if os.path.exists(copy) and os.path.realpath(copy) == copy else path

    def enter(self) -> None:
        """Point the working directory and every way of importing the project at the copy."""
        os.chdir(self.copied(os.getcwd()))
        os.environ["PWD"] = os.getcwd()
        moved = {each: self.copied(each) for each in sys.path}
        sys.path[:] = moved.values()
        sys.meta_path.insert(0, _CopyFinder(self))
        # A child process reads the `.pth` files again, but `PYTHONPATH` comes before them.
        given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        paths = [*map(self.copied, given), *(new for old, new in moved.items() if new != old)]
        if paths:
            os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(paths))

    def _add(self, path: str, *, is_own: bool) -> None:
        copy = self.folder + path
        with suppress(FileNotFoundError):  # An editor's temporary file may be gone already.
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                os.symlink(self._link_target(path), copy)
            elif is_own and stat.S_ISDIR(mode):
                os.mkdir(copy)
            elif is_own and stat.S_ISREG(mode) and os.access(path, os.R_OK):
                shutil.copy2(path, copy)
            else:
                os.symlink(path, copy)

    def _link_target(self, link: str) -> str:
        """Return the target for a link's copy, which stays inside the copy if it can."""
        real = os.path.realpath(link)
        if not Path(real).is_relative_to(self._real_root):
            return real
        written = os.readlink(link)
        return self.folder + real if os.path.isabs(written) else written

    def _link_neighbours(self, needed: Collection[str], scratch: str) -> None:
        """Link what stands beside the project, so that a path such as `../data` can be read."""
        for parent in _enclosing_folders(self._real_root, needed):
            with suppress(PermissionError):
                for each in parent.iterdir():
                    if not any(Path(x).is_relative_to(each) for x in (self._real_root, scratch)):
                        os.symlink(each, f"{self.folder}{each}")


def _enclosing_folders(root: Path, needed: Collection[str]) -> Iterator[Path]:
    """Yield the project's parent, and the folders up to its repository or to a `needed` path."""
    repository = next((x for x in (root, *root.parents) if (x / ".git").exists()), root)
    top = Path(os.path.commonpath([repository, *needed]))
    for parent in root.parents:
        is_shared = parent == parent.parent or parent.stat().st_mode & stat.S_ISVTX
        if parent.is_relative_to(top) or (parent == root.parent and not is_shared):
            yield parent


class _CopyFinder:
    """Finds in the copy what an editable install's import hook finds in the project."""

    def __init__(self, copy: ProjectCopy) -> None:
        self._copy = copy

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is not None:
            return None  # A submodule is found in its package's folder.
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or type(spec.loader) is not SourceFileLoader or not spec.origin:
            return spec
        if (origin := self._copy.copied(spec.origin)) == spec.origin:
            return spec
        folders = spec.submodule_search_locations
        moved = None if folders is None else [*map(self._copy.copied, folders)]
        return spec_from_file_location(name, origin, submodule_search_locations=moved)
