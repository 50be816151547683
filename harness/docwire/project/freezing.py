"""Spare the garbage collector the work in which it would find nothing."""

import functools
import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


def freeze() -> None:
    """Call `gc.freeze`, without hiding the frozen objects from code that searches for them.

    Hypothesis, for one, asks who refers to an object, and warns if nothing seems to.
    """
    gc.freeze()
    for name in ("get_objects", "get_referrers"):
        if not hasattr(search := getattr(gc, name), "__wrapped__"):
            setattr(gc, name, _thawing(search))


@contextmanager
def without_gc() -> Iterator[None]:
    """Save time in work that makes many objects, and hardly any garbage in reference cycles."""
    thresholds = gc.get_threshold()
    gc.set_threshold(0)  # Unlike `gc.disable`, this is seldom done by the code that is imported.
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _thawing(search: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(search)
    def thawed(*args: Any, **kwargs: Any) -> Any:
        gc.unfreeze()
        return [each for each in search(*args, **kwargs) if each is not args]

    return thawed
