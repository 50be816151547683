"""Compare the arguments of a call with the signature of what it calls."""

import ast
from typing import NamedTuple

from docwire.analysis.code import Code
from docwire.analysis.receivers import Callee
from docwire.analysis.scopes import Scope, dotted, last_name


class Signature(NamedTuple):
    """The parameters that a caller sees."""

    scope: Scope
    positional: list[str]
    defaults: dict[str, ast.expr | None]
    """Every parameter, with its default if it has one."""
    has_kwargs: bool

    def could_take(self, name: str) -> bool:
        """Tell whether there is an option that takes this keyword, and the function reads it."""
        scope = self.scope
        if not self.defaults.get(name) or scope.is_class:
            return bool(self.defaults.get(name))
        is_keyword = all(each.arg != name for each in scope.arguments.posonlyargs)
        return is_keyword and (scope.is_stub or bool(scope.references(name)))


def signature_of(code: Code, callee: Callee) -> Signature | None:
    """Return the signature of a function, or of a class's constructor."""
    scope, skipped = callee.scope, int(callee.is_bound)
    if scope.is_class:
        if makers := code.construction.functions(scope):
            scope, skipped = makers[-1], 1
        elif code.construction.has_generated_init(scope):
            fields = code.construction.fields(scope)
            defaults = {name.lstrip("_"): each.value for name, each in fields.items()}
            return Signature(scope, list(defaults), defaults, has_kwargs=True)
        else:
            return None
    arguments, positional = scope.arguments, scope.positional
    padding = [None] * (len(positional) - len(arguments.defaults))
    values = [*padding, *arguments.defaults, *arguments.kw_defaults]
    defaults = dict(list(zip(scope.parameters, values, strict=True))[skipped:])
    return Signature(scope, positional[skipped:], defaults, arguments.kwarg is not None)


def arguments_of(code: Code, call: ast.Call, positional: list[str]) -> dict[str, ast.expr] | None:
    """Return a call's arguments by name, or None if it unpacks some that cannot be seen.

    The caller's own `*args` and `**kwargs` count as empty: they hold none of its named values.
    """
    scope = code.index.scope_of(call)
    found: dict[str, ast.expr] = {}
    for position, each in enumerate(call.args):
        if isinstance(each, ast.Starred):
            if not _is_starred_parameter(code, each.value, scope) or each is not call.args[-1]:
                return None
        elif position < len(positional):
            found[positional[position]] = each
    return found if _add_keywords(code, call.keywords, scope, found, set()) else None


def _is_starred_parameter(code: Code, node: ast.AST, scope: Scope) -> bool:
    holder = scope.defining(dotted(node))
    if not holder or not holder.is_function:
        return False
    return holder.bindings[dotted(node)] in ([holder.arguments.vararg], [holder.arguments.kwarg])


def _add_keywords(
    code: Code,
    keywords: list[ast.keyword],
    scope: Scope,
    found: dict[str, ast.expr],
    seen: set[str],
) -> bool:
    found.update((each.arg, each.value) for each in keywords if each.arg)
    return all(_add_items(code, e.value, scope, found, seen) for e in keywords if not e.arg)


def _add_items(
    code: Code, mapping: ast.AST, scope: Scope, found: dict[str, ast.expr], seen: set[str]
) -> bool:
    """Add the items of a dict to the arguments. Return False if some cannot be seen."""
    match mapping:
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                if isinstance(key, ast.Constant):
                    found[str(key.value)] = value
                elif key or not _add_items(code, value, scope, found, seen):
                    return False
            return True
        case ast.Call(ast.Name("dict"), others, keywords):
            is_seen = all(_add_items(code, each, scope, found, seen) for each in others)
            return is_seen and _add_keywords(code, keywords, scope, found, seen)
        case ast.BinOp(left, ast.BitOr(), right):
            return all(_add_items(code, each, scope, found, seen) for each in (left, right))
        case ast.Name(name):
            return name in seen or _add_variable(code, name, scope, found, seen | {name})
    return False


def _add_variable(
    code: Code, name: str, scope: Scope, found: dict[str, ast.expr], seen: set[str]
) -> bool:
    """Add all that a function puts in a local dict."""
    holder, parents = scope.defining(name), code.index.parents
    if not holder or not holder.is_function or len(holder.bindings[name]) > 1:
        return False
    binding = holder.bindings[name][0]
    if binding is not holder.arguments.kwarg:
        statement = parents[binding]
        value = statement.value if isinstance(statement, (ast.Assign, ast.AnnAssign)) else None
        if not value or not _add_items(code, value, holder, found, seen):
            return False
    for read in holder.references(name):
        parent = parents[read]
        match parent, parents[parent]:
            case ast.Subscript(_, ast.Constant(key), ast.Store()), ast.Assign(_, value):
                found[str(key)] = value
            case ast.Attribute(_, "setdefault"), ast.Call(_, [ast.Constant(key), value]):
                found[str(key)] = value
            case ast.Attribute(_, "update"), ast.Call(_, others, keywords):
                if not _add_items(
                    code, ast.Call(ast.Name("dict"), others, keywords), holder, found, seen
                ):
                    return False
            case (ast.Subscript(ctx=ast.Store()) | ast.Attribute(_, "setdefault"), _):
                return False
            case ast.Call(function), _ if binding is not holder.arguments.kwarg:
                if last_name(function) not in ("dict", "len", "update"):
                    return False  # The function that gets the dict may add to it.
    return True
