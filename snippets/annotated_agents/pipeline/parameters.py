"""A function's parameters as a JSON Schema, and the validation of arguments against them."""

import inspect
from collections.abc import Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Annotated, Any

import pydantic
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from annotated_agents.core.annotation import Annotation, Site
from annotated_agents.core.errors import ArgumentError, BindingError
from annotated_agents.core.hints import markers, metadata
from annotated_agents.core.secrets import is_secret_name
from annotated_agents.models.shapes import describe_errors, validate_data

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


class Arguments(dict[str, Any]):
    """Arguments under the names that the model uses.

    Looking up a renamed parameter by its Python name also works, so that a rule that was written
    with either name cannot miss the argument and let a call through.
    """

    def __init__(self, values: Any = (), aliases: Mapping[str, str] | None = None) -> None:
        super().__init__(values)
        self._aliases = dict(aliases or {})

    def __missing__(self, name: str) -> Any:
        if name in self:
            return self[self._aliases[name]]
        raise KeyError(name)

    def __contains__(self, name: Any) -> bool:
        return super().__contains__(name) or super().__contains__(self._aliases.get(name))

    def get(self, name: str, default: Any = None) -> Any:
        """Return an argument by either of its names, or a default."""
        return self[name] if name in self else default  # noqa: SIM401


class Parameters:
    """The parameters of a function. Those in `unlisted` are optional and not in the schema."""

    def __init__(
        self, parameters: Iterable[inspect.Parameter], site: Site, unlisted: Collection[str] = ()
    ) -> None:
        self.aliases: dict[str, str] = {}
        """The name by which each parameter is passed, by its Python name."""
        self._site = site
        self.unlisted = unlisted
        self._names: dict[str, str] = {}
        fields: dict[str, Any] = {}
        for parameter in parameters:
            # Numbered fields, because pydantic reserves names such as `schema` and `json`.
            fields[key := f"p{len(fields)}"] = self._field(parameter)
            self._names[key] = parameter.name
        try:
            self._model = pydantic.create_model("Arguments", __config__=_CONFIG, **fields)
        except pydantic.PydanticUserError as error:
            raise BindingError(
                f"{site}: a parameter cannot be validated: {error.message}"
            ) from None
        self._adapter: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(self._model)

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema that the model is given."""
        try:
            schema: dict[str, Any] = self._model.model_json_schema(schema_generator=_TerseSchema)
        except pydantic.PydanticUserError as error:
            problem = f"a parameter has no JSON Schema: {error.message}"
            raise BindingError(f"{self._site}: {problem}") from None
        del schema["title"]
        for name, alias in self.aliases.items():
            if name in self.unlisted:
                del schema["properties"][alias]
            elif is_secret_name(name) or "key" in name.lower():
                schema["properties"][alias].pop("default", None)
        return schema

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the keyword arguments for the function, with its defaults filled in."""
        try:
            values = vars(validate_data(self._adapter, arguments))
        except pydantic.ValidationError as error:
            problems = describe_errors(error)
        else:
            given = ((name, values[key]) for key, name in self._names.items())
            return {name: value for name, value in given if value is not _LEFT_OUT}
        raise ArgumentError(f"bad arguments: {problems}")

    def by_alias(self, validated: Mapping[str, Any]) -> Arguments:
        """Return validated arguments under the names that the model uses."""
        renamed = ((self.aliases.get(name, name), value) for name, value in validated.items())
        return Arguments(renamed, self.aliases)

    def _field(self, parameter: inspect.Parameter) -> tuple[Any, FieldInfo]:
        name, hint, default = parameter.name, parameter.annotation, parameter.default
        if isinstance(default, FieldInfo):
            hint, default = Annotated[hint, default], parameter.empty
        mark = next(iter(markers(hint, ToolParam)), ToolParam())
        mark.check(self._site)
        declared = [each.alias for each in metadata(hint) if isinstance(each, FieldInfo)]
        alias = mark.name or next(filter(None, reversed(declared)), name)
        if alias in self.aliases.values():
            raise self._site.error(mark, f"gives two parameters the name `{alias}`", "name")
        self.aliases[name] = alias
        options: dict[str, Any] = {"description": mark.description} if mark.description else {}
        if name in self.unlisted:
            options |= {"default": _LEFT_OUT, "default_factory": None, "validate_default": False}
        elif default is not parameter.empty:
            options["default"] = default
        return hint, pydantic.Field(alias=alias, **options)


def is_required(parameter: inspect.Parameter) -> bool:
    """Return whether a parameter has no default, either of its own or in a pydantic `Field`."""
    default = parameter.default
    return default.is_required() if isinstance(default, FieldInfo) else default is parameter.empty


def default_of(parameter: inspect.Parameter) -> Any:
    """Return the value of a parameter that is left out."""
    if isinstance(parameter.default, FieldInfo):
        return parameter.default.get_default(call_default_factory=True, validated_data={})
    return parameter.default


def refuse_markers(signature: inspect.Signature, site: Site, allowed: tuple[type, ...]) -> None:
    """Raise for an annotation that marks a parameter on which it would have no effect."""
    for parameter in signature.parameters.values():
        for extra in metadata(parameter.annotation):
            kind = extra if inspect.isclass(extra) else type(extra)
            if issubclass(kind, Annotation) and not issubclass(kind, allowed):
                problem = f"does nothing on the parameter `{parameter.name}`"
                raise BindingError(f"{site}: @{kind.__name__} {problem}")


class _TerseSchema(GenerateJsonSchema):
    """Leaves out titles, which only repeat the names, and defaults that JSON cannot hold."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
