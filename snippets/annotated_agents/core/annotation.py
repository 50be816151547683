"""Annotations attach themselves. Building an agent validates and applies them.

One rule says what a class or a method has: all that it inherits, and then its own. An annotation
that is the same as an inherited one, by `identified_by`, merges with it option by option. Any
other applies beside it. Only `Waive` takes one away.
"""

import copy
import dataclasses
import difflib
import inspect
import math
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

from annotated_agents.core.errors import BindingError, BindingWarning
from annotated_agents.core.hints import fits, shared_hints, type_name

_ATTACHED = "__agent_annotations__"
_STATED = "_stated_options"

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
    """Whether one class or function may have several."""
    identified_by: ClassVar[Sequence[str] | None] = ()
    """The options that must be equal for it to merge with an inherited one. None means all."""
    declares_action: ClassVar[bool] = False
    """Whether it makes a method an action or a tool."""

    @property
    def is_guard(self) -> bool:
        """Whether a direct call must not get round it, so that it wraps what it marks."""
        return False

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """Create the annotation or, without parentheses, attach one that has the defaults."""
        if len(args) == 1 and not kwargs and _can_be_decorated(args[0]):
            return cls()(args[0])
        created = super().__new__(cls)
        positional = [field.name for field in dataclasses.fields(cls) if not field.kw_only]
        vars(created)[_STATED] = {*positional[: len(args)], *kwargs}
        return created

    def __call__(self, target: _Target) -> _Target:
        """Attach this annotation, and return `target` itself."""
        holder = function_of(target)
        setattr(holder, _ATTACHED, (self, *_written_on(holder)))
        return target

    def merged_with(self, inherited: Self) -> Self:
        """Return a copy that takes each option that it does not state from an inherited one."""
        merged = copy.copy(self)
        taken = vars(inherited)[_STATED] - vars(self)[_STATED]
        vars(merged).update({name: getattr(inherited, name) for name in taken})
        vars(merged)[_STATED] = vars(self)[_STATED] | taken
        return merged


@dataclass(frozen=True)
class Waive(Decorator):
    """Drops annotations that a class or a method would inherit."""

    repeatable = True

    kind: type[Decorator] | None = None
    """The type to drop, such as `Security`; by default all. One beside this still applies."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        """Create the annotation. Its argument may be a class that is not one to be decorated."""
        if args and inspect.isclass(args[0]) and issubclass(args[0], Annotation):
            return object.__new__(cls)
        return super().__new__(cls, *args, **kwargs)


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

    @property
    def owner_class(self) -> type:
        """The class whose annotations cover the method."""
        return self.owner if inspect.isclass(self.owner) else type(self.owner)

    def annotations(self, kind: type[_Kind], *, with_class: bool = False) -> list[_Kind]:
        """Return the annotations of a kind that apply here, with the inherited ones first.

        Args:
            kind: The type of annotation.
            with_class: For a method, also returns those that it takes from its class.
        """
        written, _ = _inherited(self)
        layers = [each.annotations for each in written if each.is_on_method]
        if with_class or not self.method:
            layers[:0] = [each.annotations for each in written if not each.is_on_method]
        return _merged([[each for each in layer if isinstance(each, kind)] for layer in layers])

    def only(self, kind: type[_Kind], *, with_class: bool = False) -> _Kind | None:
        """Return the annotation of a kind that applies here, if there is one."""
        return next(iter(self.annotations(kind, with_class=with_class)), None)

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


def function_of(member: Any) -> Any:
    """Return the function inside a bound, static or class method, and anything else unchanged."""
    return getattr(member, "__func__", member)


def is_written_on(function: Any, kind: type) -> bool:
    """Return whether a function itself has an annotation of a kind, and does not inherit it."""
    return any(isinstance(each, kind) for each in _written_on(function))


def member_names(kind: type) -> list[str]:
    """Return the names that a class and its bases define, in the order of their definition."""
    bases = [base for base in reversed(kind.__mro__) if base is not object]
    return list(dict.fromkeys(name for base in bases for name in vars(base)))


def annotated_methods(source: Any) -> Iterator[tuple[Site, Callable[..., Any]]]:
    """Yield an object's annotated methods, bound, or else the function or method that is given."""
    if inspect.ismethod(source):
        yield Site(source.__self__, _name_of(source)), source
    elif inspect.isroutine(source):
        yield Site(source), source
    else:
        for name in member_names(type(source)):
            member, site = function_of(inspect.getattr_static(source, name)), Site(source, name)
            if callable(member) and not inspect.isclass(member) and site.annotations(Annotation):
                yield site, getattr(source, name)


def check_attached(site: Site, allowed: tuple[type, ...], place: str) -> None:
    """Check each annotation at a site, and raise for one that would have no effect there."""
    written, idle_waivers = _inherited(site)
    for waiver in idle_waivers:
        waiver.check(site)
        subject = f"@{waiver.kind.__name__}" if waiver.kind else "annotation"
        raise site.error(waiver, f"does nothing, since no {subject} is inherited")
    for layer in written:
        kinds = [type(each) for each in layer.annotations if not each.repeatable]
        for each in layer.annotations:
            if kinds.count(type(each)) > 1:
                raise site.error(each, "is given twice")
    for each in site.annotations(Decorator):
        if not isinstance(each, allowed):
            raise site.error(each, f"does nothing on {place}")
        each.check(site)


class _Layer(NamedTuple):
    """The annotations that are written on one class or one function."""

    is_on_method: bool
    annotations: list[Decorator]


def _written_on(holder: Any) -> tuple[Decorator, ...]:
    found: tuple[Decorator, ...] = getattr(function_of(holder), "__dict__", {}).get(_ATTACHED, ())
    return found


def _inherited(site: Site) -> tuple[list[_Layer], list[Waive]]:
    """Return the layers that reach a site, farthest first, and the waivers that drop nothing."""
    holders: list[tuple[bool, Any]] = []
    if inspect.isroutine(site.owner):
        holders.append((True, site.owner))
    else:
        for base in reversed(site.owner_class.__mro__):
            holders += [(False, base), (True, vars(base).get(site.method))]
    layers: list[_Layer] = []
    idle: list[Waive] = []
    for is_on_method, holder in holders:
        if not (written := _written_on(holder)):
            continue
        # A class cannot waive what is written on a method.
        reached = [each.annotations for each in layers if is_on_method or not each.is_on_method]
        for waiver in (each for each in written if isinstance(each, Waive)):
            if not any(waiver.kind in (None, type(each)) for layer in reached for each in layer):
                idle.append(waiver)
            for layer in reached:
                layer[:] = [each for each in layer if waiver.kind not in (None, type(each))]
        layers.append(_Layer(is_on_method, [each for each in written if type(each) is not Waive]))
    return layers, idle


def _merged(layers: list[list[Any]]) -> list[Any]:
    found: list[Any] = []
    for layer in layers:
        own = []
        for each in layer:
            same = next((n for n, other in enumerate(found) if _is_same(each, other)), None)
            own.append(each if same is None else each.merged_with(found.pop(same)))
        found += own
    return found


def _is_same(one: Decorator, other: Decorator) -> bool:
    if type(one) is not type(other):
        return False
    if one.identified_by is None:
        return one == other
    return all(getattr(one, name) == getattr(other, name) for name in one.identified_by)


def _name_of(method: Any) -> str:
    """Return the name under which a bound method's class has it, which need not be its own."""
    kind, function = Site(method.__self__).owner_class, inspect.unwrap(method.__func__)
    for name in (method.__name__, *member_names(kind)):
        for base in kind.__mro__:
            member = function_of(vars(base).get(name))
            if inspect.isfunction(member) and inspect.unwrap(member) is function:
                return str(name)
    return str(method.__name__)


def _can_be_decorated(value: object) -> bool:
    return inspect.isclass(value) or inspect.isroutine(value)
