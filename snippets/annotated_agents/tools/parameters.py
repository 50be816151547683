"""A function's parameters as a JSON Schema, and the validation of arguments against them."""

import inspect
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import ArgumentError, BindingError
from annotated_agents.core.hints import markers, metadata
from annotated_agents.models.shapes import describe_errors

_SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential")
_LEFT_OUT: Any = type("LeftOut", (), {})
# NaN would slip past any condition of the form `not amount > limit`.
_CONFIG = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)


@dataclass(frozen=True)
class ToolParam(Annotation):
    """Names and describes a parameter to the model. It goes in `Annotated`."""

    name: str = ""
    """The name that the model uses; by default the parameter's own."""
    _: KW_ONLY
    description: str = ""
    """Tells the model what to pass."""


class Parameters:
    """Some parameters. Those in `unlisted` are not in the schema, and may be left out."""

    def __init__(
        self, parameters: Iterable[inspect.Parameter], site: Site, unlisted: Collection[str] = ()
    ) -> None:
        self.aliases: dict[str, str] = {}
        """The name by which each parameter is passed."""
        self._site = site
        self._unlisted = unlisted
        self._names: dict[str, str] = {}
        fields: dict[str, Any] = {}
        for parameter in parameters:
            name, hint = parameter.name, parameter.annotation
            mark = next(iter(markers(hint, ToolParam)), ToolParam())
            mark.check(site)
            if (alias := mark.name or name) in self.aliases.values():
                raise site.error(mark, f"gives two parameters the name `{alias}`", "name")
            self.aliases[name] = alias
            default = ... if parameter.default is parameter.empty else parameter.default
            options: dict[str, Any] = {"description": mark.description} if mark.description else {}
            info = pydantic.Field(
                _LEFT_OUT if name in unlisted else default, alias=alias, **options
            )
            # Numbered fields, because pydantic reserves names such as `schema` and `json`.
            fields[key := f"p{len(fields)}"] = (hint, info)
            self._names[key] = name
        try:
            self._model = pydantic.create_model("Arguments", __config__=_CONFIG, **fields)
        except pydantic.PydanticUserError as error:
            raise BindingError(
                f"{site}: a parameter cannot be validated: {error.message}"
            ) from None

    @cached_property
    def schema(self) -> dict[str, Any]:
        """What the model is told."""
        try:
            schema: dict[str, Any] = self._model.model_json_schema(schema_generator=_Terse)
        except pydantic.PydanticUserError as error:
            problem = f"a parameter has no JSON Schema: {error.message}"
            raise BindingError(f"{self._site}: {problem}") from None
        del schema["title"]
        for name, alias in self.aliases.items():
            if name in self._unlisted:
                del schema["properties"][alias]
            elif _SECRET_NAME.search(name):
                schema["properties"][alias].pop("default", None)
        return schema

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keyword arguments for the function, with its defaults filled in."""
        try:
            values = vars(self._model.model_validate(arguments))
        except pydantic.ValidationError as error:
            faults = describe_errors(error)
        else:
            given = ((name, values[key]) for key, name in self._names.items())
            return {name: value for name, value in given if value is not _LEFT_OUT}
        raise ArgumentError(f"bad arguments: {faults}")


def refuse_markers(signature: inspect.Signature, site: Site, allowed: tuple[type, ...]) -> None:
    """Raise for an annotation that marks a parameter on which it could not act."""
    for parameter in signature.parameters.values():
        for extra in metadata(parameter.annotation):
            kind = extra if inspect.isclass(extra) else type(extra)
            if issubclass(kind, Annotation) and not issubclass(kind, allowed):
                problem = f"does nothing on the parameter `{parameter.name}`"
                raise BindingError(f"{site}: @{kind.__name__} {problem}")


class _Terse(GenerateJsonSchema):
    """Titles only repeat the names, and a default that JSON cannot hold is left out."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
