"""List the options of a package's public functions, classes and methods."""

import ast
from collections.abc import Collection, Iterator

from docwire.analysis import (
    ATTRS_DECORATORS,
    MODEL_BASES,
    RECORD_DECORATORS,
    Code,
    Field,
    Scope,
    field_settings,
    is_field_call,
    subclass_hooks,
)
from docwire.audit.model import Option
from docwire.options import policy
from docwire.options.frameworks.model import Declaration
from docwire.options.source_api import SourceApi


def public_options(code: Code, api: SourceApi, declared: Collection[Declaration]) -> list[Option]:
    """Return each option once, under the shortest path that reaches it."""
    options: dict[ast.AST, Option] = {}

    def depth(symbol: Scope) -> int:
        return len(code.classes.ancestors(symbol)) if symbol.is_class else 0

    # An inherited option belongs to the public class that is nearest to its declaration.
    for symbol in sorted(api.symbols, key=depth):
        for option in _options(code, api, api.symbols[symbol], symbol):
            options.setdefault(option.node, option)
    for cls, path in api.instances.items():
        for option in _method_options(api, path, cls):
            options.setdefault(option.node, option)
    # The parameter that receives a flag is that flag, and no second option.
    taken = {(each.owner, each.parameter) for each in declared}
    found = [each for each in options.values() if (each.scope, each.name) not in taken]
    for each in declared:
        scope = code.index.scope_of(each.node)
        path, owner = each.symbol(api, scope), each.owner or scope
        found.append(Option(path, owner, each.member.name, scope, each.node, None, True, each))
    return found


def _options(code: Code, api: SourceApi, path: str, symbol: Scope) -> Iterator[Option]:
    if symbol.is_function:
        yield from _parameter_options(path, symbol, symbol)
        return
    if code.classes.derives_from(symbol, "TypedDict"):
        yield from () if api.is_only_returned(symbol) else _keys(code, path, symbol)
        return
    makers = code.construction.functions(symbol)
    if not code.classes.derives_from(symbol, "type", "ABCMeta"):
        for function in makers[-1:]:
            yield from _parameter_options(path, symbol, function)
    if not makers and code.construction.has_generated_init(symbol) and _is_record(code, symbol):
        for name, field in code.construction.fields(symbol).items():
            if _is_optional_field(symbol, name, field):
                declarer = code.index.scope_of(field)
                yield Option(path, symbol, name.lstrip("_"), declarer, field, field.value)
    # A metaclass repeats a keyword in each of its methods.
    hooks = reversed(subclass_hooks(code, symbol))
    yield from {
        x.name: x for hook in hooks for x in _parameter_options(path, symbol, hook)
    }.values()
    yield from _method_options(api, path, symbol)


def _keys(code: Code, path: str, typed_dict: Scope) -> Iterator[Option]:
    for name, field in code.construction.fields(typed_dict).items():
        if policy.is_public(name):
            yield Option(path, typed_dict, name, code.index.scope_of(field), field, None)


def _method_options(api: SourceApi, path: str, cls: Scope) -> Iterator[Option]:
    for method in api.methods(cls):
        yield from _parameter_options(f"{path}.{method.name}", method, method)


def _parameter_options(path: str, symbol: Scope, function: Scope) -> Iterator[Option]:
    """Yield the defaulted and keyword-only parameters of a function."""
    arguments = function.arguments
    positional = arguments.posonlyargs + arguments.args
    defaulted = positional[len(positional) - len(arguments.defaults) :]
    defaults = arguments.defaults + arguments.kw_defaults
    for node, default in zip(defaulted + arguments.kwonlyargs, defaults, strict=True):
        # A default such as `len=len` only makes a global name local.
        is_local_alias = isinstance(default, ast.Name) and default.id == node.arg
        if policy.is_public(node.arg) and not is_local_alias:
            yield Option(path, symbol, node.arg, function, node, default)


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
