"""The values of one run, each with the types that it counts as."""

import typing
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from typing_extensions import is_typeddict

from annotated_agents.core.errors import BindingError
from annotated_agents.core.hints import fits, type_name
from annotated_agents.planning.subtypes import is_nominal, may_be


class Blackboard:
    """Remembers what each value was declared as, since `[]` or a `NewType` does not show it.

    Args:
        needed: The types of all the parameters.
        made: The return types of all the actions.
    """

    def __init__(self, needed: Collection[Any], made: Collection[Any]) -> None:
        self.values: list[Any] = []
        self._declared: dict[int, Sequence[Any]] = {}
        self._needed, self._made = needed, made

    def add(self, value: Any, declared: Sequence[Any] = ()) -> None:
        """Add an action's result with its return types, or an input with none."""
        if value is not None:
            kinds = [each for each in declared if fits(value, each)] or self._inferred(value)
            self._declared[len(self.values)] = kinds
            self.values.append(value)

    def newest(self, kinds: Sequence[Any]) -> Any:
        """Return the latest value of any of some types, or None."""
        for position in reversed(range(len(self.values))):
            if any(self._is(position, kind) for kind in kinds):
                return self.values[position]
        return None

    def _is(self, position: int, kind: Any) -> bool:
        value, declared = self.values[position], self._declared.get(position)
        if not fits(value, kind):
            return False
        return not (declared and _is_unclear(value, kind)) or any(
            may_be(each, kind) for each in declared or ()
        )

    def _inferred(self, value: Any) -> list[Any]:
        """An input is taken to be what no action could make, if it fits such a type."""
        fitting = [kind for kind in self._needed if fits(value, kind)]
        exact = [kind for kind in fitting if not _has_extra_keys(value, kind)] or fitting
        outside = [kind for kind in exact if not self._is_made(kind)]
        if len(names := [each for each in outside if isinstance(each, typing.NewType)]) > 1:
            raise BindingError(
                f"a {type(value).__name__} that was given could be any of "
                f"{', '.join(map(type_name, names))}; use classes, which can be told apart"
            )
        return outside or exact

    def _is_made(self, kind: Any) -> bool:
        """An action that makes a `NewType` of text is not where plain text comes from."""
        return any(
            may_be(each, kind) for each in self._made if is_nominal(each) == is_nominal(kind)
        )


def _is_unclear(value: Any, kind: Any) -> bool:
    """Return whether a value fits a type only because it shows nothing that contradicts it."""
    return is_nominal(kind) or (bool(typing.get_args(kind)) and _is_hollow(value))


def _is_hollow(value: Any) -> bool:
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        return all(map(_is_hollow, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, Iterator)


def _has_extra_keys(value: Any, kind: Any) -> bool:
    return is_typeddict(kind) and not value.keys() <= kind.__annotations__.keys()
