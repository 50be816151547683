"""List the options of a package's public functions, classes and methods."""

import ast
from collections.abc import Container, Iterator

from docwire.analysis import (
    ATTRS_DECORATORS,
    MODEL_BASES,
    RECORD_DECORATORS,
    Code,
    Field,
    Scope,
    field_settings,
    is_field_call,
    strings,
)
from docwire.audit.model import Option

_NOT_PUBLIC = {"examples", "vendor", "vendored"}


def public_options(code: Code, modules: list[str]) -> list[Option]:
    """Return each option once, under the shortest path that reaches it."""
    paths: dict[Scope, str] = {}
    objects: dict[Scope, str] = {}  # The classes of public instances, such as a `logger`.
    for name in sorted(code.index.files, key=lambda name: (name.count("."), name)):
        is_public = _is_public_module(name, modules) and not code.index.is_test(name)
        if is_public and (module := code.index.module(name)):
            for export, origin in _exports(code, module).items():
                found = code.names.member(origin, export)
                if isinstance(found, Scope) and found.parent:
                    _name(paths, found, f"{name}.{export}")
                elif cls := code.receivers.class_of(ast.Name(export), origin):
                    objects.setdefault(cls, f"{name}.{export}")
    options: dict[ast.AST, Option] = {}
    # An inherited option belongs to the public class that is nearest to its declaration.
    for symbol in sorted(paths, key=lambda e: len(code.classes.ancestors(e)) if e.is_class else 0):
        for option in _options(code, paths[symbol], symbol, paths):
            options.setdefault(option.node, option)
    for cls, path in objects.items():
        for option in _options(code, path, cls, paths):
            if option.symbol.is_function:
                options.setdefault(option.node, option)
    return list(options.values())


def _parameter_options(path: str, symbol: Scope, function: Scope) -> Iterator[Option]:
    """Yield the defaulted and keyword-only parameters of a function."""
    arguments = function.arguments
    positional = arguments.posonlyargs + arguments.args
    defaulted = positional[len(positional) - len(arguments.defaults) :]
    defaults = arguments.defaults + arguments.kw_defaults
    for node, default in zip(defaulted + arguments.kwonlyargs, defaults, strict=True):
        # A default such as `len=len` only makes a global name local.
        is_local_alias = isinstance(default, ast.Name) and default.id == node.arg
        if not node.arg.startswith("_") and not is_local_alias:
            yield Option(path, symbol, node.arg, function, node, default)


def _name(paths: dict[Scope, str], symbol: Scope, path: str) -> None:
    """Keep the first path, unless it is an alias and this one is as short."""
    known = paths.setdefault(symbol, path)
    if path.endswith(f".{symbol.name}") and not known.endswith(f".{symbol.name}"):
        paths[symbol] = path if path.count(".") == known.count(".") else known


def _is_public_module(name: str, modules: list[str]) -> bool:
    for selected in modules:
        if name == selected or name.startswith(f"{selected}."):
            parts = name.removeprefix(selected).split(".")
            if not any(part.startswith("_") or part in _NOT_PUBLIC for part in parts):
                return True
    return False


def _exports(code: Code, module: Scope) -> dict[str, Scope]:
    """Return a module's public names, each with the module that binds it."""
    found = dict.fromkeys(_own_exports(code, module), module)
    if module.source.is_package and not _has_literal_all(code, module):
        for origin in code.names.star_imports(module):
            found = dict.fromkeys(_own_exports(code, origin), origin) | found
    return found


def _has_literal_all(code: Code, module: Scope) -> bool:
    statements = [code.index.parents[each] for each in module.bindings.get("__all__", ())]
    values = [getattr(each, "value", None) for each in statements]
    is_literal = all(isinstance(each, (ast.List, ast.Tuple)) for each in values)
    is_extended = any(isinstance(each.ctx, ast.Load) for each in module.reads.get("__all__", ()))
    return bool(values) and is_literal and not is_extended


def _own_exports(code: Code, module: Scope) -> list[str]:
    statements = (code.index.parents[each] for each in module.bindings.get("__all__", ()))
    names = [name for each in statements for name in strings(each)]
    if not _has_literal_all(code, module):
        for name, nodes in module.bindings.items():
            if not isinstance(nodes[-1], ast.alias) or _is_reexport(code, module, name):
                names.append(name)
    return [name for name in names if not name.startswith(("_", "*"))]


def _is_reexport(code: Code, module: Scope, name: str) -> bool:
    """Tell whether a package imports a name for its users, and not for its own code."""
    if not module.source.is_package:
        return False
    found = code.names.member(module, name)
    is_own = isinstance(found, Scope) and found.source.name.startswith(f"{module.source.name}.")
    return is_own or not module.references(name)


def _options(code: Code, path: str, symbol: Scope, public: Container[Scope]) -> Iterator[Option]:
    if symbol.is_function:
        yield from _parameter_options(path, symbol, symbol)
        return
    makers = code.construction.functions(symbol)
    for function in makers[-1:]:
        yield from _parameter_options(path, symbol, function)
    if not makers and code.construction.has_generated_init(symbol) and _is_record(code, symbol):
        for name, field in code.construction.fields(symbol).items():
            if _is_optional_field(symbol, name, field):
                declarer = code.index.scope_of(field)
                yield Option(path, symbol, name.lstrip("_"), declarer, field, field.value)
    for cls in code.classes.ancestors(symbol):
        # A public base class lists its own methods.
        for method in cls.children if cls is symbol or cls not in public else ():
            is_hook = method.name == "__init_subclass__"
            is_public = is_hook or not method.name.startswith("_")
            if not is_public or not method.is_function or not _has_options(method):
                continue
            if code.classes.lookup(symbol, method.name) is not method:
                continue
            if is_hook:
                yield from _parameter_options(path, symbol, method)
            else:
                yield from _parameter_options(f"{path}.{method.name}", method, method)


def _is_record(code: Code, cls: Scope) -> bool:
    """Tell whether the annotated names in a class's body are surely its constructor's options."""
    is_decorated = any(e.has_decorator(*RECORD_DECORATORS) for e in code.classes.ancestors(cls))
    return is_decorated or code.classes.derives_from(cls, "NamedTuple", *MODEL_BASES)


def _is_optional_field(cls: Scope, name: str, field: Field) -> bool:
    settings = field_settings(field)
    if isinstance(init := settings.get("init"), ast.Constant) and not init.value:
        return False
    if name.startswith("_") and not cls.has_decorator(*ATTRS_DECORATORS):
        return False
    if is_field_call(field.value):
        return bool(field.value.args or settings.keys() & {"default", "default_factory", "factory"})
    return field.value is not None


def _has_options(function: Scope) -> bool:
    return bool(function.arguments.defaults or function.arguments.kwonlyargs)
