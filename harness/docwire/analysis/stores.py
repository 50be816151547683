"""Follow a value that is assigned to a variable, an attribute or an item."""

import ast

from docwire.analysis.checks import is_unconditional
from docwire.analysis.construction import is_field_call
from docwire.analysis.graph import UNKNOWN, Attribute, Layer, Parameter, Shape
from docwire.analysis.scopes import last_name
from docwire.analysis.tidying import is_new_container
from docwire.analysis.trace import Trace


def layer(key: ast.AST) -> str | Layer:
    """Return the layer that storing under a key puts around a value."""
    return key.value if isinstance(key, ast.Constant) and type(key.value) is str else Layer.ITEM


def assign(trace: Trace, target: ast.expr, shape: Shape, statement: ast.AST | None) -> None:
    """Follow the value into the target of an assignment."""
    scope = trace.code.index.scope_of(target)
    match target:
        case ast.Name(name) if name.startswith("_") and not scope.references(name):
            trace.escape(target)  # A marker that is left in the frame for other code to find.
        case ast.Name(name) if scope.is_function and name not in scope.outer_names:
            trace.variable(scope, name, shape, statement)
        case ast.Attribute(receiver, name):
            set_attribute(trace, receiver, scope.mangle(name), shape)
        case ast.Subscript(container, key):
            insert(trace, container, (layer(key), *shape))
        case _:
            trace.escape(target)


def set_attribute(trace: Trace, receiver: ast.expr, name: str, shape: Shape) -> None:
    """Follow the value into an attribute, through a property's setter if there is one."""
    code = trace.code
    scope = code.index.scope_of(receiver)
    owner = code.receivers.class_of(receiver, scope)
    if owner is None or Layer.UNKNOWN in shape or code.classes.derives_from(owner, "type"):
        trace.escape(receiver)
        return
    is_direct = is_unconditional(code.index, receiver, scope)
    is_plain = True
    for cls in code.classes.family(owner):
        for node in cls.bindings.get(name, ()):
            setter = code.index.scopes.get(node)
            if setter and setter.has_decorator("setter") and setter.positional:
                trace.link(Parameter(setter, setter.positional[-1], shape), is_direct)
                is_plain = is_plain and cls not in code.classes.ancestors(owner)
            elif _may_be_descriptor(code.index.parents[node]):
                trace.escape(receiver)
        if "__setattr__" in cls.bindings and isinstance(
            code.index.parents[receiver], ast.Attribute
        ):
            trace.escape(receiver)
    if is_plain:
        trace.link(Attribute(owner, name, shape), is_direct=True)


def insert(trace: Trace, container: ast.expr, shape: Shape) -> None:
    """Follow a container that the value is put in. Other code may share one that is not new."""
    code = trace.code
    scope = code.index.scope_of(container)
    shape = UNKNOWN if Layer.UNKNOWN in shape else shape
    if isinstance(container, ast.Name):
        holder = scope.defining(container.id)
        if holder is scope and scope.is_function and _are_new(trace, scope.bindings[container.id]):
            trace.variable(scope, container.id, shape, container)
            return
    elif isinstance(container, ast.Attribute):
        owner, name = code.receivers.class_of(container.value, scope), scope.mangle(container.attr)
        if owner and len(shape) < 4 and _are_new(trace, [*code.receivers.writes(owner, name)]):
            set_attribute(trace, container.value, name, shape)
            return
    trace.escape(container)


def _are_new(trace: Trace, targets: list[ast.AST]) -> bool:
    for target in targets:
        match trace.code.index.parents[target]:
            case ast.arguments(kwarg=kwarg) if kwarg is target:
                pass
            case ast.Assign([_], value) | ast.AnnAssign(_, _, value) if is_new_container(value):
                pass
            case _:
                return False
    return bool(targets)


def _may_be_descriptor(statement: ast.AST) -> bool:
    value = getattr(statement, "value", None)
    if isinstance(value, ast.Name):  # Such as a property that several classes share.
        return value.id.islower()
    return (
        isinstance(value, ast.Call)
        and last_name(value) not in ("tuple", "frozenset")
        and not is_field_call(value)
        and not is_new_container(value)
    )
