"""Add a library's flags, variables and keys to its inventory, and follow their values."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from docwire.analysis import Code, Flow, Program, Scope, Span, Usage
from docwire.options.frameworks import Declared, find_declarations
from docwire.options.frameworks.model import Declaration, reach_of
from docwire.options.model import FrameworkOption, Inventory, Symbol, Target
from docwire.options.source_api import SourceApi
from docwire.options.symbols import Library
from docwire.project.modules import path_in_library
from docwire.project.settings import CatalogSettings


def with_declared_options(
    inventory: Inventory, library: Library, catalog: CatalogSettings
) -> Inventory:
    """Return the inventory with the options that the source of `packages` declares."""
    if not catalog.packages:
        return inventory
    code = Code(library.sources)
    declared = find_declarations(code, catalog.packages)
    symbols = {each.path: each for each in inventory.symbols}
    options = []
    for target, declarations in _by_target(code, declared, catalog).items():
        first = declarations[0]
        module = code.index.scope_of(first.node).source.name
        is_wanted = (
            not library.is_ignored(code.index.scope_of(x.node).source.name) for x in declarations
        )
        if library.is_ignored(str(target)) or not (first.owner or any(is_wanted)):
            continue
        member = next((x.member for x in declarations if x.member.description), first.member)
        shown = member if catalog.values else replace(member, values=())
        symbol = symbols.get(target.symbol) or _symbol(target.symbol, first.owner, module)
        others = (each for each in symbol.members if each.name != first.parameter)
        symbols[target.symbol] = replace(symbol, members=(*others, shown))
        sites = tuple(_span(code, site) for each in declarations for site in each.sites)
        framework = declared.options[first]
        options.append(
            FrameworkOption(target.symbol, member, framework, module, first.spellings, sites)
        )
    notes = declared.notes(lambda path: path_in_library(path, library.sources) or Path(path).name)
    for file in code.index.unreadable:
        path = path_in_library(file.path, library.sources)
        notes.append(f"Not listed: any flags, variables and keys in {path}, which does not parse.")
    return replace(
        inventory,
        symbols=tuple(symbols[path] for path in sorted(symbols)),
        framework_options=tuple(options),
        passed_over=tuple(notes),
    )


def follow_declared(
    program: Program, catalog: CatalogSettings, targets: Collection[Target]
) -> Iterator[tuple[Target, Flow]]:
    """Yield where the value goes, for those of some targets that are flags, variables or keys."""
    declared = find_declarations(program.code, catalog.packages)
    for target, declarations in _by_target(program.code, declared, catalog).items():
        if target in targets:
            flow = program.flow_of(reach_of(program, declarations), target.member)
            # A trial sees no line of a script, or of code that ran on import.
            yield target, replace(flow, is_always_used=flow.usage is not Usage.UNUSED)


def _by_target(
    code: Code, declared: Declared, catalog: CatalogSettings
) -> dict[Target, list[Declaration]]:
    """Group the declarations. One function may give a flag to several of its subcommands."""
    found: dict[Target, list[Declaration]] = {}
    if declared.options:
        api = SourceApi(code, catalog.packages, catalog.packages if catalog.exports_only else ())
        for each in declared.options:
            symbol = each.symbol(api, code.index.scope_of(each.node))
            found.setdefault(Target(symbol, each.member.name), []).append(each)
    return found


def _symbol(path: str, owner: Scope | None, module: str) -> Symbol:
    summary = "The environment variables that the package reads."
    if owner and not isinstance(owner.node, ast.Lambda):
        summary = " ".join((ast.get_docstring(owner.node) or "").partition("\n\n")[0].split())
    return Symbol(
        path,
        module if owner else path,
        summary,
        members=(),
        is_open=False,
        is_nested=False,
        attributes=frozenset(),
        needs_members=True,
        is_method=bool(owner and owner.is_function and owner.owner),
    )


def _span(code: Code, node: ast.AST) -> Span:
    """Return the lines of an expression, or those of a function up to its `def`."""
    assert isinstance(node, ast.expr | ast.stmt)
    path = path_in_library(code.index.scope_of(node).source.path, code.index.roots)
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return Span(path, min(x.lineno for x in (node, *node.decorator_list)), node.lineno)
    return Span(path, node.lineno, node.end_lineno or node.lineno)
