"""The keys of Python-Markdown extensions, which are declared in `Extension.config`."""

import ast
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from docwire.analysis import Scope, last_name
from docwire.options.frameworks.holders import Holder
from docwire.options.frameworks.model import Choose, Declaration, Lookup
from docwire.options.frameworks.patching import chosen_value, is_called_by, wrap
from docwire.options.frameworks.reader import Reader
from docwire.options.model import FrameworkOption

_ACCESSORS = {"getConfig", "getConfigs", "<dictcomp>"}


def declarations(reader: Reader) -> Iterator[Declaration]:
    """Yield the keys that each extension puts into its `config`."""
    if not reader.imports_of("markdown"):
        return
    receivers, scope_of = reader.code.receivers, reader.index.scope_of
    lookups = reader.method_calls("getConfig")
    for cls in (each for each in reader.scopes if each.is_class):
        bases = reader.foreign_bases(cls)
        if not any(each.startswith("markdown.") and each.endswith("Extension") for each in bases):
            continue
        family = reader.code.classes.family(cls)
        uses = (x for name in ("config", "getConfigs") for x in reader.attributes(name))
        own = [x for x in uses if receivers.self_class(x.value, scope_of(x)) in family]
        origins: list[ast.expr] = [reader.call_of(each) or each for each in own]
        origins += [x.func.value for x in lookups if isinstance(x.func, ast.Attribute)]
        holder = Holder(reader, origins, "the configuration")
        for key, value in _items(reader, cls):
            if not (name := reader.text(key)):
                reader.pass_over(value, "a key whose name is computed")
                continue
            pair = value.elts if isinstance(value, ast.List | ast.Tuple) else []
            default, description = pair if len(pair) == 2 else (None, None)
            kind = type(default.value).__name__ if isinstance(default, ast.Constant) else ""
            member = reader.member(
                name,
                kind=kind.replace("NoneType", ""),
                default=default or "",
                description=description,
            )
            entry = functools.partial(holder.entry, name, value, may_be_called=True)
            yield Declaration(member, cls, value, entry, (name, cls.qualname))


def _items(reader: Reader, cls: Scope) -> Iterator[tuple[ast.expr | None, ast.expr]]:
    """Yield each key of a class's `config`, with its list of a default and a description."""
    index, receivers = reader.index, reader.code.receivers
    mentions = [*index.attribute_writes.get("config", ()), *index.attribute_reads.get("config", ())]
    own = [x for x in mentions if receivers.self_class(x.value, index.scope_of(x)) is cls]
    for node in (*cls.bindings.get("config", ()), *own):
        match index.statement_of(node):
            case ast.Assign([ast.Subscript(target, key)], ast.List() as value) if target is node:
                yield key, value
            case ast.Assign([target], table) | ast.AnnAssign(target, _, table) if target is node:
                yield from _pairs(reader, table)
            case ast.Expr(ast.Call(ast.Attribute(target, "update"), [table])) if target is node:
                yield from _pairs(reader, table)


def _pairs(reader: Reader, table: ast.expr | None) -> Iterator[tuple[ast.expr | None, ast.expr]]:
    match table and reader.value_of(table):
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                yield from [(key, value)] if key else _pairs(reader, value)
        case ast.Call(_, [inner]) as call if last_name(call) in ("copy", "deepcopy", "dict"):
            yield from _pairs(reader, inner)
        case ast.Call(ast.Name("dict"), [], keywords):
            yield from ((ast.Constant(each.arg), each.value) for each in keywords)
        case ast.expr() as computed:
            yield None, computed


def intercept(options: Sequence[FrameworkOption], choose: Choose) -> None:
    """Step in where the library reads the first item of a key's list, which is its value."""
    from markdown.extensions import Extension

    class Setting(list[Any]):
        option: FrameworkOption
        default: Any

        def __getitem__(self, index: Any) -> Any:
            value = super().__getitem__(index)
            if index != 0 or not is_called_by(self.option.package, _ACCESSORS):
                return value
            return chosen_value(choose, Lookup(self.option, value, self.default))

    def configure(original: Any, extension: Any, *args: Any, **kwargs: Any) -> Any:
        owners = [(each.__module__, each.__qualname__) for each in type(extension).__mro__]
        for owner in owners:
            for option in (x for x in options if (x.module, x.spellings[1]) == owner):
                pair = extension.config.get(option.member.name)
                if type(pair) is list and pair:
                    setting = extension.config[option.member.name] = Setting(pair)
                    setting.option, setting.default = option, pair[0]
        return original(extension, *args, **kwargs)

    wrap(Extension, "setConfigs", configure)
    wrap(Extension, "setConfig", configure)
