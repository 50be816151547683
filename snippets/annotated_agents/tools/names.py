"""Names of tools and parameters that every provider accepts."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

from annotated_agents.models.json_schema import with_array_items

_MAX_LENGTH = 64
_COMBINATORS = ("allOf", "anyOf", "oneOf")
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_PARAMETER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def is_valid_name(name: str) -> bool:
    """Return whether the providers accept a name for a tool."""
    return _TOOL_NAME.fullmatch(name) is not None


def valid_name(name: str, taken: Collection[str]) -> str:
    """Return a name like the given one that the providers accept, and that is not taken."""
    letters = (
        each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each)
    )
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", "".join(letters))
    if plain.strip("_") and len(plain) <= _MAX_LENGTH and plain not in taken:
        return plain
    suffix = hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
    return f"{plain[: _MAX_LENGTH - len(suffix) - 1]}_{suffix}"


def portable_schema(schema: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """Return a parameter schema that the providers accept, and the real name of each new name."""
    result = {"type": "object", "properties": {}, **with_array_items(schema)}
    for word in _COMBINATORS:
        # The providers refuse these at the top. The arguments are checked against the original.
        for branch in result.pop(word, ()):
            if isinstance(branch, Mapping):
                result["properties"] = {**branch.get("properties", {}), **result["properties"]}
                if word == "allOf" and branch.get("required"):
                    required = [*result.get("required", ()), *branch["required"]]
                    result["required"] = list(dict.fromkeys(required))
    properties, new_names = result["properties"], dict[str, str]()
    for name in properties:
        if not _PARAMETER_NAME.fullmatch(name):
            new_names[name] = valid_name(name, [*properties, *new_names.values()])
    if new_names:
        result["properties"] = {
            # The title keeps the meaning of a name that had no ASCII letters.
            new_names.get(name, name): {"title": name, **each}
            if name in new_names and isinstance(each, Mapping)
            else each
            for name, each in properties.items()
        }
        result["required"] = [new_names.get(name, name) for name in result.get("required", ())]
    return result, {new: name for name, new in new_names.items()}
