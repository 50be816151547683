"""A Python object that a site's configuration names."""

import pkgutil
from typing import Any, NamedTuple


class Reference(NamedTuple):
    """What `!!python/name:` or `!!python/object/apply:` stands for, not yet imported."""

    name: str
    call: tuple[list[Any], dict[str, Any]] | None = None
    """The arguments, if the object is to be called."""


def resolved(value: Any) -> Any:
    """Return a setting with each reference in it imported, as the site's builder would."""
    if isinstance(value, Reference):
        named = pkgutil.resolve_name(value.name)
        return named(*resolved(value.call[0]), **resolved(value.call[1])) if value.call else named
    if isinstance(value, dict):
        return {key: resolved(each) for key, each in value.items()}
    return [resolved(each) for each in value] if isinstance(value, list) else value
