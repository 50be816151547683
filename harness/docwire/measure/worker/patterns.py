"""Compile in the worker the regular expressions that a fork has, so that no later fork must.

Many libraries compile theirs on first use, which can take far longer than a test.
"""

import re
import warnings
from contextlib import suppress
from typing import NamedTuple


class Patterns(NamedTuple):
    """Some regular expressions, each with its flags."""

    sources: tuple[tuple[str, int], ...]


class SharedPatterns:
    """Knows which regular expressions the worker has tried to compile."""

    def __init__(self) -> None:
        self._known = set(_cached())

    def new(self) -> Patterns:
        """In a fork, return those that the worker lacks."""
        return Patterns(tuple(each for each in _cached() if each not in self._known))

    def compile(self, patterns: Patterns) -> None:
        """Put patterns in the cache of `re`. One that warns is left out, so that it warns again."""
        self._known.update(patterns.sources)
        with warnings.catch_warnings(action="error"):
            for source, flags in patterns.sources:
                with suppress(Warning, re.error, RecursionError):
                    re.compile(source, flags)


def _cached() -> list[tuple[str, int]]:
    # The cache is private. Without it, forks only do their own compiling.
    keys = list(getattr(re, "_cache", ()))
    return [key[1:] for key in keys if len(key) == 3 and key[0] is str and type(key[2]) is int]
