"""The keys of MkDocs plugins: those of a `Config` class, and those of a `config_scheme`."""

import ast
import functools
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from docwire.analysis import Scope, last_name
from docwire.options.frameworks.holders import Holder
from docwire.options.frameworks.model import Choose, Declaration, Entry, Lookup
from docwire.options.frameworks.patching import chosen_value, is_called_by, wrap
from docwire.options.frameworks.reader import Reader, keywords_of
from docwire.options.model import FrameworkOption

_ACCESSORS = {"__get__", "__getitem__", "__iter__", "get"}
_TEMPLATES = (".html", ".j2", ".jinja", ".xml")
_COMPUTED, _DEFAULTS = "_docwire_computed", "_docwire_defaults"


def declarations(reader: Reader) -> Iterator[Declaration]:
    """Yield the keys of each `Config` class, and of each plugin's `config_scheme`."""
    if not reader.imports_of("mkdocs"):
        return
    classes = [each for each in reader.scopes if each.is_class]
    plugins = [each for each in classes if _derives(reader, each, "Plugin")]
    receivers, scope_of = reader.code.receivers, reader.index.scope_of
    reads = reader.attributes("config")
    origins = [x for x in reads if receivers.class_of(x.value, scope_of(x)) in plugins]
    of_plugins = Holder(reader, origins, "the configuration")
    for plugin in plugins:
        for name, node in _scheme(reader, plugin):
            yield _key(reader, plugin, name, node, node, None, of_plugins)
    in_headers = {last_name(x) for each in plugins for x in _header(each)}
    for cls in (each for each in classes if _derives(reader, each, "Config")):
        is_whole = any(x.name in in_headers for x in reader.code.classes.descendants(cls))
        holder = of_plugins if is_whole else Holder(reader, [], "the configuration")
        for statement, following in zip_longest(cls.body, cls.body[1:]):
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    if value and not name.startswith("_") and _is_option(reader, value):
                        text = following.value if isinstance(following, ast.Expr) else None
                        yield _key(reader, cls, name, statement, value, text, holder)


def _derives(reader: Reader, cls: Scope, ending: str) -> bool:
    return any(x.startswith("mkdocs.") and x.endswith(ending) for x in reader.foreign_bases(cls))


def _header(plugin: Scope) -> Iterator[ast.AST]:
    """Yield the code in which a plugin names its `Config` class."""
    for base in getattr(plugin.node, "bases", ()):
        yield from ast.walk(base)


def _scheme(reader: Reader, plugin: Scope) -> Iterator[tuple[str, ast.expr]]:
    for target in plugin.bindings.get("config_scheme", ()):
        value = getattr(reader.index.parents[target], "value", None)
        for node in ast.walk(reader.value_of(value)) if value else ():
            match node:
                case ast.Tuple([key, option]) | ast.List([key, option]):
                    if (name := reader.text(key)) and _is_option(reader, option):
                        yield name, option
                case ast.ListComp() | ast.GeneratorExp():
                    reader.pass_over(node, "keys whose names are computed")


def _is_option(reader: Reader, node: ast.expr) -> bool:
    call = reader.value_of(node)
    if not isinstance(call, ast.Call):
        return False
    function = call.func.value if isinstance(call.func, ast.Subscript) else call.func
    found = reader.code.names.resolve(function, reader.index.scope_of(call))
    if isinstance(found, Scope):
        return found.is_function or _derives(reader, found, "")
    return str(found).startswith("mkdocs.")


def _key(
    reader: Reader,
    owner: Scope,
    name: str,
    node: ast.expr | ast.stmt,
    value: ast.expr,
    description: ast.expr | None,
    holder: Holder,
) -> Declaration:
    outer = call = reader.value_of(value)
    assert isinstance(call, ast.Call)
    if last_name(call) == "Optional" and call.args and isinstance(call.args[0], ast.Call):
        call = call.args[0]
    kind, first = last_name(call), next(iter(call.args), None)
    default = keywords_of(call).get("default")
    if kind in ("Type", "Choice"):
        default = default or next(iter(call.args[1:]), None)
    is_required = outer is call and isinstance(node, ast.stmt) and kind in ("Type", "Choice")
    member = reader.member(
        name.removesuffix("_") if isinstance(node, ast.stmt) else name,
        kind=ast.unparse(first) if kind == "Type" and first else kind,
        default=default or (None if is_required else "None" if kind == "Type" else ""),
        description=description,
        choices=first if kind == "Choice" else None,
    )
    entry = functools.partial(_entry, reader, holder, {name, member.name}, node, call)
    return Declaration(member, owner, node, entry, (member.name, owner.qualname))


def _entry(reader: Reader, holder: Holder, names: set[str], node: ast.AST, call: ast.Call) -> Entry:
    entries = [
        holder.entry(name, node, may_be_called=last_name(call) != "Choice") for name in names
    ]
    kind = reader.code.names.resolve(call.func, reader.index.scope_of(call))
    acts_itself = (
        isinstance(kind, Scope)  # An option of the package's own class may act as it is validated.
        or last_name(call) in ("Deprecated", "Private")
        or any(each.acts_itself for each in entries)
        or not names.isdisjoint(_words_in_templates(reader))
    )
    return Entry([x for each in entries for x in each.places], acts_itself, entries[0].doubt)


@functools.lru_cache(maxsize=1)
def _words_in_templates(reader: Reader) -> set[str]:
    """Return the attributes and keys that a theme's templates may read."""
    files = (each for root in reader.index.roots.values() for each in root.rglob("*.*"))
    texts = (x.read_text(errors="replace") for x in files if x.suffix in _TEMPLATES and x.is_file())
    return {word for text in texts for word in re.findall(r"""[.'"](\w+)""", text)}


def intercept(options: Sequence[FrameworkOption], choose: Choose) -> None:
    """Step in where the library looks a key up, be it in a `Config` or in a test's plain dict."""
    from mkdocs.config.base import Config
    from mkdocs.plugins import BasePlugin

    names = {each.member.name for each in options}

    def find(config: Any, key: Any) -> FrameworkOption | None:
        """Return a key's option, if it is the library that asks."""
        if type(key) is not str or key not in names:
            return None
        declared = dict(config._schema).get(key)
        own = (x for x in options if x.member.name == key and _declared(x) is declared is not None)
        return next((x for x in own if is_called_by(x.package, _ACCESSORS)), None)

    def look_up(original: Any, config: Any, key: Any) -> Any:
        value = original(config, key)
        if not (option := find(config, key)) or key in vars(config).get(_COMPUTED, ()):
            return value
        return chosen_value(choose, Lookup(option, value, _defaults(config).get(key)))

    def assign(original: Any, config: Any, key: Any, value: Any) -> None:
        """What the library puts into its own configuration is not the example's value."""
        if type(key) is str and key in names and is_called_by(options[0].package, {"__set__"}):
            vars(config).setdefault(_COMPUTED, set()).add(key)
        original(config, key, value)

    class PlainConfig(dict[str, Any]):
        _schema: Any

        def get(self, key: str, default: Any = None) -> Any:
            return self[key] if key in self else default  # noqa: SIM401

    def configure(original: Any, plugin: Any, name: str, value: Any) -> None:
        if name == "config" and type(value) is dict:
            value = PlainConfig(value)
            value._schema = plugin.config_scheme
        original(plugin, name, value)

    for kind in (Config, PlainConfig):
        wrap(kind, "__getitem__", look_up)
        wrap(kind, "__setitem__", assign)
    wrap(BasePlugin, "__setattr__", configure)


def _declared(option: FrameworkOption) -> Any:
    """Return the object that declares a key, if its module has been imported."""
    owner: Any = sys.modules.get(option.module)
    for name in option.spellings[1].split("."):
        owner = getattr(owner, name, None)
    scheme = getattr(owner, "_schema", None) or getattr(owner, "config_scheme", ())
    return dict(scheme).get(option.member.name)


def _defaults(config: Any) -> dict[str, Any]:
    """Return the values that validation gives to a configuration in which nothing is set."""
    from mkdocs.config.base import LegacyConfig

    if _DEFAULTS not in vars(config):
        empty = LegacyConfig(config._schema, getattr(config, "config_file_path", None))
        vars(empty)[_COMPUTED] = dict(config._schema)
        for key, option in config._schema:
            with suppress(Exception):  # A required key has no default.
                option.pre_validation(empty, key)
                empty.data[key] = option.validate(empty.data[key])
        vars(config)[_DEFAULTS] = empty.data
    defaults: dict[str, Any] = vars(config)[_DEFAULTS]
    return defaults
