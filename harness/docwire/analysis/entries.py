"""Find the places where the value of an option enters a package."""

import ast

from docwire.analysis.attributes import annotated_parameter
from docwire.analysis.code import Code
from docwire.analysis.decorators import wrappers_of
from docwire.analysis.graph import VALUE, Layer, Link, Parameter, Place, Summary
from docwire.analysis.model import Unknown
from docwire.analysis.scopes import Scope, last_name
from docwire.analysis.signatures import (
    field_places,
    parameter_for,
    wrapper_reads,
)


def find(code: Code, module: str, qualname: str) -> Scope | None:
    """Return the function or class that has a `__module__` and a `__qualname__`."""
    found: object = code.index.module(module)
    for name in qualname.replace(".<locals>", "").split("."):
        if not isinstance(found, Scope):
            return None
        found = (
            code.classes.lookup(found, name) if found.is_class else code.names.member(found, name)
        )
    return found if isinstance(found, Scope) and found.parent else None


def entry(code: Code, symbol: Scope, option: str) -> Summary | None:
    """Return the links to the places that receive an option, or None if nothing does."""
    summary = Summary()
    if symbol.is_function:
        is_abstract = symbol.owner is not None and symbol.is_stub and symbol.name != "__init__"
        return summary if not is_abstract and _receive(code, summary, symbol, option) else None
    if code.classes.derives_from(symbol, "TypedDict"):
        return _typed_dict_key(code, symbol, option)
    makers, hooks = code.construction.functions(symbol), subclass_hooks(code, symbol)
    fields = field_places(code, symbol, option, VALUE)
    if any(option in each.parameters for each in makers):
        hooks, fields = [], fields if code.construction.has_generated_init(symbol) else None
    elif fields is not None:
        hooks = []
    elif any(option in each.parameters for each in hooks):
        makers = []
    if fields is None and not code.construction.has_generated_init(symbol) and makers:
        has_init = any(each.name == "__init__" for each in makers)
        if not has_init and code.classes.has_foreign_base(symbol):
            summary.unseen += (Unknown.FOREIGN_CLASS,)
    if fields is not None and not code.construction.has_generated_init(symbol) and not makers:
        return None
    received = [_receive(code, summary, each, option) for each in makers + hooks]
    summary.links += [Link(place, is_direct=True) for place in fields or ()]
    metaclass = code.classes.metaclass(symbol)
    if not isinstance(metaclass, Scope) and metaclass not in ("builtins.type", "abc.ABCMeta"):
        summary.unseen += (Unknown.FOREIGN_CLASS,)
    if wrappers_of(code, symbol) is None:
        summary.unseen += (Unknown.DECORATOR,)
    return summary if any(received) or fields is not None else None


def _receive(code: Code, summary: Summary, function: Scope, option: str) -> bool:
    """Link the parameter of a function that takes an option. Return whether there is one."""
    parameter: Parameter | None = Parameter(function, option)
    starred = [each.arg for each in (function.arguments.vararg, function.arguments.kwarg) if each]
    if option not in function.parameters + starred:
        parameter = parameter_for(function, option, VALUE)
    if parameter is None:
        return False
    places: list[Place] = [parameter]
    if parameter.shape and function.arguments.vararg and function.name in ("__new__", "__call__"):
        places.append(Parameter(function, function.arguments.vararg.arg, (Layer.ITEM,)))
    wrapped = wrapper_reads(code, parameter)
    if wrapped is None:
        summary.unseen += (Unknown.DECORATOR,)
    summary.links += [Link(place, is_direct=True) for place in places + (wrapped or [])]
    return True


def subclass_hooks(code: Code, cls: Scope) -> list[Scope]:
    """Return the functions that receive the keywords of a class statement."""
    found = [code.classes.lookup(cls, "__init_subclass__")]
    if isinstance(metaclass := code.classes.metaclass(cls), Scope):
        hooks = ("__prepare__", "__new__", "__init__")
        found += [code.classes.lookup(metaclass, name) for name in hooks]
    return [each for each in found if isinstance(each, Scope) and each.is_function]


def _typed_dict_key(code: Code, cls: Scope, key: str) -> Summary | None:
    """Follow a key. Its dict has no class at run time, so any read by that name may be a use."""
    if key not in code.construction.fields(cls):
        return None
    index, summary = code.index.complete(), Summary()
    for text in index.strings.get(key, ()):
        match index.parents[text]:
            case ast.Subscript(ctx=ast.Load()) | ast.Compare():
                summary.uses.append(text)
            case ast.Call() as call if last_name(call) in ("get", "pop"):
                summary.uses.append(text)
            case ast.Dict() | ast.Subscript():
                pass
            case _:
                summary.escapes.append(text)
    summary.escapes += index.attribute_reads.get(key, ())
    is_loose = False
    for each in code.classes.family(cls):
        for mention in code.receivers.mentions.get(each.name, ()):
            if parameter := annotated_parameter(code, mention):
                is_whole = _is_whole_annotation(code, mention)
                summary.links.append(
                    Link(Parameter(*parameter, (key if is_whole else Layer.UNKNOWN,)))
                )
            else:
                is_loose |= isinstance(
                    index.statement_of(mention), (ast.AnnAssign, ast.Assign)
                ) and (not isinstance(mention, ast.Constant))
    # A dict that is kept in a variable or in another dict travels where no annotation shows it.
    if is_loose or not summary.links or code.classes.has_foreign_base(cls):
        summary.unseen += (Unknown.PLAIN_DICT,)
    return summary


def _is_whole_annotation(code: Code, mention: ast.AST) -> bool:
    """Tell whether a parameter is the dict itself, and not a container of such dicts."""
    if isinstance(mention, ast.Constant) and "[" in str(mention.value).replace("Unpack[", ""):
        return False
    return all(
        last_name(each) in ("Optional", "Unpack")
        for each in code.index.ancestors(mention)
        if isinstance(each, ast.Subscript)
    )
