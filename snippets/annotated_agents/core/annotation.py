"""Annotations only attach themselves. Building an agent validates and applies them."""

import dataclasses
import difflib
import inspect
import math
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from annotated_agents.core.errors import BindingError, BindingWarning
from annotated_agents.core.hints import fits, shared_hints, type_name

_ATTACHED = "__agent_annotations__"

_Target = TypeVar("_Target")
_Kind = TypeVar("_Kind")


@dataclass(frozen=True)
class Annotation:
    """The base class of every annotation.

    A direct subclass is not a decorator: it is passed to another annotation, or put in `Annotated`.
    """

    ranges: ClassVar[Mapping[str, tuple[float, float]]] = {}
    """The least and greatest value of a numeric member, where that is not zero and up."""

    def check(self, site: "Site") -> None:
        """Raise unless each member, and each of a nested annotation, has its type and range."""
        hints = shared_hints(type(self), site)
        for member in (field.name for field in dataclasses.fields(self)):
            value = getattr(self, member)
            if not fits(value, hints[member]):
                # The value stays out of the message, since it may be a key in the wrong place.
                problem = f"must be {type_name(hints[member])}, not this {type(value).__name__}"
                raise site.error(self, problem, member)
            least, most = self.ranges.get(member, (0, math.inf))
            if hints[member] is not Any and fits(value, float) and not least <= value <= most:
                limits = f"at least {least}" if most == math.inf else f"from {least} to {most}"
                raise site.error(self, f"must be {limits}, not {value}", member)
            for nested in value if isinstance(value, list | tuple) else [value]:
                if isinstance(nested, Annotation):
                    nested.check(site)


@dataclass(frozen=True)
class Decorator(Annotation):
    """An annotation that decorates a class or function, with or without parentheses."""

    repeatable: ClassVar[bool] = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """Create the annotation or, without parentheses, attach one that has the defaults."""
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
    """The place where an annotation was written, so that an error can name it."""

    owner: Any
    """The instance or plain function that is being bound, or a workflow's name."""
    method: str = ""

    def __str__(self) -> str:
        name = getattr(self.owner, "__name__", type(self.owner).__name__)
        name = self.owner if isinstance(self.owner, str) else name
        return f"{name}.{self.method}" if self.method else name

    def error(self, annotation: Annotation, problem: str, member: str = "") -> BindingError:
        """Return an error that names the class, the method, the annotation and its member."""
        subject = ".".join(filter(None, (f"@{type(annotation).__name__}", member)))
        return BindingError(f"{self}: {subject} {problem}")

    def warn(self, annotation: Annotation, problem: str, member: str = "") -> None:
        """Issue a `BindingWarning` that names the same things as `error`."""
        warnings.warn(str(self.error(annotation, problem, member)), BindingWarning, stacklevel=2)

    def require_known(
        self, annotation: Annotation, member: str, name: str, known: Collection[str], kind: str
    ) -> None:
        """Raise unless a member names something that exists."""
        if name not in known:
            problem = f"names `{name}`, which is not {kind}{suggestion(name, known)}"
            raise self.error(annotation, problem, member)


def suggestion(name: str, known: Collection[str]) -> str:
    """Return the end of a message about an unknown name."""
    if close := difflib.get_close_matches(name, list(known), n=1):
        return f"; did you mean `{close[0]}`?"
    return f"; there are: {', '.join(known)}" if known else ""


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
    bases = [base for base in reversed(type(owner).__mro__) if base is not object]
    for name in dict.fromkeys(name for base in bases for name in vars(base)):
        member = inspect.getattr_static(owner, name)
        if not inspect.isclass(member) and attached(member, Annotation):
            yield Site(owner, name), getattr(owner, name)


def check_attached(target: Any, site: Site, allowed: tuple[type, ...], place: str) -> None:
    """Check each annotation on a target, and raise for one that would have no effect there."""
    seen = set()
    for each in attached(target, Decorator):
        if not isinstance(each, allowed):
            raise site.error(each, f"does nothing on {place}")
        if type(each) in seen and not each.repeatable:
            raise site.error(each, "is given twice")
        seen.add(type(each))
        each.check(site)


def _can_be_decorated(value: object) -> bool:
    return inspect.isclass(value) or inspect.isroutine(value)
