"""What `check --changed` keeps between runs, and when it may be trusted.

A page's outcomes hold while nothing has changed that its whole run looked at. One page may build on
what another left in a module, so no less will do. But a trial starts from a clean process. So a
page whose groups were all recorded in trials also holds while their own inputs are unchanged.
"""

import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import docwire
from docwire.cache.fingerprints import digest, fingerprint
from docwire.cache.ledger import Changes, Ledger
from docwire.cache.model import Inputs, Key, Kind
from docwire.contracts.group_run import skip_reason
from docwire.measure.caching import TrialCache
from docwire.measure.trial.guard import is_secret
from docwire.measure.trial.model import Example
from docwire.pages.model import Group, Page, Runner
from docwire.project.layout import Project
from docwire.sessions.outcomes import Outcome, Run, State

_FILE = ".pytest_cache/d/docwire/last-check"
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


@dataclass
class Trials:
    """The answers of both kinds of measuring pool, and the state of what they depend on."""

    docs: TrialCache = field(default_factory=TrialCache)
    tests: TrialCache = field(default_factory=TrialCache)
    ledger: Ledger = field(default_factory=Ledger)
    is_watched: bool = False


@dataclass
class _StoredPage:
    digests: list[str]
    outcomes: dict[str, Outcome]
    inputs: Inputs | None
    """Those of the whole run that the page was part of, or None once any has changed."""


@dataclass
class _Stored:
    surroundings: str
    pages: dict[str, _StoredPage] = field(default_factory=dict)
    group_digests: dict[str, str] = field(default_factory=dict)
    imported: dict[str, str] = field(default_factory=dict)
    trials: Trials = field(default_factory=lambda: Trials(is_watched=True))


class Cache:
    """The last check, less whatever a change since may have touched."""

    def __init__(self, project: Project, pages: Sequence[Page], *, reuse: bool) -> None:
        self._file = project.root / _FILE
        self._pages = pages
        self._digests = {group[0].id: _digest(group) for page in pages for group in page.groups}
        # Taken before anything runs, so that an edit made during the run is seen by the next.
        surroundings = _surroundings(project, pages)
        stored = self._load() if reuse else None
        is_usable = stored is not None and stored.surroundings == surroundings
        self._stored = stored if stored and is_usable else _Stored(surroundings)
        self.trials = self._stored.trials
        self._discard(self.trials.ledger.advance())

    def changed_pages(self) -> list[Page]:
        """Return the pages whose contracts must be run."""
        return [page for page in self._pages if page.groups and page.path not in self._stored.pages]

    def complete(self, run: Run) -> None:
        """Add to a run of the changed pages what the others did last time."""
        for path, page in self._stored.pages.items():
            run.outcomes |= page.outcomes
            run.reused_pages.add(path)
        run.imported_earlier = dict(self._stored.imported)

    def save(self, run: Run) -> None:
        """Keep a run for the next one. A project that cannot be written to goes without."""
        stored, trials, inputs = self._stored, self.trials, Inputs(functions=None)
        for sighting in run.sightings:
            inputs.keys |= trials.ledger.enter(sighting).keys
        for page in self.changed_pages() if not run.has_lost_worker else ():
            outcomes = {x.id: run.outcomes.get(x.id, Outcome(State.FAILED)) for x in page.contracts}
            has_failed = any(each.state is State.FAILED for each in outcomes.values())
            if not has_failed and page.contracts[0].id.partition("::")[0] not in run.volatile_pages:
                stored.pages[page.path] = _StoredPage(self._page_digests(page), outcomes, inputs)
        stored.group_digests, stored.imported = self._digests, stored.imported | run.imported
        trials.ledger.close({key for each in self._all_inputs() for key in each.keys})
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

    def _discard(self, changes: Changes) -> None:
        stored, docs = self._stored, self.trials.docs
        docs.discard(changes)
        self.trials.tests.discard(changes)
        for example in [each for each in docs.entries if isinstance(each, Example)]:
            if stored.group_digests.get(example.id) != self._digests.get(example.id):
                del docs.entries[example]
        earlier, stored.pages = stored.pages, {}
        for page in self._pages:
            if (kept := earlier.get(page.path)) and kept.digests == self._page_digests(page):
                if kept.inputs and changes.touch(kept.inputs):
                    kept.inputs = None
                if kept.inputs or all(map(self._is_unaffected, page.groups)):
                    stored.pages[page.path] = kept

    def _is_unaffected(self, group: Group) -> bool:
        """Whether a group runs nothing, or passed a trial whose inputs are all unchanged."""
        if all(each.runner is Runner.NONE or skip_reason(each) for each in group):
            return True
        entry = self.trials.docs.entries.get(Example(group[0].id, len(group)))
        if entry is None or entry.inputs.is_volatile or None not in entry.answers:
            return False
        # A trial runs without secrets, so with one the real run may take another path.
        keys = entry.inputs.keys | self.trials.docs.start_up.keys
        names = (key.name for key in keys if key.kind is Kind.VARIABLE and key.name in os.environ)
        wants_secret = any(is_secret(name, os.environ[name]) for name in names)
        return not (wants_secret or entry.answers[None].observation.invalid)

    def _page_digests(self, page: Page) -> list[str]:
        return [self._digests[group[0].id] for group in page.groups]

    def _all_inputs(self) -> Iterator[Inputs]:
        shared = {id(page.inputs): page.inputs for page in self._stored.pages.values()}
        yield from filter(None, shared.values())
        for cache in (self.trials.docs, self.trials.tests):
            yield cache.start_up
            yield from (entry.inputs for entry in cache.entries.values())


def _digest(group: Group) -> str:
    """Leave line numbers out, so that a prose edit changes nothing."""
    return digest(
        (each.id, each.language, each.options, skip_reason(each), [x.text for x in each.code])
        for each in group
    )


def _surroundings(project: Project, pages: Sequence[Page]) -> str:
    """Digest what decides how every example is run: the interpreter, docwire and the settings."""
    folders = {project.root, *project.root.parents}
    folders.update(folder for page in pages for folder in (project.root / page.path).parents)
    files = [folder / name for folder in folders for name in _PYTEST_FILES]
    files = [*filter(Path.is_file, files), *Path(docwire.__file__).parent.rglob("*.py")]
    stamps = sorted((str(file), fingerprint(Key(Kind.CONTENT, str(file)))) for file in files)
    variables = sorted(x for x in os.environ.items() if x[0].startswith(_INTERPRETER_VARIABLES))
    return digest([sys.executable, sys.version, os.getcwd(), variables, stamps])
