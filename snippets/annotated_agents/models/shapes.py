"""The shape that an answer must have: a Python type, or a JSON Schema."""

import json
import re
from collections.abc import Mapping
from typing import Any

import jsonschema
import pydantic
import referencing.exceptions

from annotated_agents.core.errors import BindingError, FormatError
from annotated_agents.core.hints import type_name
from annotated_agents.core.values import as_data, as_json
from annotated_agents.models.json_schema import validator_for, with_array_items

_FENCED = re.compile(r"```(?:json)?\s*(.*?)```", re.DOTALL | re.IGNORECASE)


class Shape:
    """Describes a type or a JSON Schema to a model, and validates what comes back."""

    def __init__(self, kind: Any, place: object) -> None:
        self._adapter: pydantic.TypeAdapter[Any] | None = None
        try:
            if isinstance(kind, Mapping):
                self.schema = dict(kind)
                self._validator = validator_for(self.schema)
            else:
                self._adapter = pydantic.TypeAdapter(kind)
                self.schema = with_array_items(self._adapter.json_schema())
        except jsonschema.SchemaError as error:
            raise BindingError(f"{place}: the JSON Schema is not valid: {error.message}") from None
        except pydantic.PydanticUserError:
            raise BindingError(f"{place}: {type_name(kind)} has no JSON Schema") from None

    @property
    def instruction(self) -> str:
        """The sentence that asks the model for this shape."""
        return f"Answer with JSON alone, which fits this JSON Schema: {as_json(self.schema)}"

    def parse(self, text: str) -> Any:
        """Return the value in JSON text, which a model may have put in a code fence."""
        for candidate in (text, *_FENCED.findall(text)[:1]):
            try:
                value = json.loads(candidate)
            except (ValueError, RecursionError):
                continue
            return self.validate(value)
        try:
            return self.validate(text.strip())  # A model leaves the quotes off a lone word.
        except FormatError:
            raise FormatError("it is not JSON") from None

    def validate(self, value: Any) -> Any:
        """Return a value converted to this shape, or raise `FormatError`."""
        if self._adapter is not None:
            try:
                return validate_data(self._adapter, value)
            except pydantic.ValidationError as error:
                raise FormatError(describe_errors(error)) from None
        try:
            problems = [
                f"{each.json_path}: fails `{each.validator}`: {as_json(each.validator_value)}"
                for each in self._validator.iter_errors(as_data(value))
            ]
        except (re.error, referencing.exceptions.Unresolvable) as error:
            problems = [f"the JSON Schema is not valid: {error}"]
        if problems:
            raise FormatError("; ".join(problems))
        return value


def shape_of(hint: Any, place: object) -> Shape | None:
    """Return the shape that a return type asks for, or None if any text will do."""
    return None if hint in (str, Any, type(None)) else Shape(hint, place)


def validate_data(adapter: pydantic.TypeAdapter[Any], value: Any) -> Any:
    """Validate a value that may have come from JSON.

    A strict type takes a date as text, or a record as an object, only in pydantic's JSON mode.
    """
    try:
        return adapter.validate_python(value)
    except pydantic.ValidationError as error:
        if not any(each["type"].endswith(("_type", "_instance_of")) for each in error.errors()):
            raise
        try:
            text = json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise error from None
    return adapter.validate_json(text)


def describe_errors(error: pydantic.ValidationError, skip: int = 0) -> str:
    """Describe a validation error without its values, since one of them may be a secret."""
    return "; ".join(
        f"{'.'.join(map(str, each['loc'][skip:])) or 'the value'}: {each['msg']}"
        for each in error.errors()
    )
