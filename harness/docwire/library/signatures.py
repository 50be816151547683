"""A symbol's parameters, whichever library built its constructor."""

import dataclasses
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import Any

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Signature:
    """Maps the arguments of a call to members, and back."""

    def __init__(self, symbol: Callable[..., Any], *, is_method: bool) -> None:
        self.symbol = symbol
        self.is_method = is_method
        parameters = _parameters(symbol)[is_method:]
        self.is_open = any(each.kind is Parameter.VAR_KEYWORD for each in parameters)
        self.named = {each.name: each for each in parameters if each.kind not in _VARIADIC}
        self.positional = [
            each.name for each in self.named.values() if each.kind is not Parameter.KEYWORD_ONLY
        ]
        self._factories = _default_factories(symbol)
        self._aliases: dict[str, str] = {}
        if fields := model_fields(symbol):
            self.is_open = getattr(symbol, "model_config", {}).get("extra") == "allow" or (
                self.is_open and "__init__" in vars(symbol)
            )
            self._name_aliased_fields(fields)

    def _name_aliased_fields(self, fields: dict[str, Any]) -> None:
        """A pydantic field may be passed under its name or its alias; both are one member."""
        for name, field in fields.items():
            spellings = [
                each
                for each in (name, field.alias, field.validation_alias)
                if isinstance(each, str)
            ]
            member = next((each for each in spellings if each in self.named), name)
            self._aliases.update(dict.fromkeys(spellings, member))

    def places(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, int | str]:
        """Return the position or keyword at which a call sets each member."""
        places: dict[str, int | str] = {
            name: index for index, name in enumerate(self.positional[: len(args)])
        }
        for keyword in kwargs:
            name = self._aliases.get(keyword, keyword)
            if name in self.named or self.is_open:
                places[name] = keyword
        return places

    def spellings(self, member: str) -> set[str]:
        """Return the names under which an object might store a member."""
        return {member, *(alias for alias, name in self._aliases.items() if name == member)}

    def is_required(self, member: str) -> bool:
        """Whether a call must set the member."""
        return member in self.named and self.named[member].default is Parameter.empty

    def annotation(self, member: str) -> Any:
        """Return the member's type, as it was written."""
        return self.named[member].annotation if member in self.named else None

    def default(self, member: str) -> Any:
        """Return the member's default value, or `Parameter.empty`."""
        factories = (self._factories.get(name) for name in self.spellings(member))
        if factory := next(filter(None, factories), None):
            return factory() if _is_harmless(factory) else factory
        return self.named[member].default if member in self.named else Parameter.empty


def model_fields(symbol: Any) -> dict[str, Any]:
    """Return the fields of a pydantic model; nothing for any other symbol."""
    is_model = inspect.isclass(symbol) and hasattr(symbol, "model_config")
    return dict(getattr(symbol, "model_fields", {})) if is_model else {}


def _parameters(symbol: Any) -> list[Parameter]:
    if inspect.isclass(symbol) and not hasattr(symbol, "__signature__"):
        # A metaclass's or `__new__`'s (*args, **kwargs) would hide the real parameters.
        initializer = symbol.__init__
        if inspect.isfunction(initializer):
            parameters = list(inspect.signature(initializer).parameters.values())[1:]
            if any(each.kind not in _VARIADIC for each in parameters):
                return parameters
        elif initializer is object.__init__ and symbol.__new__ is object.__new__:
            return []
    try:
        return list(inspect.signature(symbol).parameters.values())
    except ValueError:  # Some C callables publish no signature.
        return [Parameter("args", _VARIADIC[0]), Parameter("kwargs", _VARIADIC[1])]


def _is_harmless(factory: Callable[[], Any]) -> bool:
    """Whether calling a default's factory can only build a literal, and not, say, take an id."""
    if inspect.isfunction(factory):
        code = factory.__code__
        return not (code.co_names or code.co_freevars or code.co_argcount)
    return factory in (list, dict, set, tuple, frozenset)


def _default_factories(symbol: Any) -> dict[str, Callable[[], Any]]:
    factories: dict[str, Any] = {}
    if dataclasses.is_dataclass(symbol):
        factories = {each.name: each.default_factory for each in dataclasses.fields(symbol)}
    for attribute in getattr(symbol, "__attrs_attrs__", ()):
        factories[attribute.alias] = getattr(attribute.default, "factory", None)
    for name, field in model_fields(symbol).items():
        factories[name] = field.default_factory
    return {name: factory for name, factory in factories.items() if callable(factory)}
