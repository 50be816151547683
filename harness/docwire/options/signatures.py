"""Read the parameters of a function, or of a plain, dataclass, attrs or pydantic class."""

import dataclasses
import inspect
from collections.abc import Callable
from enum import Enum
from inspect import Parameter
from types import FunctionType
from typing import Any

from docwire.options import annotations, policy

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Signature:
    """The parameters of one symbol, and which of them are its members."""

    def __init__(self, symbol: Callable[..., Any], *, is_method: bool, options_only: bool) -> None:
        """Read a symbol's parameters.

        With `options_only`, required positional parameters are not members, but the keys of a
        `TypedDict` and the keywords of a `class` statement are.
        """
        self.symbol = symbol
        self.is_method = is_method
        self.options_only = options_only
        self.module = _defining_module(symbol)
        parameters = self.parameters = _parameters(symbol)[is_method:]
        if options_only and inspect.isclass(symbol) and _has_foreign_parameters(symbol):
            is_open = not inspect.isfunction(symbol.__init__)  # As `dict` takes any keyword.
            parameters = [each for each in parameters if is_open and each.kind in _VARIADIC]
        rest = next((each for each in parameters if each.kind is Parameter.VAR_KEYWORD), None)
        self.is_open = rest is not None
        self.named = {each.name: each for each in parameters if each.kind not in _VARIADIC}
        self.positional = [
            each.name for each in self.named.values() if each.kind is not Parameter.KEYWORD_ONLY
        ]
        self.class_keywords: set[str] = set()
        self.metaclass_hooks: list[FunctionType] = []
        """The methods of the metaclass that take some of the `class_keywords`."""
        self.overloads: tuple[FunctionType, ...] = ()
        """Other functions that a call of the symbol may run instead."""
        self.declaration: Any = None
        """The `TypedDict` that declares the symbol's keywords, if there is one."""
        self._factories = _default_factories(symbol)
        self._aliases: dict[str, str] = {}
        self._choices: dict[str, dict[str, Any]] = {}
        if fields := model_fields(symbol):
            self.is_open = getattr(symbol, "model_config", {}).get("extra") == "allow" or (
                self.is_open and "__init__" in vars(symbol)
            )
            self._name_aliased_fields(fields)
        if options_only:
            self._add_declared_keys(rest)
            self._add_class_keywords()
        self.members = {
            name: each for name, each in self.named.items() if not options_only or _is_option(each)
        }

    @property
    def returns(self) -> Any:
        """The annotation of a function's result."""
        try:
            return annotations.signature(self.symbol).return_annotation
        except (ValueError, TypeError):
            return None

    def _add_declared_keys(self, rest: Parameter | None) -> None:
        if annotations.is_typed_dict(self.symbol):
            self.declaration = self.symbol
        elif rest is not None:
            self.declaration = annotations.unpacked(rest.annotation, self._annotations_module())
        if self.declaration is not None:
            self.is_open = False
            for key in annotations.declared_keys(self.declaration):
                self.named.setdefault(key.name, key)

    def _add_class_keywords(self) -> None:
        if not inspect.isclass(self.symbol):
            return
        hook = vars(self.symbol).get("__init_subclass__")
        parameters = _parameters(hook.__func__)[1:] if isinstance(hook, classmethod) else []
        for function in _metaclass_methods(self.symbol):
            own = [x for x in _parameters(function) if x.kind in _VARIADIC or _is_option(x)]
            parameters += own
            if own:
                self.metaclass_hooks.append(function)
        for each in parameters:
            declaration = annotations.unpacked(each.annotation, self.module)
            for keyword in annotations.declared_keys(declaration) if declaration else [each]:
                if keyword.kind not in _VARIADIC:
                    self.class_keywords.add(keyword.name)
                    self.named.setdefault(keyword.name, keyword.replace(kind=each.KEYWORD_ONLY))

    def _annotations_module(self) -> str:
        """Return the module that declares the parameters, which may be that of a base class."""
        initializer = self.symbol.__init__ if inspect.isclass(self.symbol) else None
        is_written = inspect.isfunction(initializer) and not model_fields(self.symbol)
        return initializer.__module__ if initializer and is_written else self.module

    def _name_aliased_fields(self, fields: dict[str, Any]) -> None:
        """Map the name and the aliases of each pydantic field to one member."""
        for name, field in fields.items():
            spellings = [
                each
                for each in (name, field.alias, field.validation_alias)
                if isinstance(each, str)
            ]
            member = next((each for each in spellings if each in self.named), name)
            self._aliases.update(dict.fromkeys(spellings, member))

    def member_for(self, keyword: str) -> str:
        """Return the member that a keyword sets, or an empty string if it sets none."""
        name = self._aliases.get(keyword, keyword)
        return name if name in self.members or (self.is_open and name not in self.named) else ""

    def name_in_source(self, member: str) -> str:
        """Return a member's name in the source, which for a pydantic field is not its alias."""
        fields = model_fields(self.symbol)
        return next((name for name in self.spellings(member) if name in fields), member)

    def spellings(self, member: str) -> set[str]:
        """Return the names under which an object might store a member."""
        return {member, *(alias for alias, name in self._aliases.items() if name == member)}

    def is_required(self, member: str) -> bool:
        """Whether a call must set the member."""
        return member in self.named and self.named[member].default is Parameter.empty

    def choices(self, member: str) -> dict[str, Any]:
        """Return the literals and enum members that the member's type allows, by their label."""
        if member not in self._choices:
            annotation = self.named[member].annotation if member in self.named else None
            self._choices[member] = annotations.choices(annotation, self._annotations_module())
        return self._choices[member]

    def label(self, member: str, value: object) -> str:
        """Return the label of the choice that equals a value, or an empty string if none does."""
        for label, choice in self.choices(member).items():
            # Many libraries take an enum member's value in its place.
            for form in (choice, choice.value) if isinstance(choice, Enum) else (choice,):
                is_plain = type(form) is type(value) and isinstance(value, str | bytes | int)
                if form is value or (is_plain and form == value):
                    return label
        return ""

    def default(self, member: str) -> Any:
        """Return the member's default value, or `Parameter.empty`."""
        factories = (self._factories.get(name) for name in self.spellings(member))
        if factory := next(filter(None, factories), None):
            return factory() if _is_harmless(factory) else factory
        return self.named[member].default if member in self.named else Parameter.empty

    def inherited_default(self, member: str) -> Any:
        """Return the default that a base class gives a declared key of `**kwargs`, or `ABSENT`."""
        if inspect.isclass(self.symbol) and self.named[member].default is annotations.ABSENT:
            for base in self.symbol.__mro__[1:]:
                for each in _parameters(base) if "__init__" in vars(base) else ():
                    if each.name == member and each.default is not each.empty:
                        return each.default
        return annotations.ABSENT


def model_fields(symbol: Any) -> dict[str, Any]:
    """Return the fields of a pydantic model, or an empty dictionary for any other symbol."""
    is_model = inspect.isclass(symbol) and hasattr(symbol, "model_config")
    return dict(getattr(symbol, "model_fields", {})) if is_model else {}


def _is_option(parameter: Parameter) -> bool:
    is_optional = parameter.default is not parameter.empty
    is_keyword = parameter.kind is parameter.KEYWORD_ONLY
    return policy.is_public(parameter.name) and (is_optional or is_keyword)


def _is_foreign(part: Any, symbol: type) -> bool:
    return str(part.__module__).partition(".")[0] != symbol.__module__.partition(".")[0]


def _has_foreign_parameters(symbol: Any) -> bool:
    """Whether it is Python or another package that decides what a class is called with."""
    if issubclass(symbol, type):
        return True
    owners = (
        next(base for base in kind.__mro__ if name in vars(base))
        for kind, name in ((symbol, "__init__"), (symbol, "__new__"), (type(symbol), "__call__"))
    )
    is_declared = model_fields(symbol) or hasattr(symbol, "__signature__")
    return not is_declared and all(_is_foreign(each, symbol) for each in owners)


def _metaclass_methods(symbol: type) -> list[FunctionType]:
    """Return what takes the keywords of a `class` statement, if a class brings in a metaclass."""
    metaclass = type(symbol)
    if any(type(base) is metaclass and base.__name__[0] != "_" for base in symbol.__mro__[1:]):
        return []
    methods = (getattr(metaclass, name) for name in ("__prepare__", "__new__", "__init__"))
    functions = (getattr(each, "__func__", each) for each in methods)
    return [x for x in functions if inspect.isfunction(x) and not _is_foreign(x, symbol)]


def _defining_module(symbol: Any) -> str:
    """Return a symbol's module. A function's globals are preferred, as `__module__` can be set."""
    namespace = (
        {} if inspect.isclass(symbol) else getattr(inspect.unwrap(symbol), "__globals__", {})
    )
    return str(namespace.get("__name__") or getattr(symbol, "__module__", None) or "")


def _parameters(symbol: Any) -> list[Parameter]:
    if inspect.isclass(symbol) and not hasattr(symbol, "__signature__"):
        # A metaclass's or `__new__`'s (*args, **kwargs) would hide the real parameters.
        initializer = symbol.__init__
        if inspect.isfunction(initializer):
            parameters = list(annotations.signature(initializer).parameters.values())[1:]
            if any(each.kind not in _VARIADIC for each in parameters):
                return parameters
        elif initializer is object.__init__ and symbol.__new__ is object.__new__:
            return []
    try:
        return list(annotations.signature(symbol).parameters.values())
    except (ValueError, TypeError):  # Some C callables publish no signature.
        return [Parameter("args", _VARIADIC[0]), Parameter("kwargs", _VARIADIC[1])]


def _is_harmless(factory: Callable[[], Any]) -> bool:
    """Whether a default's factory only builds a literal, so that calling it has no side effect."""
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
