"""Read type hints, and check values against them."""

import inspect
import sys
import typing
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import StrEnum
from types import UnionType
from typing import Annotated, Any, TypeVar
from weakref import WeakKeyDictionary

from typing_extensions import Format, get_annotations, is_typeddict

from annotated_agents.core.errors import BindingError

_Kind = TypeVar("_Kind")
_evaluated: WeakKeyDictionary[Any, Mapping[str, Any]] = WeakKeyDictionary()


def type_hints(target: Any, place: object) -> dict[str, Any]:
    """Return the evaluated annotations of a function or class."""
    try:
        hints = typing.get_type_hints(target, include_extras=True)
        return {name: unaliased(hint) for name, hint in hints.items()}
    except NameError as error:
        raise BindingError(f"{place}: a type cannot be resolved: {error}") from None


def field_hints(kind: type) -> Iterator[tuple[str, Any]]:
    """Yield the fields of a class and its bases, each with its type.

    A type that names something which only a type checker imports is yielded as text.
    """
    for base in reversed(kind.__mro__):
        module = getattr(sys.modules.get(base.__module__), "__dict__", {})
        for name, hint in get_annotations(base, format=Format.FORWARDREF).items():
            text = getattr(hint, "__forward_arg__", hint)
            try:
                # Postponed annotations quote a type that is already in quotes a second time.
                while isinstance(text, str):
                    text = eval(text, {**vars(base), **module})
                yield name, unaliased(text)
            except (NameError, AttributeError, SyntaxError, TypeError):
                yield name, str(text)


def loose_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return a signature for its parameters alone, even if one of its types does not exist."""
    if sys.version_info >= (3, 14):
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def unaliased(hint: Any, enclosing: tuple[Any, ...] = ()) -> Any:
    """Return a type in which each `type X = …` stands for its value, unless it is recursive."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if type(alias := origin or hint).__name__ == "TypeAliasType":
        if alias in enclosing:
            return hint
        value = alias.__value__
        given = dict(zip(alias.__type_params__, arguments, strict=False))
        if given and (used := getattr(value, "__parameters__", ())):
            value = value[tuple(given.get(each, each) for each in used)]
        return unaliased(value, (*enclosing, alias))
    if origin is Annotated:
        return Annotated[unaliased(arguments[0], enclosing), *arguments[1:]]
    if origin in (None, typing.Literal, Callable):
        return hint
    plain = tuple(unaliased(each, enclosing) for each in arguments)
    if plain == arguments:
        return hint
    return (typing.Union if origin is UnionType else origin)[plain]


def shared_hints(target: Any, place: object) -> Mapping[str, Any]:
    """Return `type_hints`, evaluated only once, for a class or function that agents share."""
    if target not in _evaluated:
        _evaluated[target] = type_hints(target, place)
    return _evaluated[target]


def signature_of(function: Callable[..., Any], place: object) -> inspect.Signature:
    """Return a signature whose types are evaluated, and whose parameters can be passed by name."""
    hints = type_hints(function, place)
    parameters = []
    for name, each in inspect.signature(function).parameters.items():
        if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
            raise BindingError(f"{place}: `{each}` cannot be passed by name")
        parameters.append(each.replace(annotation=hints.get(name, Any)))
    return inspect.Signature(parameters, return_annotation=hints.get("return", Any))


def markers(hint: Any, kind: type[_Kind]) -> list[_Kind]:
    """Return the markers of a kind in an `Annotated` type. A bare class stands for its defaults."""
    extras = (kind() if extra is kind else extra for extra in metadata(hint))
    return [extra for extra in extras if isinstance(extra, kind)]


def metadata(hint: Any) -> list[Any]:
    """Return what `Annotated` adds to a type, or to any side of a union."""
    if typing.get_origin(hint) in (typing.Union, UnionType):
        return [extra for side in typing.get_args(hint) for extra in metadata(side)]
    return list(getattr(hint, "__metadata__", ()))


def alternatives(hint: Any) -> list[Any]:
    """Return the sides of a union, or else the one type, without `Annotated`."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return alternatives(arguments[0])
    if origin in (typing.Union, UnionType):
        return [each for side in arguments for each in alternatives(side)]
    return [hint]


def fits(value: Any, hint: Any) -> bool:
    """Return whether a value already has a type. Text does not count as a collection."""
    return any(_fits(value, each) for each in alternatives(hint))


def check_arguments(function: Any, given: Mapping[str, Any], place: object) -> None:
    """Raise for an argument of the wrong type, such as text for a list, or a negative count."""
    for name, hint in shared_hints(function, place).items():
        if name in given and not fits(given[name], hint):
            kind = type(given[name]).__name__
            raise BindingError(f"{place}: `{name}` must be {type_name(hint)}, not this {kind}")
        if isinstance(given.get(name), int) and given[name] < 0:
            raise BindingError(f"{place}: `{name}` must be at least 0, not {given[name]}")


def type_name(hint: Any) -> str:
    """Return a type as a person would write it."""
    return " | ".join(map(_name, alternatives(hint)))


def _fits(value: Any, hint: Any) -> bool:
    kind, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if kind is typing.Literal:
        return value in arguments
    if isinstance(kind, typing.NewType):
        return fits(value, kind.__supertype__)
    if kind is Any or not inspect.isclass(kind) or getattr(kind, "_is_protocol", False):
        return True
    if kind in (int, float):
        return isinstance(value, int | kind) and not isinstance(value, bool)
    if issubclass(kind, StrEnum):
        return value in list(kind)
    if is_typeddict(kind):
        return isinstance(value, dict) and vars(kind)["__required_keys__"] <= value.keys()
    return isinstance(value, kind) and _contents_fit(value, kind, arguments)


def _contents_fit(value: Any, kind: type, arguments: tuple[Any, ...]) -> bool:
    if kind is type and arguments:
        return arguments[0] is Any or issubclass(
            value, typing.get_origin(arguments[0]) or arguments[0]
        )
    if len(arguments) == 2 and issubclass(kind, Mapping):
        return all(
            fits(key, arguments[0]) and fits(each, arguments[1]) for key, each in value.items()
        )
    if len(arguments) == 1 and issubclass(kind, Collection):
        return not isinstance(value, str) and all(fits(each, arguments[0]) for each in value)
    return True


def _name(hint: Any) -> str:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin and origin is not Callable:
        return f"{_name(origin)}[{', '.join(map(type_name, arguments))}]"
    return "None" if hint is type(None) else str(getattr(hint, "__name__", hint))
