"""Read and change the arguments of a frame that has just been entered."""

import inspect
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

from docwire.measure.trial.tracing import store_locals
from docwire.options.signatures import Signature

_NO_DEFAULT: Any = object()


class Argument(NamedTuple):
    """One value that a call passed."""

    name: str
    """The name of the parameter or keyword, or nothing for an item of `*args`."""
    position: int | None
    value: Any
    is_variable: bool
    """Whether it is a parameter of its own, and not part of `*args` or `**kwargs`."""


class Arguments:
    """The arguments of one frame. A parameter that holds its own default counts as not passed."""

    def __init__(self, frame: FrameType, code: CodeType, function: FunctionType | None) -> None:
        """Read a frame that runs `code`. Without its function, no default is known."""
        self._frame, variables = frame, code.co_varnames
        self._values = dict(frame.f_locals)
        self._changes: dict[str, Any] = {}
        self._count = code.co_argcount
        self._names = variables[: self._count + code.co_kwonlyargcount]
        rest = iter(variables[len(self._names) :])
        self.rest_name = next(rest) if code.co_flags & inspect.CO_VARARGS else ""
        self._stars = next(rest) if code.co_flags & inspect.CO_VARKEYWORDS else ""
        self._defaults = _defaults(variables[: self._count], function) if function else {}
        self.passed = list(self._read())
        """What the caller passed, before any change."""
        self.first = self._values[variables[0]] if self._count else next(iter(self.rest), None)
        """The first positional argument, which for a method is the receiver."""

    @property
    def rest(self) -> tuple[Any, ...]:
        """The tuple in `*args`."""
        rest: tuple[Any, ...] = self._values.get(self.rest_name, ())
        return rest

    def named_globals(self) -> dict[str, Any]:
        """Return the variables of the function's module that its code names."""
        variables = self._frame.f_globals
        return {name: variables[name] for name in self._frame.f_code.co_names if name in variables}

    def _read(self) -> Iterator[Argument]:
        for index, name in enumerate(self._names):
            if (value := self._values[name]) is not self._defaults.get(name, _NO_DEFAULT):
                yield Argument(name, index if index < self._count else None, value, True)
        for index, value in enumerate(self.rest, self._count):
            yield Argument("", index, value, False)
        for name, value in self._values.get(self._stars, {}).items():
            yield Argument(name, None, value, False)

    def members(self, signature: Signature, skipped: int) -> dict[str, Argument]:
        """Return the argument that sets each member, less the first `skipped` positional ones."""
        found = {}
        for argument in self.passed:
            name, position = argument.name, argument.position
            if position is not None and position < skipped:
                continue
            # A wrapper may have other names for the parameters, or only `*args`.
            if position is not None and name not in signature.named:
                name = "".join(signature.positional[position - skipped :][:1])
                name = "" if name in self._names else name
            member = signature.member_for(name) if name else ""
            if member and (member in signature.named or not argument.is_variable):
                found[member] = argument
        return found

    def replace(self, argument: Argument, value: Any) -> None:
        """Pass another value in place of an argument."""
        if argument.is_variable:
            self._change(argument.name, value)
        elif argument.position is None:
            self._values[self._stars][argument.name] = value
        else:
            index = argument.position - self._count
            self._change(self.rest_name, (*self.rest[:index], value, *self.rest[index + 1 :]))

    def accepts(self, name: str) -> bool:
        """Whether the frame has a place for a keyword."""
        return name in self._names or bool(self._stars)

    def add(self, name: str, value: Any) -> None:
        """Pass a keyword that the caller left out."""
        self.replace(Argument(name, None, None, name in self._names), value)

    def remove(self, argument: Argument, member: str, signature: Signature) -> None:
        """Make it as if an argument had not been passed."""
        if argument.is_variable and argument.name in self._defaults:
            self._change(argument.name, self._defaults[argument.name])
        elif not argument.is_variable and argument.position is None:
            self._values[self._stars].pop(argument.name, None)
        elif argument.is_variable or not self._remove_from_rest(argument, member, signature):
            # Python has no way to leave this one out, so its default is all that a caller has.
            self.replace(argument, signature.named[member].default)

    def apply(self) -> None:
        """Put the changes into the frame."""
        if self._changes:
            store_locals(self._frame, self._changes)

    def _remove_from_rest(self, argument: Argument, member: str, signature: Signature) -> bool:
        """Take an item out of `*args`, and pass those after it by keyword."""
        index = (argument.position or 0) - self._count
        later, names = self.rest[index + 1 :], signature.positional
        names = names[names.index(member) + 1 :][: len(later)]
        kinds = {signature.named[name].kind for name in names}
        if later and (
            not self._stars or len(names) < len(later) or inspect.Parameter.POSITIONAL_ONLY in kinds
        ):
            return False
        self._change(self.rest_name, self.rest[:index])
        self._values.get(self._stars, {}).update(zip(names, later, strict=True))
        return True

    def _change(self, name: str, value: Any) -> None:
        self._values[name] = self._changes[name] = value


def _defaults(names: tuple[str, ...], function: FunctionType) -> dict[str, Any]:
    positional = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return dict(positional) | (function.__kwdefaults__ or {})
