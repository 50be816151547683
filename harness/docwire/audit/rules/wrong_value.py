"""The rule `wrong-value`: one value is stored or passed under the name of another."""

import ast
from collections.abc import Iterator

from docwire.analysis import Scope, dotted
from docwire.audit.library import Library
from docwire.audit.model import Loss
from docwire.audit.omissions import is_namesake
from docwire.audit.uses import reads_of


def find(library: Library) -> Iterator[Loss]:
    """Yield the slots that hold a neighbour's value, and the arguments in a wrong position."""
    for function in library.functions:
        if len(function.parameters) > 1:
            yield from _displaced(library, function)
            yield from _under_another_test(library, function)
        yield from _doubled(library, function)
        yield from _shifted(library, function)


def _displaced(library: Library, function: Scope) -> Iterator[Loss]:
    """Yield the parameters that are at most tested, while their slot gets another parameter."""
    parameters = set(function.parameters)
    for other in function.parameters:
        slots = [(_slot(library, each), each) for each in function.reads.get(other, ())]
        for name, read in slots:
            if name == other or name not in parameters or len(function.bindings[name]) > 1:
                continue
            tests = [_test_around(library, each) for each in function.references(name)]
            if not all(tests) or all(slot != other for slot, _ in slots):
                continue
            # Beside a test of the parameter, the other value may be its fallback.
            if not tests or any(_is_in_body_for_a_value(library, read, each) for each in tests):
                what = f"is replaced by `{other}` at {{where}}"
                option = library.option_behind(function, name)
                yield Loss(
                    option, function, name, read, what, f"write `{name}` in place of `{other}`"
                )


def _under_another_test(library: Library, function: Scope) -> Iterator[Loss]:
    """Yield the options that are only stored when another, which has its own test, is given."""
    for statement in function.body:
        match statement:
            case ast.If(
                ast.Compare(ast.Name(other) as tested, [ast.IsNot()], [ast.Constant(None)]),
                [ast.Assign(_, ast.Name(name) as read)],
                [],
            ) if name != other and {name, other} <= set(function.parameters):
                slots = {_slot(library, each) for each in function.references(other)}
                is_only_read = len(function.references(name)) == 1
                if is_only_read and _slot(library, read) == name and other in slots:
                    what = f"is used only if `{other}` is given, by the test at {{where}}"
                    option = library.option_behind(function, name)
                    fix = f"write `{name}` in place of `{other}`"
                    yield Loss(option, function, name, tested, what, fix)


def _doubled(library: Library, function: Scope) -> Iterator[Loss]:
    """Yield the attributes whose keyword gets a neighbour, which the call also passes as itself."""
    for call in function.calls:
        given = [each for each in call.keywords if type(each.value) is ast.Attribute]
        if len(given) < 2:
            continue
        own = {dotted(each.value) for each in given if is_namesake(each.arg, each.value)}
        for each in given:
            other = dotted(each.value)
            if not each.arg or other not in own or is_namesake(each.arg, each.value):
                continue
            value = library.omissions.attribute(function, other.rpartition(".")[0], each.arg)
            if value and not reads_of(library, function, value):
                what = f"is replaced by `{other}` at {{where}}"
                option = library.option_behind(function, value)
                fix = f"write `{value}` in place of `{other}`"
                yield Loss(option, function, value, each.value, what, fix)


def _shifted(library: Library, function: Scope) -> Iterator[Loss]:
    """Yield the arguments that land in another option than the callee's one of their own name."""
    for omission in library.omissions.within(function):
        signature, value = omission.signature, omission.value
        if not signature or omission.is_guessed or value not in function.parameters:
            continue
        for name, given in omission.passed.items():
            if dotted(given) == value and given in omission.call.args and signature.defaults[name]:
                what = f"is passed to `{omission.callee}` in the position of `{name}` at {{where}}"
                option = library.option_behind(function, value)
                yield Loss(
                    option, function, value, given, what, f"write `{value}={value}`", omission
                )


def _slot(library: Library, read: ast.Name) -> str:
    """Return the keyword, key or attribute under which a value is put."""
    match library.index.parents[read]:
        case ast.keyword(str(name)) | ast.Assign([ast.Attribute(_, name)]):
            return name.lstrip("_")
        case ast.AnnAssign(ast.Attribute(_, name)):
            return name.lstrip("_")
        case ast.Assign([ast.Subscript(_, ast.Constant(str(name)))]):
            return name
        case ast.Dict(keys, values) if read in values:
            key = keys[values.index(read)]
            return str(key.value) if isinstance(key, ast.Constant) else ""
    return ""


def _test_around(library: Library, read: ast.Name) -> ast.If | None:
    """Return the `if` statement that only asks whether a value was given."""
    parents = library.index.parents
    test = parents[read] if isinstance(parents[read], ast.Compare) else read
    statement = parents[test]
    return statement if isinstance(statement, ast.If) else None


def _is_in_body_for_a_value(library: Library, read: ast.Name, test: ast.If | None) -> bool:
    match test:
        case ast.If(ast.Name() | ast.Compare(_, [ast.IsNot() | ast.NotEq()]), body):
            return library.index.statement_of(read) in body
    return False
