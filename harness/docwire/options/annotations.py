"""What type annotations say about options: the keys of a `TypedDict`, and the possible values."""

import inspect
import sys
import types
import typing
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from inspect import Parameter
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format

    # An annotation is evaluated on demand, and may use a name that only type checkers import.
    _SIGNATURE_FORMAT = {"annotation_format": Format.FORWARDREF}
    _FORMAT = {"format": Format.FORWARDREF}
else:
    _SIGNATURE_FORMAT: dict[str, Any] = {}
    _FORMAT: dict[str, Any] = {}

_WRAPPERS = {"Annotated", "Required", "NotRequired", "ReadOnly", "Final"}


class _Absent:
    """The type of `ABSENT`."""


ABSENT = _Absent()
"""The placeholder default of a `TypedDict` key that is not required."""


def signature(symbol: Any) -> inspect.Signature:
    """Return a callable's signature, whether or not its annotations can be evaluated."""
    return inspect.signature(symbol, **_SIGNATURE_FORMAT)


def of(owner: type) -> dict[str, Any]:
    """Return a class's annotations, whether or not they can be evaluated."""
    return inspect.get_annotations(owner, **_FORMAT)


def is_typed_dict(value: object) -> bool:
    """Whether a value is a `TypedDict` class, from `typing` or from `typing_extensions`."""
    return inspect.isclass(value) and issubclass(value, dict) and hasattr(value, "__total__")


def evaluated(annotation: Any, module: str) -> Any:
    """Evaluate an annotation if it was written as a string. Return None if that fails."""
    text = getattr(annotation, "__forward_arg__", annotation)
    if not isinstance(text, str):
        return annotation
    # A name that is imported only for type checkers often comes from `typing`.
    names = vars(typing) | vars(sys.modules.get(module, typing))
    with suppress(Exception):
        holder = types.SimpleNamespace(__annotations__={"it": text})
        return typing.get_type_hints(holder, names, include_extras=True)["it"]
    return None


def declared_keys(typed_dict: Any) -> list[Parameter]:
    """Return the keys of a `TypedDict` as keyword-only parameters."""
    parameters = []
    for name, annotation in of(typed_dict).items():
        text = getattr(annotation, "__forward_arg__", "")
        # `__required_keys__` misses `Required` and `NotRequired` in a string annotation.
        is_required = "NotRequired[" not in text and (
            name in typed_dict.__required_keys__ or "Required[" in text
        )
        default = Parameter.empty if is_required else ABSENT
        hint = evaluated(annotation, typed_dict.__module__) or text
        with suppress(ValueError):  # A key that is not an identifier cannot be a keyword.
            parameters.append(
                Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=_bare(hint))
            )
    return parameters


def unpacked(annotation: Any, module: str) -> Any:
    """Return the `TypedDict` in `Unpack[…]`, or None for any other annotation."""
    annotation = evaluated(annotation, module)
    if _form_name(annotation) != "Unpack":
        return None
    inner = evaluated(typing.get_args(annotation)[0], module)
    inner = typing.get_origin(inner) or inner
    return inner if is_typed_dict(inner) else None


def choices(annotation: Any, module: str) -> dict[str, Any]:
    """Return the literals and enum members that an annotation allows, by their label."""
    return {label(each): each for each in _choices(annotation, module, set())}


def label(value: object) -> str:
    """Return the name under which the catalog lists a literal or an enum member."""
    return value.name if isinstance(value, Enum) else str(value) or repr(value)


def _choices(annotation: Any, module: str, seen: set[int]) -> Iterator[Any]:
    annotation = _bare(evaluated(annotation, module))
    if type(annotation).__name__ == "TypeAliasType" and id(annotation) not in seen:
        with suppress(Exception):  # An alias is evaluated lazily, and may use an undefined name.
            yield from _choices(annotation.__value__, module, {*seen, id(annotation)})
    elif inspect.isclass(annotation) and issubclass(annotation, Enum):
        yield from annotation
    elif _form_name(annotation) == "Literal":
        yield from typing.get_args(annotation)
    elif typing.get_origin(annotation) in (typing.Union, types.UnionType):
        for part in typing.get_args(annotation):
            yield from _choices(part, module, seen)


def _bare(annotation: Any) -> Any:
    while _form_name(annotation) in _WRAPPERS:
        annotation = typing.get_args(annotation)[0]
    return annotation


def _form_name(annotation: Any) -> str:
    """Return a special form's name, which is the same in `typing` and `typing_extensions`."""
    return str(getattr(typing.get_origin(annotation), "__name__", ""))
