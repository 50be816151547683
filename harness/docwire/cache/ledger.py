"""Keep the fingerprints behind the cached results, and find the inputs that have changed."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from docwire.cache.fingerprints import UNKNOWN, fingerprint
from docwire.cache.model import Inputs, Key, Kind, ObservedInputs
from docwire.cache.outline import Body, Outline, outline_of


@dataclass
class Changes:
    """The inputs that have changed since their fingerprints were stored."""

    keys: set[Key] = field(default_factory=set)
    bodies: dict[str, frozenset[Body]] = field(default_factory=dict)
    """For each file that was edited only inside its functions, those functions as they were."""

    def touch(self, inputs: Inputs) -> bool:
        """Whether the changes could affect a run that has these inputs."""
        if inputs.is_volatile or not self.keys.isdisjoint(inputs.keys):
            return True
        if inputs.is_partial or inputs.functions is None:
            return bool(self.bodies or (self.keys and inputs.is_partial))
        return any(
            body.first <= line <= body.last
            for file, line in (inputs.functions if self.bodies else ())
            for body in self.bodies.get(file, ())
        )


@dataclass
class Ledger:
    """The fingerprint of each input, stored once for all the results that depend on it."""

    fingerprints: dict[Key, str] = field(default_factory=dict)
    outlines: dict[str, Outline] = field(default_factory=dict)

    def enter(self, observed: ObservedInputs) -> Inputs:
        """Record the fingerprints that a run has seen, and return the run's inputs."""
        for key, seen in observed.fingerprints.items():
            if self.fingerprints.setdefault(key, seen) != seen:
                self.fingerprints[key] = UNKNOWN
        return observed.inputs

    def close(self, in_use: set[Key]) -> None:
        """Prepare the ledger for storage: drop unused inputs, and outline new source files."""
        # Variables are fingerprinted here, since pytest and docwire add to a worker's environment.
        variables = {key: fingerprint(key) for key in in_use if key.kind is Kind.VARIABLE}
        self.fingerprints = {x: self.fingerprints.get(x, UNKNOWN) for x in in_use} | variables
        earlier, self.outlines = self.outlines, {}
        for key in (key for key in in_use if key.kind is Kind.SOURCE):
            outline = earlier.get(key.name) or _read_outline(key.name)
            if outline and self.fingerprints[key] == fingerprint(key):
                self.outlines[key.name] = outline

    def advance(self) -> Changes:
        """Take every fingerprint again, and return what has changed."""
        changes = Changes()
        for key, before in self.fingerprints.items():
            now = self.fingerprints[key] = fingerprint(key)
            if now != before and not (key.kind is Kind.SOURCE and self._is_local(key, changes)):
                changes.keys.add(key)
        return changes

    def _is_local(self, key: Key, changes: Changes) -> bool:
        """Whether only function bodies changed in a file. If so, add them to `changes`."""
        old, new = self.outlines.pop(key.name, None), _read_outline(key.name)
        if old is None or new is None or old.skeleton != new.skeleton:
            return False
        self.outlines[key.name] = new
        if old.whole != new.whole:
            changes.bodies[key.name] = old.bodies - new.bodies
        return True


def _read_outline(file: str) -> Outline | None:
    with suppress(OSError):
        return outline_of(Path(file).read_bytes())
    return None
