"""Compile in the worker the regular expressions that a fork has, so that no later fork must.

Many libraries compile theirs on first use, which can take far longer than a test.
"""

import re
import warnings
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple

# This is private. Without it, each fork only has to do its own compiling.
_CACHE: dict[tuple[Any, ...], object] = getattr(re, "_cache", {})


class Patterns(NamedTuple):
    """Some regular expressions, each with its flags."""

    sources: tuple[tuple[str, int], ...]

    def compile(self) -> None:
        """Put them in the cache of `re`. One that warns is left out, so that it warns again."""
        for source, flags in self.sources:
            with suppress(Warning, re.error), warnings.catch_warnings(action="error"):
                re.compile(source, flags)


def latest_pattern() -> object:
    """Return a mark for `patterns_after`."""
    return next(reversed(_CACHE), None)


def patterns_after(mark: object) -> Patterns:
    """Return what has been compiled since. In a fork, touching the rest would copy them."""
    keys = []
    with suppress(RuntimeError):  # Another thread is compiling one.
        keys = [*takewhile(lambda key: key != mark, reversed(_CACHE))]
    return Patterns(tuple(key[1:] for key in keys if [*map(type, key[1:])] == [str, int]))
