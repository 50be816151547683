"""Findings and errors as plain values, and the functions that make their text safe to print."""

import difflib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

_LONGEST_TEXT = 20_000
_LONGEST_LINE = 2_000
_WORKFLOW_COMMAND = re.compile(r"((?:^|[\r\n])[^\S\r\n]*+:(?=:)|##(?=\[))")


class Location(NamedTuple):
    """A line of a file, whose path is relative to the project's root."""

    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.path}:{self.line}"


@dataclass(frozen=True, order=True, slots=True)
class Finding:
    """One fault: a contract that fails, a malformed page or a stale file."""

    where: Location
    cause: str
    fix: str = ""
    detail: str = ""
    """A diff or a call stack."""

    def __str__(self) -> str:
        parts = [f"{self.where}: {self.cause}", self.detail, self.fix and f"  fix: {self.fix}"]
        return "\n".join(shortened(part) for part in parts if part)


class FindingError(Exception):
    """An exception that carries a finding out of code that cannot continue."""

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


def shortened(text: str) -> str:
    """Cut the middle out of a flood of text, and the end off each of its very long lines."""
    if len(text) <= _LONGEST_TEXT:
        return text
    half = _LONGEST_TEXT // 2
    text = f"{text[:half]}\n… {len(text) - 2 * half:,} characters left out …\n{text[-half:]}"
    lines = text.split("\n")
    return "\n".join(f"{x[:_LONGEST_LINE]}…" if len(x) > _LONGEST_LINE else x for x in lines)


def printable(text: str) -> str:
    """Escape the lone surrogates by which Python holds a file name that is not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def is_github_actions() -> bool:
    """Whether GitHub Actions is reading our output."""
    return os.environ.get("GITHUB_ACTIONS") == "true"


def inert(text: str) -> str:
    """On GitHub Actions, put a space into anything that the runner would obey as a command."""
    return _WORKFLOW_COMMAND.sub(r"\1 ", text) if is_github_actions() else text
