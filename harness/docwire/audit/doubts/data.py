"""Doubts about a stored value, which may be there for a reader outside the package."""

import ast
import re
from collections.abc import Iterator

from docwire.analysis import (
    Attribute,
    Callee,
    Scope,
    Unknown,
    Usage,
    arguments_of,
    last_name,
    signature_of,
)
from docwire.audit.library import Library
from docwire.audit.model import Loss, Option

_LABEL = re.compile(
    r"(comment|context|data|desc(r|ription)?|doc|extra|help|hint|id|info|key|label|message"
    r"|meta(data)?|name|note|obj|payload|reason|source|state|summary|tag|text|title|value|version)s?"
)
_RECORD = re.compile(r".*(Data|Event|Info|Metadata|Record|Response|Result|Stats|Status)")
_SETTINGS = re.compile(r".*(Config|Configuration|Options|Settings)")
_EXCEPTION = re.compile(r".*(Error|Exception|Warning)")
_ACTING = {"__aenter__", "__anext__", "__await__", "__call__", "__enter__", "__next__"}
_COMMON = (Unknown.MODEL, Unknown.OBJECT_ESCAPES)
"""These are true of most objects in most packages, so they are no reason for doubt."""


def is_in_record(library: Library, loss: Loss) -> bool:
    """Tell whether an attribute is public, in an exception or a class that only holds data."""
    place, classes = _place(loss), library.code.classes
    if not _is_readable(library, loss):
        return False
    owner = place.owner
    if any(isinstance(each, str) and _EXCEPTION.fullmatch(each) for each in classes.order(owner)):
        return True
    is_named = any(_RECORD.fullmatch(each.name) for each in classes.ancestors(owner))
    if is_named or _has_behaviour(library, owner):
        return is_named
    is_carrier = _is_mostly_idle(library, loss) or _is_filled_in(library, place)
    return is_carrier or not _is_taken_as_settings(library, owner)


def unseen_reader(library: Library, loss: Loss) -> str:
    """Return why the analysis cannot rule out a reader."""
    assert loss.reach
    unknown = next((each for each in loss.reach.unknowns if each not in _COMMON), None)
    if unknown:
        return unknown.sentence
    index = library.index
    for text in index.strings.get(_place(loss).name, ()):
        statement = index.statement_of(text)
        is_slot = last_name(getattr(statement, "targets", [text])[0]) == "__slots__"
        is_store = isinstance(statement, ast.Expr) and "setattr" in last_name(statement.value)
        if not is_slot and not is_store:
            return "a string spells its name"
    return ""


def is_data(library: Library, loss: Loss) -> bool:
    """Tell a label, or a value that other code fills in, from a setting that should be acted on."""
    if not _is_readable(library, loss):
        return False
    place = _place(loss)
    return (
        _is_label(loss.option)
        or None in library.code.receivers.writers(place.name)
        or _is_mostly_idle(library, loss)
        or _is_filled_in(library, place)
    )


def _has_behaviour(library: Library, cls: Scope) -> bool:
    """Tell whether a class, or a subclass, has a public method or a special one that acts."""
    members = (each for one in library.code.classes.descendants(cls) for each in one.children)
    names = (each.name for each in members if each.is_function and not each.is_property)
    return any(not name.startswith("_") or name in _ACTING for name in names)


def _is_taken_as_settings(library: Library, cls: Scope) -> bool:
    """Tell whether a class is named as settings, or the package surely acts on its other values."""
    usage = library.usage_of_values(cls).values()
    return bool(_SETTINGS.fullmatch(cls.name)) or sum(e is Usage.USED for e in usage) * 2 >= len(
        usage
    )


def _place(loss: Loss) -> Attribute:
    assert loss.reach
    return next(each for each in loss.reach.places if isinstance(each, Attribute))


def _is_readable(library: Library, loss: Loss) -> bool:
    """Tell whether a user can get the value back, from a public attribute or a getter."""
    assert loss.reach
    if not _place(loss).name.startswith("_"):
        return True
    summaries = map(library.program.summaries.of, loss.reach.places)
    givers = (each for summary in summaries for each in summary.givers)
    # An object's own `__repr__` and copy give the value to no one.
    return any(not re.search("repr|copy|clone", each.name) for each in givers)


def _is_mostly_idle(library: Library, loss: Loss) -> bool:
    """Tell whether a class leaves so many of its values alone that it only carries them."""
    owner = _place(loss).owner
    is_passive = not _has_behaviour(library, owner)
    if loss.option.symbol.owner not in (None, owner) and is_passive:
        return True  # A method of another class sends it out in a record, such as an event.
    others = [e for name, e in library.usage_of_values(owner).items() if name != loss.option.name]
    idle = others.count(Usage.UNUSED)
    is_plain = is_passive and not _SETTINGS.fullmatch(owner.name)
    return idle * 2 > len(others) or (is_plain and (idle >= 3 or not others))


def _is_filled_in(library: Library, place: Attribute) -> bool:
    """Tell whether the package works the value out, for whoever gets the object."""
    code, name = library.code, place.name.lstrip("_")
    signature = signature_of(code, Callee(place.owner))
    for call in _constructions(library, place.owner) if signature else ():
        given = (arguments_of(code, call, signature.positional if signature else []) or {}).get(
            name
        )
        is_result = isinstance(code.index.parents[call], ast.Return)
        is_fixed = isinstance(given, ast.Constant) and not is_result
        if given and not is_fixed and not _is_setting(library, given, name):
            return True
    return False


def _is_setting(library: Library, given: ast.expr, name: str) -> bool:
    """Tell whether an argument is just the caller's own option, or its copy, passed on."""
    if isinstance(given, ast.Call) and len(given.args) == 1:
        given = given.args[0]
    if isinstance(given, ast.Attribute):
        return given.attr.lstrip("_") == name
    holder = library.index.scope_of(given).defining(last_name(given))
    return bool(holder and holder.is_function and last_name(given) in holder.parameters)


def _constructions(library: Library, cls: Scope) -> Iterator[ast.Call]:
    """Yield the package's calls that make an object of a class."""
    index, receivers = library.index, library.code.receivers
    for mention in receivers.mentions.get(cls.name, ()):
        if isinstance(call := index.parents[mention], ast.Call) and call.func is mention:
            yield call
    for method in cls.children:
        if method.is_class_method:
            yield from (each for each in method.calls if receivers.own_class(each.func, method))


def _is_label(option: Option) -> bool:
    """Tell whether an option's name says that it describes the object."""
    is_switch = isinstance(option.default, ast.Constant) and type(option.default.value) is bool
    last_word = re.split(r"_|(?<=[a-z])(?=[A-Z])", option.name.rstrip("_"))[-1].lower()
    return bool(_LABEL.fullmatch(last_word)) and not is_switch
