"""Send a direct call of a guarded function through its guards, during a call or a run."""

import functools
import inspect
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import replace
from types import MethodType
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from annotated_agents.core.annotation import Decorator, Site, function_of, member_names
from annotated_agents.core.errors import AccessDeniedError, ArgumentError
from annotated_agents.core.execution import run_async, run_sync
from annotated_agents.core.hints import loose_signature
from annotated_agents.pipeline.action import Action
from annotated_agents.pipeline.admission import Admission, admission_of
from annotated_agents.pipeline.call import Call
from annotated_agents.pipeline.journal import journaled
from annotated_agents.pipeline.origin import Origin, acting_from, may_have_lost_origin, origins

_WRAPPER = "__guard_wrapper__"
_NO_OWNER = 0

_owners: WeakKeyDictionary[Any, WeakValueDictionary[int, Any]] = WeakKeyDictionary()
"""The objects, by id, for which each wrapper has been bound. `wraps` would copy an attribute."""


def wrapped(member: Any, name: str = "") -> Any:
    """Return a function, or a static, class or bound method, inside a wrapper unless it is one.

    Args:
        member: What to wrap.
        name: Its name in its class, if its guards may come from there. With no guard from either
            place, it stays a plain method.
    """
    function = function_of(member)
    if _is_wrapper(function):
        return member
    wrapper = _wrapper_of(function, name)
    if inspect.ismethod(member):
        return MethodType(wrapper, member.__self__)
    return type(member)(wrapper) if isinstance(member, staticmethod | classmethod) else wrapper


def wrap_guarded_methods(kind: type) -> None:
    """Wrap each action and tool of a class that its class, or a method it overrides, guards."""
    for name in member_names(kind):
        if _is_guarded(Site(kind, name)):
            _wrap_in_place(kind, name)


def wrappers_of(action: Action) -> dict[tuple[Any, int], Action]:
    """Return the entries for `Origin.guarded` by which the wrappers of an action find it."""
    if not action.is_guarded:
        return {}
    site = action.site
    members: list[Any] = [action.method]
    if site.method:
        _wrap_in_place(site.owner_class, site.method)
        members += (vars(base).get(site.method) for base in site.owner_class.__mro__)
    instance = action.method.__self__ if inspect.ismethod(action.method) else None
    owner = _NO_OWNER if instance is None else id(instance)
    found = {}
    for function in map(function_of, members):
        while function is not None:  # A decorator of the user's may lie around the wrapper.
            if _is_wrapper(function):
                found[function, owner] = action
                _note_owner(function, instance)
            function = getattr(function, "__wrapped__", None)
    return found


def pickling_of(value: Any) -> tuple[Any, ...] | None:
    """Return how to pickle a wrapper: as its function, to be wrapped again. Else return None."""
    if not (inspect.isfunction(value) and _is_wrapper(value)):
        return None
    attributes = {name: each for name, each in vars(value).items() if name != _WRAPPER}
    return wrapped, (attributes["__wrapped__"], value.__name__), attributes


def _is_wrapper(function: Any) -> bool:
    """`functools.wraps` copies attributes, so the mark names the function that it is on."""
    return getattr(function, _WRAPPER, None) is function is not None


def _note_owner(wrapper: Any, instance: object) -> None:
    """A thread can outlive its call and its agent, so the note lasts as long as the object."""
    try:
        _owners[wrapper][id(instance)] = instance
    except TypeError:  # There is no object, or none that a weak reference can follow.
        _owners[wrapper][_NO_OWNER] = wrapper


def _is_guarded(site: Site) -> bool:
    if not any(each.declares_action for each in site.annotations(Decorator)):
        return False
    return any(each.is_guard for each in site.annotations(Decorator, with_class=True))


def _wrap_in_place(kind: type, name: str) -> None:
    """A wrapper in a subclass would change the order in which the bases are searched."""
    for base in [each for each in kind.__mro__ if name in vars(each)][:1]:
        if inspect.isfunction(function_of(member := vars(base)[name])):
            setattr(base, name, wrapped(member, name))


def _wrapper_of(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    def route(
        arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Admission | Callable[[], Coroutine[Any, Any, Any]] | None:
        """Return the call through the guards, or else the function's admission if it needs one."""
        owners = (id(arguments[0]), _NO_OWNER) if arguments else (_NO_OWNER,)
        if (origin := origins.get(None)) is None:
            if may_have_lost_origin() and any(each in _owners[wrapper] for each in owners):
                raise AccessDeniedError(
                    f"`{function.__name__}` has guards, and this thread has no caller to check; "
                    "hand work to a thread with `contextvars.copy_context().run`"
                )
            return None
        if (found := _bound(origin, wrapper, owners)) is None:
            has_own = any(each.is_guard for each in Site(wrapper).annotations(Decorator))
            if not (has_own or (name and arguments and _is_guarded(Site(arguments[0], name)))):
                return None
            problem = "has guards, and is not an action or a tool of the agent or run in progress"
            raise AccessDeniedError(f"`{function.__name__}` {problem}")
        action, origin = found
        return admission_of(action, wrapper) or functools.partial(
            _through_guards, action, origin, function, arguments, keywords
        )

    def call(*arguments: Any, **keywords: Any) -> Any:
        if callable(way := route(arguments, keywords)):
            return run_sync(way())
        with _entered(way, wrapper, stays=is_generator):
            return function(*arguments, **keywords)

    async def call_async(*arguments: Any, **keywords: Any) -> Any:
        if callable(way := route(arguments, keywords)):
            return await run_async(way())
        with _entered(way, wrapper, stays=False):
            return await function(*arguments, **keywords)

    is_generator = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    wrapper = call_async if inspect.iscoroutinefunction(function) else call
    functools.update_wrapper(wrapper, function)
    setattr(wrapper, _WRAPPER, wrapper)
    _owners[wrapper] = WeakValueDictionary()
    return wrapper


def _bound(origin: Origin, wrapper: Any, owners: tuple[int, ...]) -> tuple[Action, Origin] | None:
    """Return the action that the nearest agent or run has made of a wrapper, and its origin."""
    each: Origin | None = origin
    while each:
        for owner in owners:
            if action := each.guarded.get((wrapper, owner)):
                caller = each.caller if origin.caller.is_agent else origin.caller
                return action, replace(each, caller=caller)
        each = each.outer
    return None


@contextmanager
def _entered(admission: Admission | None, wrapper: Any, *, stays: bool) -> Iterator[None]:
    """A generator's body runs after its function has returned, so it stays entered."""
    if admission:
        admission.entered.add(wrapper)
    try:
        yield
    finally:
        if admission and not stays:
            admission.entered.discard(wrapper)


async def _through_guards(
    action: Action,
    origin: Origin,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> Any:
    try:
        given = loose_signature(function).bind_partial(*arguments, **keywords).arguments
    except TypeError as error:
        raise ArgumentError(f"bad arguments: {error}") from None
    names = list(given)[1:] if inspect.ismethod(action.method) else given
    own = {name: given[name] for name in names if name not in action.supplied}
    with acting_from(origin):
        return await journaled(
            action.run, Call(action.name, dict(action.parameters.by_alias(own)), origin)
        )
