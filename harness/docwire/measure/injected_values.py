"""Choose the values to inject for an option. A value is its source text, which a catalog stores."""

import ast
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from enum import Enum
from typing import Any, NamedTuple

from docwire.options.descriptions import value_text
from docwire.options.model import Member

DOES_NOTHING = "lambda *args, **kwargs: None"

_MOST_VALUES = 3
_BY_TYPE = {
    "bool": ("True", "False"),
    "int|SupportsInt|SupportsIndex": ("1", "0", "100"),
    "float|SupportsFloat": ("0.5", "100.0"),
    "str|AnyStr|Text|StrPath|Pattern": ("'other'",),
    "bytes": ("b'other'",),
    r"dict|Dict|\w*Mapping": ("{'other': 'other'}",),
    r"list|List|\w*Sequence\w*|Iterable|Collection": ("['other']",),
    "tuple|Tuple": ("('other',)",),
    r"set|frozenset|\w*Set": ("{'other'}",),
    "Callable": (DOES_NOTHING,),
    "None": ("None",),
}
_OF_ANY_TYPE = ("'other'", "None", "1")
_BY_NAME = {
    # EBCDIC decodes any bytes, and differs from UTF-8 on plain ASCII.
    r"(\w+[_-])?(encoding|charset)": ("'cp037'", "'utf-16'"),
}
"""Options of type `str` that take only certain words, whichever library they belong to."""


class InjectedValue(NamedTuple):
    """A value to pass in a call that leaves an option out."""

    text: str
    is_declared: bool
    """Whether the option's type allows this very value, so that the library must accept it."""

    @classmethod
    def of(cls, text: str, choices: Iterable[str]) -> "InjectedValue":
        """Take the source text of the value, and of each of the option's choices."""
        return cls(text, text in ("True", "False", "None", DOES_NOTHING, *choices))


def values_for(member: Member, choices: Iterable[str]) -> list[InjectedValue]:
    """Return values that differ from an option's default, in the order to try them."""
    # A flag of no known type stores a constant, or has an action of its own.
    if member.default is None or (member.name.startswith("-") and not member.type):
        return []
    choices = list(choices)
    default = member.default or member.inherited_default
    texts = choices or [*_by_name(member), *_near_default(default), *_of_type(member)]
    others = (text for text in dict.fromkeys(texts) if text != default)
    return [InjectedValue.of(text, choices) for text in others][:_MOST_VALUES]


def literals_in(type_text: str) -> dict[str, str]:
    """Return what `choice_texts` does, for a flag or a key, whose type is known only as text."""
    with suppress(ValueError, SyntaxError):
        if found := re.fullmatch(r"Literal(\[.*\])", type_text):
            return {str(each): repr(each) for each in ast.literal_eval(found[1])}
    return {}


def choice_texts(choices: Mapping[str, Any]) -> dict[str, str]:
    """Return the source text of each literal or enum member, by its label."""
    return {
        label: value_text(each) if isinstance(each, Enum) else repr(each)
        for label, each in choices.items()
    }


def value_of(text: str, choices: Mapping[str, Any]) -> Any:
    """Return the value that a text stands for. It may come from a file, so it is never executed."""
    for label, own in choice_texts(choices).items():
        if own == text:
            return choices[label]
    return (lambda *args, **kwargs: None) if text == DOES_NOTHING else ast.literal_eval(text)


def _by_name(member: Member) -> Iterable[str]:
    name = member.name.lstrip("-$").lower()
    return next((texts for each, texts in _BY_NAME.items() if re.fullmatch(each, name)), ())


def _near_default(text: str) -> Iterable[str]:
    default = None
    with suppress(ValueError, SyntaxError):
        default = ast.literal_eval(text)
    if isinstance(default, bool):
        return [repr(not default)]
    if isinstance(default, int | float):  # A limit may only bite in one direction.
        return map(repr, (default + 1, type(default)(0), default * 10))
    if default and isinstance(default, list | tuple | dict):
        return [repr(type(default)())]
    return () if default is None else _of_kinds([type(default).__name__])


def _of_type(member: Member) -> Iterable[str]:
    outermost = re.sub(r"^(?:Optional|Union)\[(.*)\]$", r"\1", member.type)
    while (shorter := re.sub(r"\[[^\[\]]*\]", "", outermost)) != outermost:
        outermost = shorter
    kinds = re.findall(r"\w+", outermost)
    if set(kinds) <= {"Any", "object", "None"}:
        return _OF_ANY_TYPE if member.default == "None" or kinds else ()
    return _of_kinds(kinds)


def _of_kinds(kinds: Iterable[str]) -> list[str]:
    return [
        text
        for kind in kinds
        for pattern, texts in _BY_TYPE.items()
        if re.fullmatch(pattern, kind)
        for text in texts
    ]
