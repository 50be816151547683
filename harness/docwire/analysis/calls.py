"""Follow a value that is passed as an argument."""

import ast

from docwire.analysis import stores
from docwire.analysis.checks import is_unconditional
from docwire.analysis.graph import OBJECT, UNKNOWN, VALUE, Layer, Parameter, Shape
from docwire.analysis.receivers import Callee
from docwire.analysis.scopes import Scope, dotted, last_name
from docwire.analysis.signatures import Slot, places_for
from docwire.analysis.tidying import CONVERSIONS
from docwire.analysis.trace import Trace

_KNOWN_MODULES = {
    "attr", "attrs", "builtins", "collections", "copy", "dataclasses", "os", "pathlib", "types",
    "typing", "builtins.object",
}  # fmt: skip
_ENUMS = ("Enum", "Flag", "IntEnum", "IntFlag", "StrEnum")
_MAPPINGS = {"dict", "OrderedDict"}
_KEEPERS = {"copy", "deepcopy", "MappingProxyType", *_MAPPINGS}
_OBJECT_COPIES = {"copy", "deepcopy", "replace", "evolve"}
_OBJECT_DUMPS = {"asdict", "astuple", "vars"}
_BLIND_TO_ATTRIBUTES = {
    "__init__", "__new__", "__setattr__", "callable", "delattr", "fields", "hasattr", "id",
    "isinstance", "issubclass", "len", "setattr", "super", "type",
}  # fmt: skip
_COMPUTATIONS = {
    "abs", "all", "any", "divmod", "enumerate", "filter", "isinstance", "issubclass", "len", "map",
    "max", "min", "pow", "range", "reversed", "round", "sum", "zip", *dir(str),
} - {"format"}  # fmt: skip
_MAY_KEEP = {"evolve", "format", "partial", "replace"}


def argument(trace: Trace, node: ast.AST, shape: Shape) -> None:
    """Follow an argument into the function that receives it."""
    index = trace.code.index
    parent = index.parents[node]
    call = index.parents[parent] if isinstance(parent, ast.keyword) else parent
    if not isinstance(call, ast.Call):  # A keyword of a class statement.
        trace.escape(node)
        return
    slot: Slot | None
    if not isinstance(parent, ast.keyword):
        position = next(n for n, each in enumerate(call.args) if each is node)
        is_shifted = any(isinstance(each, ast.Starred) for each in call.args[:position])
        slot = None if is_shifted else position
    elif parent.arg:
        slot = parent.arg
    elif shape and isinstance(shape[0], str):
        slot, shape = shape[0], shape[1:]
    else:
        slot = None
    scope = index.scope_of(call)
    callees = trace.code.receivers.callees(call, scope)
    if slot is None:
        trace.escape(node)
    elif not callees:
        _foreign(trace, call, slot, shape)
    else:
        for callee in callees:
            _enter(trace, call, scope, callee, slot, shape)


def _enter(
    trace: Trace, call: ast.Call, scope: Scope, callee: Callee, slot: Slot, shape: Shape
) -> None:
    if callee.scope.is_class and trace.code.classes.derives_from(callee.scope, *_ENUMS):
        trace.reach(call, shape)
        return
    places = places_for(trace.code, callee, slot, shape)
    if places is None:
        trace.escape(call)
        return
    is_direct = is_unconditional(trace.code.index, call, scope)
    for place in places:
        trace.link(place, is_direct)
        if not isinstance(place, Parameter):
            continue
        if _is_hook(place):
            trace.escape(call)
        if summary := trace.summarise(place):
            for _, returned in summary.returns:
                trace.reach(call, returned)
        elif place.function is not trace.scope:  # A cycle, or a chain too long to follow.
            trace.escape(call)


def _is_hook(parameter: Parameter) -> bool:
    """Tell whether a public method takes an argument only for the sake of its overrides."""
    method = parameter.function
    is_public = method.owner is not None and not method.name.startswith("_")
    return is_public and not method.references(parameter.name)


def _foreign(trace: Trace, call: ast.Call, slot: Slot, shape: Shape) -> None:
    """Follow an argument of a function whose source is not at hand."""
    name = last_name(call.func)
    found = trace.code.names.resolve(call.func, trace.code.index.scope_of(call))
    module, _, function = found.rpartition(".") if isinstance(found, str) else ("", "", "")
    if module not in _KNOWN_MODULES:  # Another library's `set` or `copy` may do anything.
        function = ""
    is_alone = len(call.args) + len(call.keywords) == 1
    is_conversion = is_alone and function in CONVERSIONS and shape in (VALUE, UNKNOWN)
    if function == "cast" and slot == 1:
        trace.reach(call, shape)
    elif function in _MAPPINGS and isinstance(slot, str):
        trace.reach(call, (slot, *shape))
    elif name in ("setattr", "__setattr__") and slot == 2 and len(call.args) == 3:
        _set_by_name(trace, call, shape)
    elif shape == OBJECT and slot == 0 and _takes_object(trace, call, function):
        pass
    elif slot == 0 and (function in _KEEPERS or is_conversion):
        trace.reach(call, shape)
    elif trace.scope.name == "__repr__" and name in ("repr", "format", "join"):
        trace.display()
    elif not found and isinstance(call.func, ast.Attribute) and _adds(call, name, slot):
        added = (slot,) if isinstance(slot, str) else () if name == "update" else (Layer.ITEM,)
        if name == "update" and slot == 0 and not (shape and isinstance(shape[0], str)):
            added = (Layer.UNKNOWN,)
        stores.insert(trace, call.func.value, (*added, *shape))
    elif shape == VALUE and _computes(call, name, slot):
        trace.use(call, shape)
    else:
        trace.escape(call)


def _takes_object(trace: Trace, call: ast.Call, function: str) -> bool:
    """Follow the object that holds the value into a function that is known, if it is one."""
    if function == "getattr":
        if not any(isinstance(each, ast.Constant) for each in call.args[1:2]):
            trace.reach(call, UNKNOWN)
    elif function in _OBJECT_DUMPS:
        trace.reach(call, UNKNOWN)
    elif function in _OBJECT_COPIES:
        trace.reach(call, OBJECT)
    else:
        return function in _BLIND_TO_ATTRIBUTES
    return True


def _set_by_name(trace: Trace, call: ast.Call, shape: Shape) -> None:
    name = stores.layer(call.args[1])
    if isinstance(name, str):
        stores.set_attribute(trace, call.args[0], name, shape)
    else:
        trace.escape(call)


def _adds(call: ast.Call, method: str, slot: Slot) -> bool:
    is_statement = method == "update" or (method in ("add", "append") and slot == 0)
    return is_statement and bool(dotted(call.func))


def _computes(call: ast.Call, name: str, slot: Slot) -> bool:
    """Tell whether an argument steers a function, and is not just data that it may hand back."""
    if name in _COMPUTATIONS and not name.startswith("__"):
        return True
    may_keep = name[:1].isupper() or name.startswith("_") or name in _MAY_KEEP
    return isinstance(slot, str) and bool(call.args) and not may_keep
