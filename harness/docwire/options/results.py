"""Find the `TypedDict` classes of an imported library that it only returns."""

import inspect
import re
import sys
import typing
from collections.abc import Collection, Iterable
from typing import Any

from docwire.options import annotations, policy
from docwire.options.signatures import Signature


def only_returned(signatures: Collection[Signature]) -> list[Signature]:
    """Return those of some symbols whose keys are results, and not options."""
    typed_dicts = [each for each in signatures if annotations.is_typed_dict(each.symbol)]
    if not typed_dicts:
        return []
    contents: dict[str, set[str]] = {}
    for module in {each.module for each in signatures} & sys.modules.keys():
        for name, value in list(vars(sys.modules[module]).items()):
            if annotations.is_typed_dict(value):
                parts = [*annotations.of(value).values(), *getattr(value, "__orig_bases__", ())]
                contents.setdefault(value.__name__, set()).update(_words(parts))
            elif type(value).__module__ in ("typing", "types") and not inspect.isclass(value):
                contents.setdefault(name, set()).update(_words([_alias_value(value)]))
    others = [each for each in signatures if each not in typed_dicts]
    accepted = _words(each.annotation for x in others for each in x.parameters)
    returned = _words(each.returns for each in others)
    results = policy.only_returned(contents, accepted, returned)
    return [each for each in typed_dicts if each.symbol.__name__ in results]


def _alias_value(alias: Any) -> Any:
    try:
        return alias if typing.get_origin(alias) else alias.__value__
    except Exception:  # It is no alias, or it uses a name that only type checkers see.
        return None


def _words(types: Iterable[Any]) -> set[str]:
    return {word for each in types for word in re.findall(r"\w+", repr(each))}
