"""Match an argument to the parameter, field or `**kwargs` key that receives it."""

import ast

from docwire.analysis.code import Code
from docwire.analysis.construction import Field, field_settings
from docwire.analysis.decorators import wrappers_of
from docwire.analysis.graph import Attribute, Layer, Parameter, Place, Read, Shape
from docwire.analysis.receivers import Callee
from docwire.analysis.scopes import Scope, last_name

Slot = int | str
"""The position or the keyword of an argument."""


def places_for(code: Code, callee: Callee, slot: Slot, shape: Shape) -> list[Place] | None:
    """Return the places that an argument reaches, or None if it cannot be followed."""
    scope = callee.scope
    if scope.is_class:
        return _constructor_places(code, scope, slot, shape)
    if scope.owner and scope.is_stub:  # A subclass outside the package may fill it in.
        return None
    parameter = parameter_for(scope, slot + callee.is_bound if type(slot) is int else slot, shape)
    wrapped = wrapper_reads(code, parameter) if parameter else None
    return None if parameter is None or wrapped is None else [parameter, *wrapped]


def parameter_for(function: Scope, slot: Slot, shape: Shape) -> Parameter | None:
    """Return the parameter of a function that receives an argument."""
    arguments = function.arguments
    if isinstance(slot, int):
        if slot < len(function.positional):
            return Parameter(function, function.positional[slot], shape)
        rest, layers = arguments.vararg, (Layer.ITEM, *shape)
        return Parameter(function, rest.arg, layers) if rest else None
    if slot in function.parameters[len(arguments.posonlyargs) :]:
        return Parameter(function, slot, shape)
    return Parameter(function, arguments.kwarg.arg, (slot, *shape)) if arguments.kwarg else None


def wrapper_reads(code: Code, parameter: Parameter) -> list[Place] | None:
    """Return where a function's decorators read an argument, or None if that cannot be told."""
    function, name, shape = parameter.function, parameter.name, parameter.shape
    wrappers = wrappers_of(code, function)
    if wrappers is None:
        return None
    slots: list[Slot] = [name]
    if name in function.positional:
        slots.append(function.positional.index(name))
    elif name not in function.parameters and shape:
        key, shape = shape[0], shape[1:]
        slots = [key if isinstance(key, str) else len(function.positional)]
    found: list[Place] = []
    for wrapper, forwarded in wrappers:
        for each in {parameter_for(wrapper, slot, shape) for slot in slots}:
            reads = wrapper.references(each.name) if each else []
            found += [Read(node, each.shape) for node in reads if each and node not in forwarded]
    return found


def field_places(code: Code, cls: Scope, slot: Slot, shape: Shape) -> list[Place] | None:
    """Return the places that an argument for a generated `__init__` reaches."""
    fields = code.construction.fields(cls)
    if isinstance(slot, int):
        is_regular = not any(
            field_settings(each).keys() & {"init", "kw_only"} for each in fields.values()
        )
        names = list(fields)[slot : slot + 1] if is_regular else []
    else:
        names = [slot] if slot in fields else [n for n in fields if slot == _keyword(n, fields[n])]
    if not names:
        return None
    declared = [name for name, each in fields.items() if _is_init_only(each)]
    if names[0] not in declared:
        return [Attribute(cls, cls.mangle(names[0]), shape)]
    hook = code.classes.lookup(cls, "__post_init__")
    if not isinstance(hook, Scope) or not hook.is_function:
        return []
    return places_for(code, Callee(hook, is_bound=True), declared.index(names[0]), shape)


def _constructor_places(code: Code, cls: Scope, slot: Slot, shape: Shape) -> list[Place] | None:
    if wrappers_of(code, cls) is None or code.classes.derives_from(cls, "TypedDict"):
        return None
    groups = [
        places_for(code, Callee(each, True), slot, shape)
        for each in code.construction.functions(cls)
    ]
    if code.construction.has_generated_init(cls):
        groups.append(field_places(code, cls, slot, shape))
    elif not code.classes.lookup(cls, "__init__") and code.classes.has_foreign_base(cls):
        return None
    if not groups or None in groups:
        return None
    return [place for group in groups for place in group or ()]


def _keyword(name: str, field: Field) -> object:
    """Return the keyword that sets a field which has an alias or a private name."""
    alias = field_settings(field).get("alias")
    return alias.value if isinstance(alias, ast.Constant) else name.lstrip("_")


def _is_init_only(field: Field) -> bool:
    return isinstance(field, ast.AnnAssign) and last_name(field.annotation) == "InitVar"
