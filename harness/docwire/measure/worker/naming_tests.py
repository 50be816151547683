"""Find the tests whose own source names an option."""

import functools
import inspect
import re
import tokenize
from collections.abc import Iterable
from types import CodeType

import pytest

from docwire.measure.trial.trial import InstrumentedLibrary
from docwire.options.model import Target
from docwire.options.symbols import subclasses_below

_WORD = re.compile(r"\w+|(?<![\w-])--?\w[\w-]*")
_KEYWORD = re.compile(r"""(\w+)(?:=(?!=)|["']:)""")
"""A keyword argument, or a key of a dictionary that may hold some."""


def tests_that_name(
    targets: Iterable[Target], items: Iterable[pytest.Item], library: InstrumentedLibrary
) -> dict[str, tuple[Target, ...]]:
    """Return the targets that each test names, in its body or its decorators."""
    spellings = {target: _spellings(target, library) for target in targets}

    @functools.cache
    def named_in(code: CodeType) -> tuple[Target, ...]:
        # `inspect.getsource` would tokenize each test, which takes about as long as running it.
        last = max(end or 0 for _, end, _, _ in code.co_positions())
        source = "".join(_lines(code.co_filename)[code.co_firstlineno - 1 : last])
        words, keywords = set(_WORD.findall(source)), {"", *_KEYWORD.findall(source)}
        return tuple(
            x for x, (key, names) in spellings.items() if key in keywords and names & words
        )

    functions = {item.nodeid: getattr(item, "function", None) for item in items}
    codes = {
        x: getattr(inspect.unwrap(each), "__code__", None) for x, each in functions.items() if each
    }
    return {test: named_in(code) for test, code in codes.items() if code and named_in(code)}


def _spellings(target: Target, library: InstrumentedLibrary) -> tuple[str, set[str]]:
    """Return the keyword that a test must pass, if any, and names of which it must spell one."""
    if option := library.frameworks.options.get(target.whole):
        return "", {target.member.lstrip("$"), *option.spellings}
    symbol = library.library.entry_at(target.symbol).signature.symbol
    below = subclasses_below(symbol) if inspect.isclass(symbol) else ()
    return target.member, {target.symbol.rpartition(".")[2], *(each.__name__ for each in below)}


@functools.cache
def _lines(file: str) -> list[str]:
    """Read the file itself. `linecache` may hold it already, and would hide it as an input."""
    try:
        with tokenize.open(file) as source:
            return source.readlines()
    except OSError:  # The test was generated.
        return []
