"""What `check --changed` keeps between runs, and when it may be trusted."""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import docwire
from docwire.pages.model import Group, Page
from docwire.project.layout import Project
from docwire.sessions.outcomes import Outcome, Run, State
from docwire.sessions.trial_cache import TrialCache

_FILE = ".pytest_cache/d/docwire/last-check"


@dataclass
class _Stored:
    surroundings: str
    group_digests: dict[str, str] = field(default_factory=dict)
    outside_files: dict[str, tuple[int, int]] = field(default_factory=dict)
    run: Run = field(default_factory=Run)
    memo: TrialCache = field(default_factory=TrialCache)


class Cache:
    """The last check. It is dropped whole if anything but a page has changed since."""

    def __init__(self, project: Project, pages: Sequence[Page], *, reuse: bool) -> None:
        self._file = project.root / _FILE
        self._pages = pages
        self._digests = {group[0].id: _digest(group) for page in pages for group in page.groups}
        # Taken before anything runs, so that an edit made during the run is seen by the next.
        surroundings = _surroundings(project, pages)
        stored = self._load() if reuse else None
        is_current = (
            stored is not None
            and stored.surroundings == surroundings
            and stored.outside_files == _stamps(stored.outside_files)
        )
        self._stored = stored if stored and is_current else _Stored(surroundings)
        self.memo = self._stored.memo
        self.memo.groups = {
            group: memo for group, memo in self.memo.groups.items() if self._is_unchanged(group)
        }

    def changed_pages(self) -> list[Page]:
        """Return the pages with a contract that is new, has changed or did not hold."""
        return [page for page in self._pages if not all(map(self._still_holds, page.groups))]

    def complete(self, run: Run) -> None:
        """Add to a run of the changed pages what the others did last time."""
        earlier = self._stored.run
        changed = {page.path for page in self.changed_pages()}
        for page in (page for page in self._pages if page.path not in changed):
            run.outcomes |= {each.id: earlier.outcomes[each.id] for each in page.contracts}
            run.reused_pages.add(page.path)
        run.imported_earlier = earlier.imported_earlier | earlier.imported
        run.loaded_files |= earlier.loaded_files

    def save(self, run: Run) -> None:
        """Keep a run for the next one. A project that cannot be written to goes without."""
        files = _stamps(run.loaded_files) | self._stored.outside_files
        stored = _Stored(self._stored.surroundings, self._digests, files, run, self.memo)
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.with_name(".gitignore").write_text("*\n")
            draft = self._file.with_name(f"draft-{os.getpid()}")
            draft.write_bytes(pickle.dumps(stored))
            draft.replace(self._file)

    def _load(self) -> _Stored | None:
        with suppress(Exception):  # Whatever is wrong with it, a full run fixes it.
            stored: _Stored = pickle.loads(self._file.read_bytes())
            return stored
        return None

    def _is_unchanged(self, group: str) -> bool:
        return self._stored.group_digests.get(group) == self._digests.get(group)

    def _still_holds(self, group: Group) -> bool:
        outcomes = self._stored.run.outcomes
        return self._is_unchanged(group[0].id) and all(
            outcomes.get(contract.id, Outcome(State.FAILED)).state is not State.FAILED
            for contract in group
        )


def _digest(group: Group) -> str:
    """Leave line numbers out, so that a prose edit changes nothing."""
    return _hash(
        (each.id, each.language, each.options, [line.text for line in each.code]) for each in group
    )


def _surroundings(project: Project, pages: Sequence[Page]) -> str:
    """Digest the interpreter, what is installed, and every file of the project but its pages."""
    catalog = project.settings.catalog
    apart = {page.path for page in pages if not page.path.endswith(".py")}
    apart |= {catalog.page, catalog.data} if catalog else set()
    files = [*project.files_under(project.root), *Path(docwire.__file__).parent.rglob("*.py")]
    own = _stamps(str(file) for file in files if project.relative(file) not in apart)
    installed = sorted(
        entry.name
        for folder in filter(os.path.isdir, sys.path)
        for entry in os.scandir(folder)
        if entry.name.endswith((".dist-info", ".egg-info", ".pth"))
    )
    return _hash(
        [sys.executable, sys.version, os.environ.get("PYTHONPATH"), installed, sorted(own.items())]
    )


def _stamps(files: Iterable[str]) -> dict[str, tuple[int, int]]:
    stamps = {}
    for file in files:
        with suppress(OSError):
            status = os.stat(file)
            # Unlike the time of modification, the time of change cannot be set back.
            stamps[file] = (status.st_ctime_ns, status.st_size)
    return stamps


def _hash(values: Iterable[object]) -> str:
    return hashlib.sha256(repr(list(values)).encode()).hexdigest()
