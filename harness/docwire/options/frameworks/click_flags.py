"""The flags of click."""

import ast
import functools
import inspect
from collections.abc import Iterator, Sequence
from typing import Any

from docwire.analysis import VALUE, Parameter, Place, Read, Scope, last_name
from docwire.options.frameworks.holders import Holder
from docwire.options.frameworks.model import Action, Choose, Declaration, Entry, Lookup
from docwire.options.frameworks.patching import wrap
from docwire.options.frameworks.reader import Reader, declarer, is_true, keywords_of, long_name
from docwire.options.model import FrameworkOption

_PACKAGES = ("click", "cloup", "rich_click")


def declarations(reader: Reader) -> Iterator[Declaration]:
    """Yield each `click.option` under each function that it decorates, even through a helper."""
    if not any(map(reader.imports_of, _PACKAGES)):
        return
    attached = set()
    for function in reader.scopes:
        helpers: list[Scope] = []
        for decorator in function.decorators if function.is_function else ():
            for call in _option_calls(reader, decorator, helpers, set()):
                attached.add(call)
                yield from _flag(reader, function, call, helpers)
    for call in reader.calls_named("option") + reader.calls_named("Option"):
        if call not in attached and _is_option(reader, call):
            reader.pass_over(call, "a click option that decorates no function of the package")


def _is_option(reader: Reader, call: ast.Call) -> bool:
    function = reader.value_of(call.func)
    if isinstance(function, ast.Call) and last_name(function) == "partial" and function.args:
        function = function.args[0]
    package, _, name = reader.foreign_name(function).partition(".")
    return package in _PACKAGES and name.rpartition(".")[2].lower() == "option"


def _option_calls(
    reader: Reader, node: ast.AST, helpers: list[Scope], seen: set[ast.AST]
) -> Iterator[ast.Call]:
    """Yield the options in some code, and in the values and functions that it names."""
    if node in seen:
        return
    seen.add(node)
    parts: Sequence[ast.AST] = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call) and _is_option(reader, node):
        yield node
        return
    if isinstance(node, ast.Name | ast.Attribute):
        found = reader.code.names.resolve(node, reader.index.scope_of(node))
        parts = [reader.value_of(node)]
        # A function with decorators is a command, whose options are its own.
        if isinstance(found, Scope) and found.is_function and not found.decorators:
            helpers.append(found)
            parts = found.body
    for part in parts:
        yield from _option_calls(reader, part, helpers, seen)


def _flag(
    reader: Reader, function: Scope, call: ast.Call, helpers: list[Scope]
) -> Iterator[Declaration]:
    names = [reader.text(each) for each in call.args]
    spellings = spellings_in(list(filter(None, names)))
    if None in names or not spellings:
        reader.pass_over(call, "a flag whose name is computed")
        return
    name, keywords = long_name(spellings), keywords_of(call)
    dest = next((each for each in names if each and each.isidentifier()), None)
    dest = dest or name.lstrip("-+/").replace("-", "_").lower()
    is_switch = is_true(keywords.get("is_flag")) or any("/" in str(each) for each in names)
    kind, default = keywords.get("type"), keywords.get("default")
    type_text, implied = "str", "None"
    if is_switch or "count" in keywords:
        type_text, implied = ("bool", "False") if is_switch else ("int", "0")
    elif isinstance(default, ast.Constant) and default.value is not None:
        type_text = type(default.value).__name__
    member = reader.member(
        name,
        kind=last_name(kind) if kind else type_text,
        default=None if is_true(keywords.get("required")) else default or implied,
        description=keywords.get("help"),
        choices=next(iter(getattr(kind, "args", ())), None),
    )
    entry = functools.partial(entry_of, reader, function, dest, keywords, helpers)
    flag = Declaration(member, declarer(function), call, entry, spellings, [function.node], dest)
    yield flag
    reader.variables += [(each, flag) for each in variables_in(reader, keywords)]


def spellings_in(names: Sequence[str]) -> tuple[str, ...]:
    """Return the flags in the declarations of an option, such as `--color/--no-color`."""
    halves = (half.strip() for each in names if not each.isidentifier() for half in each.split("/"))
    return tuple(filter(None, halves))


def variables_in(reader: Reader, keywords: dict[str, ast.expr]) -> list[str]:
    """Return the environment variables that stand in for an option."""
    value = keywords.get("envvar")
    return list(filter(None, map(reader.text, getattr(value, "elts", [value]))))


def entry_of(
    reader: Reader,
    function: Scope,
    dest: str,
    keywords: dict[str, ast.expr],
    helpers: Sequence[Scope] = (),
) -> Entry:
    """Return the parameters that receive an option, and the reads of it from `Context.params`."""
    if keywords.keys() & {"callback", "cls", "expose_value", "**"}:
        return Entry(acts_itself=True)
    wrappers = [inner for each in helpers for inner in each.descendants() if inner.is_function]
    results = [each for each in reader.scopes if each.has_decorator("result_callback")]
    places: list[Place] = []
    for each in (function, *wrappers, *results):
        if dest in each.parameters:
            places.append(Parameter(each, dest))
        elif each is function and (rest := each.arguments.kwarg):
            places.append(Parameter(each, rest.arg, (dest,)))
    for text in reader.index.strings.get(dest, ()):
        if reader.index.scope_of(text) in wrappers:
            places.append(Read(reader.index.parents[text], VALUE))
    doubt = ""
    if contexts := reader.attributes("params"):
        from_context = Holder(reader, contexts, "`Context.params`").entry(dest, function.node)
        places += from_context.places
        doubt = from_context.doubt
    if any(last_name(each) == "forward" for each in function.calls):
        doubt = "the command forwards its options to another"
    return Entry(places, acts_itself=not places, doubt=doubt)


def intercept(options: Sequence[FrameworkOption], choose: Choose) -> None:
    """Step in where a command takes each option from the parsed command line."""
    import click

    intercept_parameters(click.Option, options, choose)


def intercept_parameters(kind: type, options: Sequence[FrameworkOption], choose: Choose) -> None:
    """Do so for one class of options, which may be that of a copy of click."""

    def handle(original: Any, parameter: Any, context: Any, given: Any, *rest: Any) -> Any:
        if option := _option(options, parameter, context.command.callback):
            default = parameter.get_default(context, call=False)
            value = given.get(parameter.name)
            # Several switches may share one name, and then the value says which was given.
            rivals = [each for each in context.command.params if each.name == parameter.name]
            is_given = value is not None and type(value).__name__ != "Sentinel"
            is_given &= len(rivals) == 1 or value == getattr(parameter, "flag_value", value)
            chosen = choose(Lookup(option, value if is_given else default, default, is_given))
            if chosen is Action.DROP and is_given:
                del given[parameter.name]
            elif not isinstance(chosen, Action):
                given[parameter.name] = chosen
        return original(parameter, context, given, *rest)

    wrap(kind, "handle_parse_result", handle)


def _option(
    options: Sequence[FrameworkOption], parameter: Any, callback: Any
) -> FrameworkOption | None:
    spellings = {*parameter.opts, *parameter.secondary_opts}
    named = [each for each in options if each.member.name in spellings]
    code = getattr(inspect.unwrap(callback), "__code__", None) if named else None
    if code is None:
        return None
    for option in named:
        if option.is_on_line(code.co_filename, code.co_firstlineno):
            return option
    # A decorator without `functools.wraps` hides the function, though not its file.
    near = [x for x in named if any(code.co_filename.endswith(site.path) for site in x.sites)]
    return near[0] if len(near) == 1 and "<locals>" in code.co_qualname else None
