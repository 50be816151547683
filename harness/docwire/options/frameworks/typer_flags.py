"""The flags of typer, which makes them from a function's parameters."""

import ast
import functools
from collections.abc import Iterator, Sequence

from docwire.analysis import Scope, last_name
from docwire.options.frameworks import click_flags
from docwire.options.frameworks.model import Choose, Declaration
from docwire.options.frameworks.reader import Reader, declarer, keywords_of, long_name
from docwire.options.model import FrameworkOption


def declarations(reader: Reader) -> Iterator[Declaration]:
    """Yield the parameters of each command that have a default or a `typer.Option`."""
    if not reader.imports_of("typer"):
        return
    commands = set(_commands(reader))
    for function in (each for each in reader.scopes if each.is_function):
        arguments = function.arguments
        missing: list[ast.expr | None] = [None] * (len(arguments.args) - len(arguments.defaults))
        defaults = [*missing, *arguments.defaults, *arguments.kw_defaults]
        for node, default in zip(arguments.args + arguments.kwonlyargs, defaults, strict=False):
            yield from _flag(reader, function, node, default, is_command=function in commands)


def _commands(reader: Reader) -> Iterator[Scope]:
    """Yield the functions that are registered with an application, or run as one."""
    for call in (
        each for x in ("command", "callback", "run", "Typer") for each in reader.calls_named(x)
    ):
        named: list[ast.expr] = []
        if reader.foreign_name(call.func) in ("typer.run", "typer.Typer"):
            named = [*call.args, *(each.value for each in call.keywords if each.arg == "callback")]
        elif isinstance(call.func, ast.Attribute) and _is_application(reader, call.func.value):
            if decorated := reader.index.scopes.get(reader.index.parents[call]):
                yield decorated
            elif outer := reader.call_of(call):
                named = outer.args
        found = (reader.code.names.resolve(each, reader.index.scope_of(each)) for each in named)
        yield from (each for each in found if isinstance(each, Scope))


def _is_application(reader: Reader, node: ast.expr) -> bool:
    made = reader.value_of(node)
    return isinstance(made, ast.Call) and last_name(made).endswith("Typer")


def _flag(
    reader: Reader, function: Scope, node: ast.arg, default: ast.expr | None, *, is_command: bool
) -> Iterator[Declaration]:
    annotation = node.annotation and reader.value_of(node.annotation)
    extras: list[ast.expr] = []
    match annotation:
        case ast.Subscript(_, ast.Tuple([first, *extras])) if last_name(annotation) == "Annotated":
            annotation = first
    in_annotation = next(filter(None, (_marker(reader, each) for each in extras)), None)
    marker = in_annotation or (_marker(reader, default) if default else None)
    if marker is None:
        if not (is_command and default) or last_name(annotation or default) == "Context":
            return
    elif last_name(marker) != "Option":
        return
    names, keywords = (marker.args, keywords_of(marker)) if marker else ([], {})
    if marker and not in_annotation:
        default, names = keywords.get("default") or next(iter(names), None), names[1:]
    spellings = click_flags.spellings_in([text for x in names if (text := reader.text(x))])
    if names and not spellings:
        reader.pass_over(node, "a flag whose name is computed")
        return
    spellings = spellings or (f"--{node.arg.replace('_', '-')}",)
    is_required = default is None or getattr(default, "value", None) is ...
    member = reader.member(
        long_name(spellings),
        kind=ast.unparse(annotation) if annotation else "",
        default="…" if "default_factory" in keywords else None if is_required else default,
        description=keywords.get("help"),
    )
    entry = functools.partial(click_flags.entry_of, reader, function, node.arg, keywords)
    flag = Declaration(
        member, declarer(function), node, entry, spellings, [function.node], node.arg
    )
    yield flag
    reader.variables += [(each, flag) for each in click_flags.variables_in(reader, keywords)]


def _marker(reader: Reader, node: ast.expr) -> ast.Call | None:
    """Return the `typer.Option(...)` or `typer.Argument(...)` that an expression stands for."""
    call = reader.value_of(node)
    if isinstance(call, ast.Call) and reader.foreign_name(call.func).startswith("typer."):
        return call if last_name(call) in ("Option", "Argument") else None
    return None


def intercept(options: Sequence[FrameworkOption], choose: Choose) -> None:
    """Step in as for click, on which typer is built."""
    from typer.core import TyperOption

    click_flags.intercept_parameters(TyperOption, options, choose)
