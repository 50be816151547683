"""A function's parameters as a JSON Schema, and the validation of arguments against them."""

import inspect
import typing
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import pydantic

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import ArgumentError, BindingError


@dataclass(frozen=True)
class ToolParam(Annotation):
    """Names and describes a parameter to the model. It goes in `Annotated`."""

    name: str = ""
    """The name that the model uses; by default the parameter's own."""
    _: KW_ONLY
    description: str = ""
    """Tells the model what to pass."""


class Parameters:
    """The parameters of one function, but for those in `skip`, which the runtime supplies."""

    def __init__(
        self, function: Callable[..., Any], site: Site, skip: Collection[str] = ()
    ) -> None:
        self.hints = type_hints(function, site)
        self._names: dict[str, str] = {}
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name in skip:
                continue
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise BindingError(f"{site}: `{parameter}` cannot be passed by name")
            hint = self.hints.get(name, Any)
            mark = next(iter(markers(hint, ToolParam)), ToolParam())
            default = ... if parameter.default is parameter.empty else parameter.default
            info = pydantic.Field(
                default, alias=mark.name or name, description=mark.description or None
            )
            # Numbered fields, because pydantic reserves names such as `schema` and `json`.
            fields[key := f"p{len(fields)}"] = (hint, info)
            self._names[key] = name
        try:
            config = pydantic.ConfigDict(extra="forbid")
            self._model = pydantic.create_model("Arguments", __config__=config, **fields)
            self.schema = self._model.model_json_schema()
        except pydantic.PydanticUserError as error:
            raise BindingError(f"{site}: a parameter has no JSON Schema: {error.message}") from None
        del self.schema["title"]
        if len(self.schema["properties"]) < len(fields):
            raise BindingError(f"{site}: @ToolParam.name gives two parameters one name")

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keyword arguments for the function, with its defaults filled in."""
        try:
            values = vars(self._model.model_validate(arguments))
        except pydantic.ValidationError as error:
            # The values stay out of the message, since one may be a secret.
            faults = (
                f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()
            )
            raise ArgumentError(f"bad arguments: {'; '.join(faults)}") from None
        return {name: values[key] for key, name in self._names.items()}


_Kind = typing.TypeVar("_Kind")


def markers(hint: Any, kind: type[_Kind]) -> list[_Kind]:
    """Return the markers of a kind in an `Annotated` type. A bare class stands for its defaults."""
    extras = (kind() if each is kind else each for each in getattr(hint, "__metadata__", ()))
    return [each for each in extras if isinstance(each, kind)]


def type_hints(target: Any, site: Site) -> dict[str, Any]:
    """Return the evaluated annotations of a function or class."""
    try:
        return typing.get_type_hints(target, include_extras=True)
    except NameError as error:
        raise BindingError(f"{site}: a type cannot be resolved: {error}") from None
