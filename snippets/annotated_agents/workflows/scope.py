"""The values that the agents of one run share."""

import inspect
import threading
import typing
from collections.abc import Callable, Iterator, MutableMapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar, overload

import pydantic

from annotated_agents.core.errors import ArgumentError
from annotated_agents.core.hints import fits, type_name
from annotated_agents.models.shapes import describe_errors

_Value = TypeVar("_Value")


class TypedKey(Generic[_Value]):
    """Subclass it to name a value and its type. The class itself is the key."""

    default: ClassVar[Any] = None
    """What is read while nothing has been written."""


Key = str | type[TypedKey[Any]]


def is_typed(key: object) -> bool:
    """Whether something is a typed key."""
    return inspect.isclass(key) and issubclass(key, TypedKey)


def key_name(key: Key) -> str:
    """Return a key as messages show it."""
    return key if isinstance(key, str) else key.__name__


def value_type(key: Key) -> Any:
    """Return the type that a key declares."""
    bases = getattr(key, "__orig_bases__", ())
    return next(
        (typing.get_args(base)[0] for base in bases if typing.get_origin(base) is TypedKey), Any
    )


def converted(value: Any, hint: Any, subject: str) -> Any:
    """Return a value as a type: text as a number, a flag or JSON, or a mapping as a record."""
    if fits(value, hint):
        return value
    problem = f"{subject} must be {type_name(hint)}"
    try:
        adapter = pydantic.TypeAdapter(list[hint], config={"coerce_numbers_to_str": True})
        with suppress(pydantic.ValidationError):
            if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
                return pydantic.TypeAdapter(hint).validate_json(value)
        return adapter.validate_python([value])[0]
    except pydantic.ValidationError as error:
        raise ArgumentError(f"{problem}: {describe_errors(error, skip=1)}") from None
    except pydantic.PydanticUserError:
        raise ArgumentError(f"{problem}, not {type(value).__name__}") from None


@dataclass
class _Pending:
    """Stands under a key while an asynchronous agent works on its value."""

    earlier: Any
    future: Future[Any] = field(default_factory=Future)
    worker: int | None = None


class Scope(MutableMapping[Any, Any]):
    """A mapping by text or `TypedKey`. Reading waits for a value that is on its way."""

    def __init__(self) -> None:
        self._values: dict[Key, Any] = {}
        self._lock = threading.Lock()

    @overload
    def __getitem__(self, key: type[TypedKey[_Value]]) -> _Value: ...

    @overload
    def __getitem__(self, key: str) -> Any: ...

    def __getitem__(self, key: Any) -> Any:
        value = self._values.get(key)
        while isinstance(value, _Pending):
            # The agent itself, or its error handler, would wait for ever.
            value = (
                value.earlier if value.worker == threading.get_ident() else value.future.result()
            )
        if value is None and (value := getattr(key, "default", None)) is None:
            raise KeyError(key)
        return value

    def __setitem__(self, key: Key, value: Any) -> None:
        """Write a value. None deletes the key."""
        value = _checked(key, value)
        with self._lock:
            self._values[key] = value

    def __delitem__(self, key: Key) -> None:
        self[key] = None

    def __contains__(self, key: Any) -> bool:
        """Whether a value has been written, or is on its way. This does not wait."""
        value = self._values.get(key)
        if isinstance(value, _Pending) and value.future.done() and not value.future.exception():
            value = value.future.result()
        return value is not None

    def __iter__(self) -> Iterator[Key]:
        with self._lock:
            keys = list(self._values)
        return (key for key in keys if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def awaited_under(key: Key, scope: Scope, work: Callable[[], Any]) -> Callable[[], Any]:
    """Make readers of a key wait from now on. Return the job that supplies its value."""
    with scope._lock:
        pending = scope._values[key] = _Pending(scope._values.get(key))

    def job() -> Any:
        pending.worker = threading.get_ident()
        try:
            pending.future.set_result(_checked(key, work()))
        except BaseException as error:
            pending.future.set_exception(error)
        finally:
            pending.worker = None  # A later thread may be given the same number.
        return pending.future.result()

    return job


def _checked(key: Key, value: Any) -> Any:
    if not isinstance(key, str) and not is_typed(key):
        raise TypeError(f"a key is text or a subclass of TypedKey, not {key!r}")
    return None if value is None else converted(value, value_type(key), f"`{key_name(key)}`")
