"""The values that the agents of one run share."""

import inspect
import threading
import typing
from collections.abc import Awaitable, Callable, Iterator, Mapping, MutableMapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar, overload

import pydantic

from annotated_agents.core.errors import AgentError, ArgumentError
from annotated_agents.core.execution import (
    Job,
    complete,
    is_async,
    is_blocking_a_loop,
    run_async,
    run_sync,
    spawn,
    wait,
)
from annotated_agents.core.hints import fits, metadata, type_name
from annotated_agents.models.shapes import describe_errors, validate_data

_Value = TypeVar("_Value")


class TypedKey(Generic[_Value]):
    """The base class of a key that declares its value's type. The subclass itself is the key."""

    default: ClassVar[Any] = None
    """The value that is read while nothing has been written under the key."""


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
    if fits(value, hint) and not any(map(_is_constraint, metadata(hint))):
        return value
    problem = f"{subject} must be {type_name(hint)}"
    try:
        adapter = pydantic.TypeAdapter(list[hint], config={"coerce_numbers_to_str": True})
        with suppress(pydantic.ValidationError):
            if (
                isinstance(value, str)
                and value.lstrip().startswith(("{", "["))
                and not fits(value, hint)
            ):
                return pydantic.TypeAdapter(hint).validate_json(value)
        return validate_data(adapter, [value])[0]
    except pydantic.ValidationError as error:
        raise ArgumentError(f"{problem}: {describe_errors(error, skip=1)}") from None
    except pydantic.PydanticUserError:
        if fits(value, hint):
            return value
        raise ArgumentError(f"{problem}, not {type(value).__name__}") from None


def _is_constraint(extra: object) -> bool:
    return type(extra).__module__.startswith(("pydantic", "annotated_types"))


class UnwrittenKeyError(KeyError):
    """Nothing has been written under a key of the scope."""


@dataclass(eq=False)
class _Pending:
    """Stands under a key while a background agent works on its value."""

    earlier: Any
    needs_loop: bool
    """The agent is `async def`, so it cannot finish while the event loop is blocked."""
    future: Future[Any] = field(default_factory=Future)


_supplying: ContextVar[tuple[_Pending, ...]] = ContextVar("supplying", default=())
_writes: ContextVar[tuple["Scope", list[tuple[Key, Any]]]] = ContextVar("writes")


class Scope(MutableMapping[Any, Any]):
    """The values that a run's agents share, by text or by `TypedKey`.

    Reading a key waits until the background agent that writes it has finished.
    """

    def __init__(self) -> None:
        self._values: dict[Key, Any] = {}
        self._by_model: set[Key] = set()
        """The keys whose present values a supervisor's model has written."""
        self._lock = threading.Lock()

    async def aget(self, key: Key) -> Any:
        """Return the value under a key, or None, without blocking the event loop."""
        return await run_async(read(self, key))

    @overload
    def __getitem__(self, key: type[TypedKey[_Value]]) -> _Value: ...

    @overload
    def __getitem__(self, key: str) -> Any: ...

    def __getitem__(self, key: Any) -> Any:
        value = self._values.get(key)
        if isinstance(value, _Pending):
            value = run_sync(read(self, key))
        if value is None and (value := getattr(key, "default", None)) is None:
            raise UnwrittenKeyError(key)
        return value

    def __setitem__(self, key: Key, value: Any) -> None:
        """Write a value. None deletes the key."""
        value = checked(key, value)
        with self._lock:
            self._values[key] = value
            self._by_model.discard(key)
        if (log := _writes.get(None)) and log[0] is self:
            log[1].append((key, value))

    def __delitem__(self, key: Key) -> None:
        self[key] = None

    def __contains__(self, key: Any) -> bool:
        """Return whether a value has been written, or is on its way. This does not wait."""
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


async def read(scope: Scope, key: Key) -> Any:
    """Return the value under a key, or None, once it is no longer on its way."""
    value = scope._values.get(key)
    while isinstance(value, _Pending):
        if value in _supplying.get():  # The agent, or its error handler, would wait for itself.
            value = value.earlier
            continue
        if value.needs_loop and not value.future.done() and is_blocking_a_loop():
            raise AgentError(
                f"reading `{key_name(key)}` here would block the event loop that its agent needs; "
                "use `await scope.aget(key)`"
            )
        await wait(value.future)
        value = value.future.result()
    return getattr(key, "default", None) if value is None else value


@contextmanager
def noting_writes(scope: Scope) -> Iterator[list[tuple[Key, Any]]]:
    """Yield a list of what the current agent writes, so that a resumed run can write it again."""
    writes: list[tuple[Key, Any]] = []
    token = _writes.set((scope, writes))
    try:
        yield writes
    finally:
        _writes.reset(token)


def fixed_keys(scope: Scope) -> set[Key]:
    """Return the keys that the application or an agent wrote, which a model may not change."""
    return set(scope) - scope._by_model


def write_for_model(scope: Scope, values: Mapping[str, Any]) -> None:
    """Write the arguments that a supervisor's model has passed, which it may write again."""
    scope.update(values)
    scope._by_model.update(values)


async def ready_for(scope: Scope, function: Callable[..., Any]) -> None:
    """Before a coroutine gets the scope, wait for the values that it could not block on."""
    for value in list(scope._values.values()) if is_async(function) else ():
        if isinstance(value, _Pending) and value.needs_loop and value not in _supplying.get():
            await wait(value.future)


def start_supplying(
    scope: Scope, key: Key, work: Callable[[], Awaitable[Any]], *, needs_loop: bool
) -> Job:
    """Start a background agent. From now on, readers of its key wait for its result."""
    with scope._lock:
        pending = _Pending(scope._values.get(key), needs_loop)
        if key:
            scope._values[key] = pending
            scope._by_model.discard(key)

    async def supply() -> Any:
        _supplying.set((*_supplying.get(), pending))
        return checked(key, await work())

    # On a thread, an agent can finish even while a coroutine blocks on its key.
    job = spawn(supply, in_thread=not needs_loop)
    job.future.add_done_callback(lambda ended: complete(pending.future, ended.result))
    return job


def checked(key: Key, value: Any) -> Any:
    """Return a value as the type that its key declares."""
    if not isinstance(key, str) and not is_typed(key):
        raise TypeError(f"a key is text or a subclass of TypedKey, not {key!r}")
    return None if value is None else converted(value, value_type(key), f"`{key_name(key)}`")
