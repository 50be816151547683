"""The flags of argparse."""

import ast
import copy
import functools
import sys
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

from docwire.analysis import last_name
from docwire.options.frameworks.holders import Holder
from docwire.options.frameworks.model import Action, Choose, Declaration, Entry, Lookup
from docwire.options.frameworks.patching import wrap
from docwire.options.frameworks.reader import Reader, declarer, is_true, keywords_of, long_name
from docwire.options.model import FrameworkOption

_PARSING = (
    "parse_args",
    "parse_known_args",
    "parse_intermixed_args",
    "parse_known_intermixed_args",
)
_TYPES_AND_DEFAULTS = {
    "store_true": ("bool", "False"),
    "store_false": ("bool", "True"),
    "BooleanOptionalAction": ("bool", "None"),
    "store_const": ("", "None"),
    "count": ("int", "None"),
    "append": ("list", "None"),
    "append_const": ("list", "None"),
    "extend": ("list", "None"),
    "store": ("str", "None"),
}
_DECLARED_AS = "_docwire_option"


def declarations(reader: Reader) -> Iterator[Declaration]:
    """Yield a flag for each `add_argument` that is not a positional argument, help or version."""
    parsers = [call for name in _PARSING for call in reader.method_calls(name)]
    is_filled_in_place = any(len(x.args) > 1 or "namespace" in keywords_of(x) for x in parsers)
    namespace = Holder(reader, [] if is_filled_in_place else parsers, "the namespace")
    for call in reader.method_calls("add_argument"):
        names = [reader.text(each) for each in call.args]
        spellings = tuple(filter(None, names))
        keywords = keywords_of(call)
        action = keywords.get("action", ast.Constant("store"))
        kind = getattr(action, "value", None) if type(action) is ast.Constant else last_name(action)
        # Selenium, for one, has an `add_argument` too, which takes a flag to pass to a browser.
        is_foreign = len(names) == 1 and not keywords and not reader.imports_of("argparse")
        if is_foreign or kind in ("help", "version") or (names and (names[0] or "-")[0] != "-"):
            continue
        if not names or None in names:
            reader.pass_over(call, "a flag whose name is computed")
            continue
        name = long_name(spellings)
        type_text, default = _TYPES_AND_DEFAULTS.get(str(kind), ("", "None"))
        member = reader.member(
            name,
            kind=last_name(keywords["type"]) if "type" in keywords else type_text,
            default=None if is_true(keywords.get("required")) else keywords.get("default", default),
            description=keywords.get("help"),
            choices=keywords.get("choices"),
        )
        dest = reader.text(keywords["dest"]) if "dest" in keywords else _dest(name)
        is_plain = kind in _TYPES_AND_DEFAULTS and "**" not in keywords
        entry = functools.partial(_entry, namespace, dest if is_plain else None, call)
        owner = declarer(reader.index.scope_of(call))
        yield Declaration(member, owner, call, entry, spellings, [call])


def _dest(name: str) -> str:
    return name.lstrip("-").replace("-", "_")


def _entry(namespace: Holder, dest: str | None, call: ast.Call) -> Entry:
    if dest is None or not dest.isidentifier():
        return Entry(acts_itself=True)
    keywords = keywords_of(call)
    is_plain = last_name(keywords.get("type", ast.Name("str"))) in ("str", "int", "float")
    return namespace.entry(dest, call, may_be_called="const" in keywords or not is_plain)


def intercept(options: Sequence[FrameworkOption], choose: Choose) -> None:
    """Step in where a parser runs the action of a flag, and where it ends without having run it."""
    import argparse

    flags = _Flags(options, choose)
    wrap(argparse.Action, "__init__", flags.declare)
    wrap(argparse.ArgumentParser, "parse_known_args", flags.parse)
    wrap(argparse.ArgumentParser, "parse_known_intermixed_args", flags.parse)


class _Flags:
    def __init__(self, options: Sequence[FrameworkOption], choose: Choose) -> None:
        self._options, self._choose = options, choose
        self._wrapped: set[type] = set()
        self._given: set[int] = set()

    def declare(self, original: Any, action: Any, /, *args: Any, **kwargs: Any) -> None:
        """Tell flags of one name apart, and from other people's, by the line that adds them."""
        original(action, *args, **kwargs)
        named = self._named(action)
        frames = traceback.walk_stack(sys._getframe()) if named else ()
        found = (x for frame, _ in frames for x in named if x.is_at(frame))
        vars(action)[_DECLARED_AS] = next(found, None)

    def parse(self, original: Any, parser: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Parse the arguments, and then offer the flags that were not among them."""
        own = [(each, option) for each in parser._actions if (option := self._option(each))]
        for action, _ in own:
            self._given.discard(id(action))
            if type(action) not in self._wrapped:
                self._wrapped.add(type(action))
                wrap(type(action), "__call__", functools.partial(self._act, type(action)))
        namespace, rest = original(parser, *args, **kwargs)
        for action, option in own:
            if id(action) not in self._given:
                default = getattr(namespace, action.dest, None)
                chosen = self._choose(Lookup(option, default, default, is_given=False))
                if not isinstance(chosen, Action):
                    setattr(namespace, action.dest, chosen)
        return namespace, rest

    def _act(self, kind: type, original: Any, action: Any, /, *args: Any, **kwargs: Any) -> Any:
        option = self._option(action) if type(action) is kind and len(args) >= 3 else None
        if option is None:
            return original(action, *args, **kwargs)
        self._given.add(id(action))
        parser, namespace, value, *rest = args
        default = getattr(namespace, action.dest, None)
        if kind.__module__ == "argparse":  # Its own actions do nothing but set the value.
            original(action, parser, tried := copy.copy(namespace), value, *rest, **kwargs)
            value = getattr(tried, action.dest, None)
        else:
            default = Action.DROP  # The action may do anything, so no value equals its absence.
        match chosen := self._choose(Lookup(option, value, default)):
            case Action.KEEP:
                return original(action, *args, **kwargs)
            case Action.DROP:
                _convert_default(action, namespace)
            case _:
                setattr(namespace, action.dest, chosen)
        return None

    def _named(self, action: Any) -> list[FrameworkOption]:
        return [each for each in self._options if each.member.name in action.option_strings]

    def _option(self, action: Any) -> FrameworkOption | None:
        if _DECLARED_AS in vars(action):
            option: FrameworkOption | None = vars(action)[_DECLARED_AS]
            return option
        # The parser was built on import, before `intercept`.
        described = " ".join(str(action.help or "").split())
        named = [x for x in self._named(action) if described.startswith(x.member.description)]
        return named[0] if len(named) == 1 else None


def _convert_default(action: Any, namespace: Any) -> None:
    """Convert a default that is a string, which argparse does only for a flag that is absent."""
    value = getattr(namespace, action.dest, None)
    if value is action.default and isinstance(value, str) and callable(action.type):
        setattr(namespace, action.dest, action.type(value))
