"""The shape that an answer must have: a Python type, or a JSON Schema."""

import json
import re
from collections.abc import Mapping
from typing import Any

import jsonschema
import pydantic
import referencing

from annotated_agents.core.errors import BindingError, FormatError
from annotated_agents.core.hints import type_name
from annotated_agents.core.values import as_data, as_json

_FENCED = re.compile(r"```(?:json)?\s*(.*?)```", re.DOTALL | re.IGNORECASE)


class Shape:
    """Describes a shape to a model, and checks what comes back."""

    def __init__(self, kind: Any, place: object) -> None:
        self._adapter: pydantic.TypeAdapter[Any] | None = None
        try:
            if isinstance(kind, Mapping):
                self.schema = dict(kind)
                dialect = jsonschema.validators.validator_for(self.schema)
                dialect.check_schema(self.schema)
                # With a registry of its own it never fetches a `$ref`.
                self._validator = dialect(self.schema, registry=referencing.Registry())
            else:
                self._adapter = pydantic.TypeAdapter(kind)
                self.schema = self._adapter.json_schema()
        except jsonschema.SchemaError as error:
            raise BindingError(f"{place}: the JSON Schema is not valid: {error.message}") from None
        except pydantic.PydanticUserError:
            raise BindingError(f"{place}: {type_name(kind)} has no JSON Schema") from None

    @property
    def instruction(self) -> str:
        """What the model is told."""
        return f"Answer with JSON alone, which fits this JSON Schema: {as_json(self.schema)}"

    def parse(self, text: str) -> Any:
        """Return the value in JSON text, which a model may have put in a code fence."""
        for candidate in (text, *_FENCED.findall(text)[:1]):
            try:
                value = json.loads(candidate)
            except ValueError:
                continue
            return self.validate(value)
        try:
            return self.validate(text.strip())  # A model leaves the quotes off a lone word.
        except FormatError:
            raise FormatError("it is not JSON") from None

    def validate(self, value: Any) -> Any:
        """Return a value in this shape."""
        if self._adapter is None:
            faults = [
                f"{each.json_path}: fails `{each.validator}`: {as_json(each.validator_value)}"
                for each in self._validator.iter_errors(as_data(value))
            ]
            if faults:
                raise FormatError("; ".join(faults))
            return value
        try:
            return self._adapter.validate_python(value)
        except pydantic.ValidationError as error:
            raise FormatError(describe_errors(error)) from None


def shape_of(hint: Any, place: object) -> Shape | None:
    """Return the shape that a return type asks for, or None if text will do."""
    return None if hint in (str, Any, type(None)) else Shape(hint, place)


def describe_errors(error: pydantic.ValidationError, skip: int = 0) -> str:
    """Say what is wrong. The values stay out, since one may be a secret."""
    return "; ".join(
        f"{'.'.join(map(str, each['loc'][skip:])) or 'the value'}: {each['msg']}"
        for each in error.errors()
    )
