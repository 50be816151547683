"""What the frameworks share to patch themselves. The patches stay until the process ends."""

import functools
import sys
import traceback
from collections.abc import Callable, Container
from typing import Any

from docwire.options.frameworks.model import Action, Choose, Lookup
from docwire.project.modules import is_test_module


def wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace a method by `wrapper`, which gets the original in front of the arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, method)


def is_called_by(package: str, accessors: Container[str]) -> bool:
    """Whether it is a package's own code that makes a lookup, perhaps through some accessors.

    An example that reads its own setting back must go on seeing it, or that would be a proof.
    """
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = str(frame.f_globals.get("__name__"))
        top = module.partition(".")[0]
        if top == package and not module.startswith(__package__):
            return not is_test_module(module)
        if top != "docwire" and frame.f_code.co_name not in accessors:
            return False
    return False


def chosen_value(choose: Choose, lookup: Lookup) -> Any:
    """Return the value that a lookup is to give."""
    chosen = choose(lookup)
    if isinstance(chosen, Action):
        return lookup.value if chosen is Action.KEEP else lookup.default
    return chosen
