"""Spare the garbage collector the objects that live as long as the process."""

import functools
import gc
from collections.abc import Callable
from typing import Any


def freeze() -> None:
    """Call `gc.freeze`, without hiding the frozen objects from code that searches for them.

    Hypothesis, for one, asks who refers to an object, and warns if nothing seems to.
    """
    gc.freeze()
    for name in ("get_objects", "get_referrers"):
        if not hasattr(search := getattr(gc, name), "__wrapped__"):
            setattr(gc, name, _thawing(search))


def _thawing(search: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(search)
    def thawed(*args: Any, **kwargs: Any) -> Any:
        gc.unfreeze()
        return [each for each in search(*args, **kwargs) if each is not args]

    return thawed
