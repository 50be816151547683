"""Gather the summaries that an option's value reaches into one `Flow`."""

import ast
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TypeGuard

from docwire.analysis.code import Code
from docwire.analysis.derived import attributes_computed_at
from docwire.analysis.entries import entry, find
from docwire.analysis.graph import VALUE, Attribute, Layer, Parameter, Summary
from docwire.analysis.model import Flow, Span
from docwire.analysis.scopes import Scope
from docwire.analysis.summaries import Summaries


class Program:
    """The source of some packages. Files are parsed when they are first needed."""

    def __init__(self, roots: Mapping[str, Path]) -> None:
        """Take the folder, or the single file, of each top-level import name."""
        self.code = Code(roots)
        self.summaries = Summaries(self.code)
        self._flows: dict[tuple[str, str, str], Flow] = {}
        self._span = cache(self.code.index.span)
        self._scope = cache(self.code.index.scope_of)
        self._computed = cache(lambda use: attributes_computed_at(self.code.index, use))

    def follow(self, module: str, qualname: str, option: str) -> Flow:
        """Return where an option goes. Name its symbol by `__module__` and `__qualname__`."""
        key = (module, qualname, option)
        if key not in self._flows:
            symbol = find(self.code, module, qualname)
            start = symbol and entry(self.code, symbol, option)
            self._flows[key] = self._gather(start, option) if start else Flow()
        return self._flows[key]

    def _gather(self, start: Summary, option: str) -> Flow:
        entries = [link.place for link in start.links]
        places = list(self.summaries.reachable(entries))
        received = set(self.summaries.reachable(entries, only_direct=True))
        uses, escapes = set(start.uses), set(start.escapes)
        checks: set[ast.stmt] = set()
        givers: set[Scope] = set()
        getters: set[Scope] = set()
        is_always_used = start.is_always_used
        for place in places:
            summary = self.summaries.of(place)
            uses.update(summary.uses)
            escapes.update(summary.escapes)
            givers.update(summary.givers)
            getters.update(summary.getters)
            is_always_used |= summary.is_always_used
            if place in received:
                checks.update(summary.checks)
            else:
                is_value = getattr(place, "shape", None) == VALUE
                (uses if is_value else escapes).update(map(_header, summary.checks))
            if isinstance(place, Parameter) and place in entries:
                for node, shape in summary.returns:
                    (uses if shape == VALUE else escapes).add(node)

        stored = [each for each in places if isinstance(each, Attribute)]
        copies = {each.name for each in stored if Layer.OBJECT not in each.shape}
        computed = {name for use in uses for name in self._computed(use)}
        updated = {use.attr for use in uses if _is_updated_in_place(use)}
        users = set(map(self._scope, uses))
        use_spans = frozenset(map(self._span, uses))
        escape_spans = frozenset(map(self._span, escapes)) - use_spans
        return Flow(
            is_known=True,
            uses=use_spans | escape_spans,
            escapes=escape_spans,
            is_always_used=is_always_used,
            checks=frozenset(map(self._whole, checks)),
            copies=frozenset(copies - updated),
            # An attribute with the option's own name is at most a tidied copy of it.
            computed=frozenset(name for name in computed - copies if name.lstrip("_") != option),
            getters=_named(getters - users - set(map(self._scope, escapes))),
            computers=_named({each for each in users - givers if each.is_function}),
        )

    def _whole(self, statement: ast.stmt) -> Span:
        path = self._scope(statement).source.path
        return Span(path, statement.lineno, statement.end_lineno or statement.lineno)


def _header(check: ast.stmt) -> ast.AST:
    assert isinstance(check, (ast.If, ast.Assert, ast.For))
    return check.iter if isinstance(check, ast.For) else check.test


def _is_updated_in_place(node: ast.AST) -> TypeGuard[ast.Attribute]:
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)


def _named(functions: set[Scope]) -> frozenset[tuple[str, str]]:
    return frozenset((each.source.name, each.qualname) for each in functions)
