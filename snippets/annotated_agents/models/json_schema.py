"""Validate against a JSON Schema, and adapt a schema to what the providers accept."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import jsonschema
import referencing

_SUBSCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_SUBSCHEMAS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")


def validator_for(schema: Mapping[str, Any]) -> Any:
    """Return a validator whose patterns are ECMA-262 expressions, as JSON Schema specifies."""
    dialect: Any = jsonschema.validators.validator_for(schema)
    dialect.check_schema(dict(schema), format_checker=jsonschema.FormatChecker(formats=()))
    standard = dialect.VALIDATORS

    def pattern(_validator: Any, source: str, value: Any, _schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not _matches(source, value):
            yield jsonschema.ValidationError(f"does not match {source}")

    def pattern_properties(validator: Any, patterns: Any, value: Any, _schema: Any) -> Any:
        for source, subschema in patterns.items() if isinstance(value, dict) else ():
            for key in (key for key in value if _matches(source, key)):
                yield from validator.descend(value[key], subschema, path=key)

    def additional_properties(validator: Any, allowed: Any, value: Any, schema: Any) -> Any:
        if isinstance(value, dict):
            patterns = schema.get("patternProperties", ())
            rest = {
                key: each
                for key, each in value.items()
                if not any(_matches(source, key) for source in patterns)
            }
            named = {"properties": schema.get("properties", {})}
            yield from standard["additionalProperties"](validator, allowed, rest, named)

    keywords = {
        "pattern": pattern,
        "patternProperties": pattern_properties,
        "additionalProperties": additional_properties,
    }
    extended = jsonschema.validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
    # Without `$schema`, a reference to the root keeps these keywords. With a registry of its own,
    # the validator never fetches a `$ref`.
    root = {key: each for key, each in schema.items() if key != "$schema"}
    return extended(root, registry=referencing.Registry())


def with_array_items(schema: Any) -> Any:
    """Return a schema in which every array has `items`, which OpenAI requires even of a tuple."""
    if isinstance(schema, list):
        return [with_array_items(each) for each in schema]
    if not isinstance(schema, Mapping):
        return schema
    result = dict(schema)
    for key, value in schema.items():
        if key in _SUBSCHEMA_MAPS and isinstance(value, Mapping):
            result[key] = {name: with_array_items(each) for name, each in value.items()}
        elif key in _SUBSCHEMAS:
            result[key] = with_array_items(value)
    kinds = result.get("type")
    if "items" not in result and "array" in (kinds if isinstance(kinds, list) else [kinds]):
        places = result.get("prefixItems", [])
        choices = [each for index, each in enumerate(places) if each not in places[:index]]
        if not choices or result.get("maxItems") != len(places):
            result["items"] = {}
        else:
            result["items"] = choices[0] if len(choices) == 1 else {"anyOf": choices}
    return result


def _matches(source: str, text: str) -> bool:
    return _compiled(source)(text.encode(errors="replace").decode()) is not None


@lru_cache(maxsize=256)
def _compiled(source: str) -> Any:
    """Return the function that searches for a pattern.

    Servers that are written in Python publish Python's syntax, such as `(?i)`, so it is accepted.
    """
    import regress

    try:
        return regress.Regex(source, "u").find
    except regress.RegressError:
        return re.compile(source).search
