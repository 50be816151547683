"""Doubts about an unread parameter, which its function may take only because it has to.

Most of them give way when the function makes a call that takes the parameter and gets its
neighbours. No interface explains why that call goes without it.
"""

import ast
import io
import re

from docwire.analysis import Scope, last_name, strings, wrappers_of
from docwire.audit.docstrings import description, docstring
from docwire.audit.library import Library
from docwire.audit.model import Loss

_FILE_METHODS = {name for each in (io.TextIOWrapper, io.BytesIO) for name in dir(each)}
_PLAIN_BASES = {"abc.ABC", "builtins.object", "typing.Generic", "typing.NamedTuple"}
_HANDING = (
    ast.Assign, ast.BoolOp, ast.Call, ast.Dict, ast.IfExp, ast.List, ast.Return, ast.Tuple,
    ast.arguments, ast.keyword,
)  # fmt: skip
_OVERRIDING = re.compile(
    r"\boverride (this|it|me|in)\b|\boverridden (by|in) (a |the )?sub"
    r"|\bsub-?class(es)? (can|may|should|must)",
    re.I,
)
_A_CONVENTION = 3
"""So many unread parameters in one function, or by one name, are not a slip."""


def is_stub(library: Library, loss: Loss) -> bool:
    """Tell whether a function does nothing with any input, as a null object's methods do."""
    function = loss.scope
    match function.body if function.is_function else None:
        case None:
            return False
        case [ast.Raise()] | [ast.Return(None)]:
            return True
        case [ast.Return(ast.Constant() | ast.List([]) | ast.Dict([]) | ast.Tuple([]))]:
            return function.owner is not None
    result = getattr(function.node, "returns", None)
    return function.is_stub or (result is not None and last_name(result) == "NoReturn")


def is_no_option(library: Library, loss: Loss) -> bool:
    """Tell whether the lost value is only a variable, with no public option behind it."""
    return not loss.option.is_public


def is_internal(library: Library, loss: Loss) -> bool:
    """Tell whether a symbol is public only by its name, and serves the package's own code."""
    option = loss.option
    if _has_rightful_call(loss) or description(option) or not option.is_public:
        return False
    top = option.symbol.owner or option.symbol
    module = library.index.module(option.path.rpartition(f".{top.name}")[0])
    if module is None or "." not in module.source.name:
        return False  # The top of the package offers it.
    return bool(
        library.mentions(option.symbol)
        or (library.mentions(top) and not _offers(library, module, top))
    )


def _offers(library: Library, module: Scope, symbol: Scope) -> bool:
    """Tell whether a package's `__init__`, or a module's `__all__`, offers a symbol."""
    statements = (library.index.parents[each] for each in module.bindings.get("__all__", ()))
    return module.source.is_package or any(symbol.name in strings(each) for each in statements)


def _has_rightful_call(loss: Loss) -> bool:
    """Tell whether an unread value is simply missing from a call that gets its neighbours."""
    omission, unread = loss.omission, _unread(loss.scope)
    if (
        not omission
        or omission.keyword in omission.passed
        or not (loss.reach or loss.name in unread)
    ):
        return False
    return len(unread) < 2 or bool(description(loss.option))  # A slip seldom comes in pairs.


def _unread(function: Scope) -> list[str]:
    own = (name for name in function.parameters if name != function.self_name)
    return [name for name in own if not function.references(name)]


def shares_signature(library: Library, loss: Loss) -> bool:
    """Tell whether a function overrides another, is overridden, or has a counterpart."""
    function, name, classes = loss.scope, loss.name, library.code.classes
    if _has_rightful_call(loss):
        return False
    owner = function.owner
    if owner is None:
        twins = library.functions_named[function.name]
        return any(
            each is not function and each.parameters == function.parameters for each in twins
        ) and not description(loss.option)
    if function.name in ("__init__", "__new__"):
        if _subclass_reads(library, function, name):
            return True
        return _is_made_uniformly(library, function, name)
    if any(function.name in each.bindings for each in classes.family(owner) - {owner}):
        return True
    if function.name == "__call__":  # Every callable class has one, so that shows no protocol.
        return not description(loss.option)
    if function.name in _FILE_METHODS or function.name.startswith("__"):
        return True
    if any(
        not isinstance(each, Scope) and each not in _PLAIN_BASES for each in classes.order(owner)
    ):
        return True
    # Classes with no common base may still follow one protocol.
    twins = library.functions_named[function.name]
    return any(each is not function and each.owner and name in each.parameters for each in twins)


def is_hook(library: Library, loss: Loss) -> bool:
    """Tell whether a method says that it is to be overridden, or only hands back its input."""
    method = loss.scope
    if not method.owner or _has_rightful_call(loss):
        return False
    match method.body:
        case [ast.Return(ast.Name())]:
            return True
    return bool(_OVERRIDING.search(docstring(method)))


def is_callback(library: Library, loss: Loss) -> bool:
    """Tell whether the package hands a function to other code, rather than calling it."""
    code, function = library.code, loss.scope
    if _has_rightful_call(loss) or function.name in ("__init__", "__new__"):
        return False
    # A visitor's methods are looked up by a name that is put together.
    prefix = function.name.lstrip("_").partition("_")[0]
    if function.owner and any(f"{prefix}_{end}" in code.index.strings for end in ("", "%s", "{}")):
        return True
    for each in library.mentions(function):
        parent, scope = code.index.parents[each], code.index.scope_of(each)
        if getattr(parent, "func", None) is each or not isinstance(parent, _HANDING):
            continue
        if (
            isinstance(parent, ast.Assign)
            and not scope.is_function
            and isinstance(parent.targets[0], ast.Name)
        ):
            continue  # Another name for the function.
        on_self = isinstance(each, ast.Attribute) and code.receivers.self_class(each.value, scope)
        if (on_self and function.owner) or code.names.resolve(each, scope) is function:
            return True
    return False


def may_decorator_read(library: Library, loss: Loss) -> bool:
    """Tell whether a decorator may read a parameter, or hand the function to a framework."""
    functions = {each for each in (loss.scope, loss.option.scope) if each.is_function}
    if any(each.has_decorator("cache", "lru_cache") for each in functions):
        return True  # Every argument is part of the key.
    unknown = [each for each in functions if wrappers_of(library.code, each) is None]
    if any(loss.name in last_name(e).split("_") for each in unknown for e in each.decorators):
        return True  # As `@verbose` reads `verbose`.
    if not unknown or _has_rightful_call(loss):
        return False
    return not description(loss.option) or any(_may_name(library, e, loss.name) for e in unknown)


def reads_little(library: Library, loss: Loss) -> bool:
    """Tell whether a function ignores so much of its signature that it cannot be a slip."""
    function = loss.scope
    if _has_rightful_call(loss):
        return False
    own = [name for name in function.parameters if name != function.self_name]
    unread = _unread(function)
    if description(loss.option):
        return len(unread) >= _A_CONVENTION and len(unread) * 2 > len(own)
    required = function.positional[: len(function.positional) - len(function.arguments.defaults)]
    return (
        len(unread) >= _A_CONVENTION
        or 1 < len(unread) == len(own)
        or _is_unread_nearby(function, loss.name)
        or not set(unread).isdisjoint(set(required) - {loss.name})
    )


def _is_unread_nearby(function: Scope, parameter: str) -> bool:
    """Tell whether several functions of a module or class leave the same parameter unread."""
    assert function.parent
    takers = (each for each in function.parent.children if parameter in each.parameters)
    return sum(not each.references(parameter) for each in takers) >= _A_CONVENTION


def _subclass_reads(library: Library, constructor: Scope, parameter: str) -> bool:
    """Tell whether a subclass does more with a parameter than pass it up."""
    assert constructor.owner
    below = library.code.classes.descendants(constructor.owner)
    makers = (library.code.names.member(each, constructor.name) for each in below)
    reads = (e for each in makers if isinstance(each, Scope) for e in each.reads.get(parameter, ()))
    statements = map(library.index.statement_of, reads)
    return any(last_name(getattr(each, "value", each)) != constructor.name for each in statements)


def _is_made_uniformly(library: Library, constructor: Scope, parameter: str) -> bool:
    """Tell whether a constructor takes a parameter to fit a record, or its related classes."""
    assert constructor.owner
    code = library.code
    ancestors = code.classes.ancestors(constructor.owner)
    if any(_loads_records(library, method) for each in ancestors for method in each.children):
        return True
    related = code.classes.descendants(ancestors[-1]) + ancestors
    makers = (code.names.member(each, constructor.name) for each in related)
    return any(
        isinstance(each, Scope) and each is not constructor and parameter in each.bindings
        for each in makers
    )


def _loads_records(library: Library, method: Scope) -> bool:
    """Tell whether a class method calls `cls(**data)`, which fails on a key that is unknown."""
    if not method.is_function or not method.is_class_method:
        return False
    own = method.arguments.kwarg and method.arguments.kwarg.arg
    return any(
        keyword.arg is None and last_name(keyword.value) != own
        for call in method.calls
        if library.code.receivers.own_class(call.func, method)
        for keyword in call.keywords
    )


def _may_name(library: Library, function: Scope, parameter: str) -> bool:
    """Tell whether a function has a decorator that is foreign, or that names a parameter."""
    assert function.parent
    position = function.parameters.index(parameter) if parameter in function.parameters else -1
    for node in function.decorators:
        if last_name(node) in ("classmethod", "staticmethod"):
            continue
        named = node.func if isinstance(node, ast.Call) else node
        found = library.code.names.resolve(named, function.parent)
        # A name with several definitions is unresolved, though its source is at hand.
        rivals = [each for each in library.functions_named[last_name(node)] if not each.owner]
        sources = [found] if isinstance(found, Scope) else [] if found else rivals
        if not sources or any(parameter in strings(each.node) for each in sources):
            return True
        literals = [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
        if any(parameter in str(e) or (type(e) is int and e == position) for e in literals):
            return True
    return False
