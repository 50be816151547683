"""The rule `lost-in-copy`: an option that an object leaves out when it copies itself."""

import ast
import re
from collections.abc import Iterator

from docwire.analysis import Program
from docwire.analysis.arguments import signature_of
from docwire.analysis.graph import Attribute, Parameter
from docwire.analysis.receivers import Callee
from docwire.analysis.scopes import Scope, last_name
from docwire.audit.doubts.remarks import docstring, is_admitted, passages
from docwire.audit.model import Fault, Option

_COPY = re.compile(r"_*(deep_?)?(copy|clone|duplicate|replace|evolve|with_\w+?|copy_with)_*")
# The methods that leave things out on purpose, and those that serve one internal need.
_FRESH = re.compile("^_[^_]|bare|blank|clear|drop|empty|fresh|new|plain|remove|reset|strip|without")
_MANY_OMISSIONS = 3
"""A call that leaves out so many arguments makes a blank object on purpose."""


def lost_in_copy(program: Program, option: Option) -> Iterator[Fault]:
    """Yield the first method that rebuilds the object from its attributes without an option."""
    code, cls = program.code, option.symbol
    if not cls.is_class or not (signature := signature_of(code, Callee(cls))):
        return
    for method, call in _rebuilds(program, cls):
        passed = signature.passed(call)
        if passed is None or option.name in passed or option.name not in signature.defaults:
            continue
        kept = [name for name, value in passed.items() if _is_own(method, name, value)]
        if not passed and method.owner is not option.scope.owner:
            continue  # A base class that passes nothing at all copies in some other way.
        omitted = len(signature.defaults) - len(kept)
        keeps_most = len(kept) >= 2 and omitted <= 2 and len(kept) > omitted
        if not _COPY.fullmatch(method.name) and (not keeps_most or _FRESH.search(method.name)):
            continue
        if len(signature.defaults.keys() - passed.keys()) >= _MANY_OMISSIONS:
            continue
        attributes = _attributes(program, option)
        mentioned = {last_name(each).lstrip("_") for each in ast.walk(method.node)}
        ways = {each.lstrip("_") for each in attributes} | {option.name, "dict__", "setattr"}
        if not attributes or mentioned & ways or _is_finished_elsewhere(program, method, call):
            continue
        is_explained = passages(docstring(method), option.name)
        if not is_explained and not is_admitted(code.index, option, call):
            what = f"is left out when `{method.name}` copies the object at {{where}}"
            yield Fault("lost-in-copy", option, call, what, "pass it to the copy")
            return


def _rebuilds(program: Program, cls: Scope) -> Iterator[tuple[Scope, ast.Call]]:
    """Yield the calls by which the instance methods of a class make another of that class."""
    code = program.code
    for ancestor in code.classes.ancestors(cls):
        for method in ancestor.children:
            for call in method.calls if method.returns else ():
                own_names = ["type", "__class__", *([cls.name] if ancestor is cls else [])]
                if last_name(call.func) not in own_names:
                    continue
                is_instance_method = method.self_name and not method.is_class_method
                if (
                    is_instance_method
                    and code.classes.lookup(cls, method.name) is method
                    and Callee(cls) in code.receivers.callees(call, method)
                ):
                    yield method, call


def _is_own(method: Scope, name: str, value: ast.expr) -> bool:
    """Tell whether an argument is the object's own attribute of the same name."""
    return any(
        isinstance(each, ast.Attribute)
        and last_name(each.value) == method.self_name
        and each.attr.lstrip("_") == name
        for each in ast.walk(value)
    )


def _attributes(program: Program, option: Option) -> set[str]:
    """Return the attributes in which the constructor keeps an option."""
    if option.scope.is_class:
        return {option.name}
    found = set()
    for place in program.summaries.reachable(
        [Parameter(option.scope, option.name)], only_direct=True
    ):
        if isinstance(place, Attribute):
            found.add(place.name)
    return found


def _holder(argument: ast.expr) -> str:
    """Return the variable that an argument passes whole, as `self` and `self.state()` do."""
    match argument:
        case ast.Name(name) | ast.Call(ast.Attribute(ast.Name(name))):
            return name
    return ""


def _is_finished_elsewhere(program: Program, method: Scope, call: ast.Call) -> bool:
    """Tell whether the new object is handed to, or asked to run, code that may complete it."""
    parents = program.code.index.parents
    parent = parents[call]
    if not isinstance(parent, (ast.Assign, ast.AnnAssign)):
        return not isinstance(parent, ast.Return)
    target = parent.targets[0] if isinstance(parent, ast.Assign) else parent.target
    reads = method.reads.get(last_name(target), [])
    if not any(isinstance(parents[each], ast.Return) for each in reads):
        return True
    for each in reads:
        user = parents[each]
        if isinstance(user, ast.Attribute):
            user = parents[user]
            arguments = user.args if isinstance(user, ast.Call) else []
            if any(_holder(each) == method.self_name for each in arguments):
                return True
        elif not isinstance(user, ast.Return):
            return True
    return False
