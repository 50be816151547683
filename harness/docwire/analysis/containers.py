"""Follow a value into and out of dicts, lists, tuples and sets."""

import ast

from docwire.analysis import stores
from docwire.analysis.graph import OBJECT, UNKNOWN, VALUE, Layer, Shape
from docwire.analysis.scopes import last_name
from docwire.analysis.trace import Trace

_LOOKUPS = {"get", "pop", "setdefault"}
_ADDITIONS = {"add", "append", "clear", "extend", "insert", "update"}


def step(trace: Trace, node: ast.AST, parent: ast.AST, shape: Shape) -> None:
    """Follow an expression that is part of a display, a subscript or a comparison."""
    match parent:
        case ast.Dict(keys, values) if node in values:
            key = keys[values.index(node)]
            trace.reach(parent, shape if key is None else (stores.layer(key), *shape))
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            if target := _paired_target(trace, parent, items, node):
                stores.assign(trace, target, shape, trace.code.index.parents[parent])
            else:
                trace.reach(parent, (Layer.ITEM, *shape))
        case ast.Subscript(value, key, context) if value is node and shape != VALUE:
            is_updated = isinstance(trace.code.index.parents[parent], ast.AugAssign)
            if isinstance(context, ast.Load) or is_updated:
                _look_up(trace, parent, key, shape)
        case ast.Compare(ast.Constant(key), [ast.In() | ast.NotIn()]) if _has_key(shape):
            if key == shape[0]:
                trace.use(node, shape[1:])
        case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]) if _is_same_field(left, right):
            trace.escape(node)  # Comparing two objects field by field is close to reading back.
        case ast.Dict() | ast.Subscript() if shape == OBJECT:
            trace.escape(node)  # As a key, the object is hashed, perhaps field by field.
        case _:
            trace.use(node, shape)


def method(trace: Trace, call: ast.Call, name: str, shape: Shape) -> None:
    """Follow the value, or a container of it, whose method is called."""
    if name == "copy" and not call.args:
        trace.reach(call, shape)
    elif shape == VALUE:
        trace.use(call, shape)
    elif name in _LOOKUPS and call.args:
        _look_up(trace, call, call.args[0], shape)
    elif name == "values" and shape != UNKNOWN:
        trace.reach(call, (Layer.ITEM, *shape[1:]))
    elif name not in _ADDITIONS or shape == UNKNOWN:
        trace.escape(call)


def iterate(trace: Trace, loop: ast.For | ast.comprehension, shape: Shape) -> None:
    """Follow a container, or an object that holds the value, that a loop runs over."""
    if shape[0] is Layer.ITEM and shape[1:] == OBJECT:
        stores.assign(trace, loop.target, OBJECT, None)
    else:
        trace.escape(loop.iter)


def _look_up(trace: Trace, result: ast.AST, key: ast.expr, shape: Shape) -> None:
    if _has_key(shape) and isinstance(key, ast.Constant):
        if key.value == shape[0]:
            trace.reach(result, shape[1:])
    elif shape[1:] == OBJECT and not isinstance(key, ast.Slice):
        trace.reach(result, OBJECT)
    else:
        trace.reach(result, UNKNOWN)


def _has_key(shape: Shape) -> bool:
    return bool(shape) and isinstance(shape[0], str)


def _is_same_field(left: ast.expr, right: ast.expr) -> bool:
    both = isinstance(left, ast.Attribute) and isinstance(right, ast.Attribute)
    return both and last_name(left) == last_name(right)


def _paired_target(
    trace: Trace, display: ast.AST, items: list[ast.expr], node: ast.AST
) -> ast.expr | None:
    """Return the target that an item goes to in `a, b = x, y`."""
    match trace.code.index.parents[display]:
        case ast.Assign([ast.Tuple(targets)]) if len(targets) == len(items):
            if not any(isinstance(each, ast.Starred) for each in targets + items):
                return next(t for t, item in zip(targets, items, strict=True) if item is node)
    return None
