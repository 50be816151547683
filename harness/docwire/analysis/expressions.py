"""Decide what the code around an expression does with the value."""

import ast

from docwire.analysis import calls, containers, stores
from docwire.analysis.graph import OBJECT, UNKNOWN, VALUE, Layer, Shape
from docwire.analysis.scopes import dotted
from docwire.analysis.tidying import only_fills_default
from docwire.analysis.trace import Trace


def advance(trace: Trace) -> None:
    """Follow the pending expressions until none is left."""
    while trace.pending:
        _step(trace, *trace.pending.pop())


def _step(trace: Trace, node: ast.AST, shape: Shape) -> None:
    parents = trace.code.index.parents
    parent = parents[node]
    if only_fills_default(node, parents):
        return
    match parent:
        case ast.Call(function) if function is node:
            trace.use(node, shape)
        case ast.Call() | ast.keyword():
            calls.argument(trace, node, shape)
        case ast.Attribute():
            _attribute(trace, parent, shape)
        case ast.Assign(targets):
            for target in targets:
                stores.assign(trace, target, shape, parent)
        case ast.AnnAssign(target, _, value) if value is node:
            stores.assign(trace, target, shape, parent)
        case ast.NamedExpr(target):
            stores.assign(trace, target, shape, parent)
            trace.reach(parent, shape)
        case ast.Return() if trace.code.index.scope_of(parent) is trace.scope:
            trace.summary.returns.append((parent, shape))
        case ast.Await() | ast.BoolOp(ast.Or()) | ast.IfExp() if _is_kept(node, parent):
            trace.reach(parent, shape)
        case ast.BoolOp(_, [*_, last]) if last is node:
            _chosen(trace, parent, shape)
        case ast.IfExp(test) if test is not node:
            _chosen(trace, parent, shape)
        case ast.Dict() | ast.List() | ast.Tuple() | ast.Set() | ast.Subscript() | ast.Compare():
            containers.step(trace, node, parent, shape)
        case ast.For() | ast.comprehension() if parent.iter is node and shape != VALUE:
            containers.iterate(trace, parent, shape)
        case ast.FormattedValue(value) if value is node and trace.scope.name == "__repr__":
            trace.display()
        case ast.Expr():
            if not isinstance(node, (ast.Name, ast.Call, ast.Await)):
                trace.escape(node)
        case ast.FormattedValue() if trace.scope.name != "__str__" and shape != OBJECT:
            trace.use(node, shape)
        case ast.BinOp(_, ast.Mod(), right) if right is node and trace.scope.name == "__repr__":
            trace.display()
        case ast.BinOp(_, ast.Mod(), right) if right is node and shape == OBJECT:
            trace.escape(node)
        case (
            ast.BinOp()
            | ast.UnaryOp()
            | ast.BoolOp()
            | ast.AugAssign()
            | ast.IfExp()
            | ast.If()
            | ast.While()
            | ast.Assert()
            | ast.For()
            | ast.AsyncFor()
            | ast.comprehension()
            | ast.withitem()
            | ast.Match()
            | ast.match_case()
            | ast.Slice()
            | ast.ExceptHandler()
        ):
            trace.use(node, shape)
        case _:
            trace.escape(node)


def _is_kept(node: ast.AST, parent: ast.AST) -> bool:
    """Tell whether an expression yields the value whenever there is one, as `x or {}` does."""
    match parent:
        case ast.BoolOp(_, [first, *_]):
            return first is node
        case ast.IfExp(test) if test is not node:
            tested = {dotted(each) for each in ast.walk(test)} - {""}
            # In `self.size if self.is_big else 0`, the test is about something else.
            parts = [node] if dotted(node) else ast.walk(node)
            return any(dotted(each) in tested - {"self"} for each in parts)
    return isinstance(parent, ast.Await)


def _chosen(trace: Trace, choice: ast.AST, shape: Shape) -> None:
    """Follow a value that something else selects, such as a fallback."""
    if Layer.OBJECT not in shape:
        trace.escape(choice)
    trace.reach(choice, shape)


def _attribute(trace: Trace, node: ast.Attribute, shape: Shape) -> None:
    call = trace.code.index.parents[node]
    if shape == OBJECT:
        if node.attr == "__dict__":
            trace.reach(node, UNKNOWN)
        elif node.attr in ("_asdict", "__getattribute__") and isinstance(call, ast.Call):
            trace.reach(call, UNKNOWN)
    elif isinstance(call, ast.Call) and call.func is node:
        containers.method(trace, call, node.attr, shape)
    else:
        trace.use(node, shape)
