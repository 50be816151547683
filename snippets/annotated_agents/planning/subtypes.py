"""Compare declared types, for what a value alone cannot show."""

import inspect
import typing
from typing import Any

from typing_extensions import is_typeddict

from annotated_agents.core.hints import alternatives


def may_be(made: Any, needed: Any) -> bool:
    """Return whether a value that is declared as one type may turn out to be of another."""
    return is_subtype(made, needed) or (not is_nominal(needed) and is_subtype(needed, made))


def is_nominal(kind: Any) -> bool:
    """Return whether a type is or holds a `NewType` or `TypedDict`, which no value can confirm."""
    if isinstance(kind, typing.NewType) or is_typeddict(kind):
        return True
    return any(map(is_nominal, typing.get_args(kind)))


def is_subtype(kind: Any, base: Any) -> bool:
    """Return whether every value of one type is also a value of another."""
    if kind == base or base is Any:
        return True
    if isinstance(kind, typing.NewType):
        return is_subtype(kind.__supertype__, base)
    origin, wanted = typing.get_origin(kind) or kind, typing.get_origin(base) or base
    given, expected = _arguments(kind), _arguments(base)
    if is_typeddict(base) or (expected and not given):
        return any(is_subtype(each, base) for each in getattr(kind, "__orig_bases__", ()))
    if not _is_subclass(origin, wanted):
        return False
    if len(expected) == 1:  # The items of a tuple, or else the first argument, such as the keys.
        given = given if origin is tuple else given[:1]
        expected *= len(given)
    return not expected or (len(given) == len(expected) and all(map(_covers, expected, given)))


def _covers(base: Any, kind: Any) -> bool:
    return all(
        any(is_subtype(each, side) for side in alternatives(base)) for each in alternatives(kind)
    )


def _arguments(kind: Any) -> tuple[Any, ...]:
    return tuple(each for each in typing.get_args(kind) if each is not ...)


def _is_subclass(kind: Any, base: Any) -> bool:
    if not (inspect.isclass(kind) and inspect.isclass(base)) or base is object:
        return False
    is_protocol = getattr(base, "_is_protocol", False)
    return base in kind.__mro__ or (not is_protocol and issubclass(kind, base))
