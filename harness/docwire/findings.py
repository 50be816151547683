"""What docwire has to say about a project, as plain values."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Location(NamedTuple):
    """A line of a file, whose path is relative to the project's root."""

    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True, order=True, slots=True)
class Finding:
    """One thing that does not hold."""

    where: Location
    cause: str
    fix: str = ""
    detail: str = ""
    """A diff or a call stack."""

    def __str__(self) -> str:
        parts = [f"{self.where}: {self.cause}", self.detail, self.fix and f"  fix: {self.fix}"]
        return "\n".join(part for part in parts if part)


class FindingError(Exception):
    """Carries a finding out of code that cannot go on."""

    def __init__(self, where: Location, cause: str, fix: str = "", detail: str = "") -> None:
        super().__init__(where, cause, fix, detail)
        self.finding = Finding(where, cause, fix, detail)

    def __str__(self) -> str:
        return str(self.finding)


class UsageError(Exception):
    """The command line or the configuration is wrong."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a clause that names the nearest choice, or nothing if none is near."""
    nearest = difflib.get_close_matches(word, sorted(choices), n=1)
    return f" (did you mean `{nearest[0]}`?)" if nearest else ""


def diff(old: Iterable[str], new: Iterable[str], old_name: str, new_name: str) -> str:
    """Return a unified diff of two sequences of lines."""
    return "\n".join(
        difflib.unified_diff(list(old), list(new), old_name, new_name, n=2, lineterm="")
    )
