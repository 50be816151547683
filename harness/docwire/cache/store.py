"""The one cache: answers to requests, kept for as long as their inputs are unchanged."""

import os
import pickle
import threading
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from docwire.cache.ledger import Changes, Ledger
from docwire.cache.model import Inputs, ObservedInputs
from docwire.project.freezing import without_gc


@dataclass
class _Entry:
    inputs: Inputs = field(default_factory=Inputs)
    answers: dict[Hashable, object] = field(default_factory=dict)


class Section:
    """The answers of one kind of worker, by topic. Those of a topic hold or go together."""

    _lock = threading.Lock()

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._shared = Inputs()
        self._entries: dict[Hashable, _Entry] = {}
        self._asked: set[Hashable] = set()

    def answers(self, topic: Hashable) -> dict[Hashable, object]:
        """Return the answers on a topic, by request."""
        self._asked.add(topic)
        return self._entries.setdefault(topic, _Entry()).answers

    def add(
        self, topic: Hashable, request: Hashable, answer: object, observed: ObservedInputs | None
    ) -> None:
        """Keep an answer, with what it depends on."""
        self.answers(topic)[request] = answer
        self._enter(self._entries[topic].inputs, observed)

    def add_shared(self, observed: ObservedInputs | None) -> None:
        """Note inputs on which every answer depends, such as those of a worker's imports."""
        self._enter(self._shared, observed)

    def inputs(self, topic: Hashable) -> Inputs | None:
        """Return all that the answers on a topic depend on, or None if there are none."""
        if (entry := self._entries.get(topic)) is None or not entry.answers:
            return None
        inputs = Inputs()
        inputs.add(self._shared)
        inputs.add(entry.inputs)
        return inputs

    def discard(self, changes: Changes) -> None:
        """Forget the answers that may no longer hold."""
        if changes.touch(self._shared):
            self._shared, self._entries = Inputs(), {}
        self._entries = {x: e for x, e in self._entries.items() if not changes.touch(e.inputs)}
        self._asked = set()

    def prune(self) -> Iterator[Inputs]:
        """Forget the topics that this run has not needed, and yield the inputs of the rest."""
        if self._asked:
            self._entries = {x: each for x, each in self._entries.items() if x in self._asked}
        yield self._shared
        yield from (entry.inputs for entry in self._entries.values())

    def _enter(self, inputs: Inputs, observed: ObservedInputs | None) -> None:
        if observed:
            with self._lock:
                inputs.add(self._ledger.enter(observed))


class Cache:
    """What pages, trials of contracts and trials of tests have answered."""

    def __init__(self, surroundings: str = "") -> None:
        """A cache that is to be saved needs a digest of all that decides how examples are run."""
        self.surroundings = surroundings
        self._ledger = Ledger()
        self.pages, self.docs, self.tests = (Section(self._ledger) for _ in range(3))

    @property
    def is_watched(self) -> bool:
        """Whether workers must note the inputs of their answers."""
        return bool(self.surroundings)

    @classmethod
    def load(cls, file: Path, surroundings: str) -> "Cache":
        """Return a saved cache, less whatever a change since may have touched."""
        with suppress(Exception):  # Whatever is wrong with it, a full run fixes it.
            cache: Cache = pickle.loads(file.read_bytes())
            if cache.surroundings == surroundings:
                changes = cache._ledger.advance()
                for section in cache._sections:
                    section.discard(changes)
                return cache
        return cls(surroundings)

    def save(self, file: Path) -> None:
        """Keep the cache for the next run. A project that cannot be written to goes without."""
        in_use = [inputs for section in self._sections for inputs in section.prune()]
        with without_gc():
            self._ledger.close({key for inputs in in_use for key in inputs.keys})
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.with_name(".gitignore").write_text("*\n")
            draft = file.with_name(f"draft-{os.getpid()}")
            draft.write_bytes(pickle.dumps(self))
            draft.replace(file)

    @property
    def _sections(self) -> tuple[Section, ...]:
        return self.pages, self.docs, self.tests
