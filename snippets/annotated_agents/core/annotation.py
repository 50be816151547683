"""Annotations only attach themselves. Building an agent validates and applies them."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from annotated_agents.core.errors import BindingError

_ATTACHED = "__agent_annotations__"

_Target = TypeVar("_Target")
_Kind = TypeVar("_Kind")


@dataclass(frozen=True)
class Annotation:
    """The base of every annotation. A direct subclass is valid only nested, or in `Annotated`."""


@dataclass(frozen=True)
class Decorator(Annotation):
    """An annotation that can stand above a class or function, with or without parentheses."""

    repeatable: ClassVar[bool] = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """Used bare, attach an instance with the defaults and give the decorated object back."""
        if len(args) == 1 and not kwargs and _can_be_decorated(args[0]):
            return cls()(args[0])
        return super().__new__(cls)

    def __call__(self, target: _Target) -> _Target:
        """Attach this annotation, and return `target` itself."""
        holder = getattr(target, "__func__", target)
        setattr(holder, _ATTACHED, (self, *vars(holder).get(_ATTACHED, ())))
        return target


@dataclass(frozen=True)
class Site:
    """Where an annotation stands, so that an error can name the place."""

    owner: Any
    """The instance, or the plain function, that is being bound."""
    method: str = ""

    def __str__(self) -> str:
        name = getattr(self.owner, "__name__", type(self.owner).__name__)
        return f"{name}.{self.method}" if self.method else name

    def error(self, annotation: Annotation, problem: str, member: str = "") -> BindingError:
        """Return an error that names the class, the method, the annotation and its member."""
        subject = f"@{type(annotation).__name__}{'.' * bool(member)}{member}"
        return BindingError(f"{self}: {subject} {problem}")


def attached(target: Any, kind: type[_Kind]) -> list[_Kind]:
    """Return the annotations of a kind on a function or class, from the top down.

    A class inherits each type of annotation from the nearest base that has it.
    """
    holders = target.__mro__ if inspect.isclass(target) else [getattr(target, "__func__", target)]
    found: list[_Kind] = []
    for holder in holders:
        nearer = {type(each) for each in found}
        own = getattr(holder, "__dict__", {}).get(_ATTACHED, ())
        found += (each for each in own if isinstance(each, kind) and type(each) not in nearer)
    return found


def only(target: Any, kind: type[_Kind]) -> _Kind | None:
    """Return the annotation of a kind on a function or class, if it has one."""
    return next(iter(attached(target, kind)), None)


def annotated_methods(owner: object) -> Iterator[tuple[Site, Callable[..., Any]]]:
    """Yield an object's annotated methods, bound, in the order of their definition."""
    names = dict.fromkeys(name for base in reversed(type(owner).__mro__) for name in vars(base))
    for name in names:
        member = inspect.getattr_static(owner, name)
        if not inspect.isclass(member) and attached(member, Annotation):
            yield Site(owner, name), getattr(owner, name)


def refuse_repeats(target: Any, site: Site) -> None:
    """Raise if an annotation stands twice where only one of them could act."""
    seen = set()
    for each in attached(target, Decorator):
        if type(each) in seen and not each.repeatable:
            raise site.error(each, "is given twice")
        seen.add(type(each))


def _can_be_decorated(value: object) -> bool:
    return inspect.isclass(value) or inspect.isroutine(value)
