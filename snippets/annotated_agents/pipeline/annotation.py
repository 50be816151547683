"""The base class of the annotations that add stages to an action or a tool."""

import inspect
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, ClassVar, TypeVar, cast

from annotated_agents.core.annotation import Decorator
from annotated_agents.core.errors import BindingError
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.direct_calls import wrap_guarded_methods, wrapped

_Target = TypeVar("_Target")


class Place(Flag):
    """The kinds of class and method that an annotation may decorate."""

    AGENT = auto()
    ROLE = auto()
    ACTION = auto()
    METHOD = auto()
    """A method of a role or an agent that is not an action."""
    TOOL = auto()
    """A tool, or a class that has tools."""


@dataclass(frozen=True)
class ActionAnnotation(Decorator):
    """An annotation that needs nothing but the action, and so works in all three families."""

    places: ClassVar[Place]

    def __init_subclass__(cls) -> None:
        """Refuse a hook that does not have the parameters with which it was declared."""
        for name in (name for name in vars(cls) if name.startswith("bind")):
            declared = getattr(super(cls, cls), name, vars(cls)[name])
            wanted, given = (each.__code__ for each in (declared, vars(cls)[name]))
            if given.co_argcount != wanted.co_argcount:
                names = ", ".join(wanted.co_varnames[: wanted.co_argcount])
                raise BindingError(f"{cls.__name__}.{name} must take ({names})")

    def __call__(self, target: _Target) -> _Target:
        """Attach this annotation. A guard also wraps the function, or the class's methods."""
        super().__call__(target)
        if not self.is_guard:
            return target
        if inspect.isclass(target):
            wrap_guarded_methods(target)
            return target
        return cast(_Target, wrapped(target))

    def bind_action(self, action: Action) -> None:
        """Hook: apply this to the decorated action or tool, or to each of the decorated class."""


def bind_annotations(action: Action) -> list[Any]:
    """Apply all that an action or a tool has or inherits, and return those annotations."""
    found = action.site.annotations(ActionAnnotation, with_class=True)
    for annotation in found:
        action.is_guarded |= annotation.is_guard
        annotation.bind_action(action)
    return found
