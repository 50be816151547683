"""Gather the summaries that an option's value reaches into one `Flow`."""

import ast
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TypeGuard

from docwire.analysis.code import Code
from docwire.analysis.derived import attributes_computed_at
from docwire.analysis.entries import entry, find
from docwire.analysis.graph import Attribute, Layer, Parameter, Read
from docwire.analysis.model import Flow, Span
from docwire.analysis.reach import Reach
from docwire.analysis.scopes import Scope
from docwire.analysis.summaries import Summaries


class Program:
    """The source of some packages. Files are parsed when they are first needed."""

    def __init__(self, roots: Mapping[str, Path], like: "Program | None" = None) -> None:
        """Take the folder, or the single file, of each top-level import name.

        Files that are the same in `like`, another version of the packages, are not parsed again.
        """
        self.code: Code = Code(roots, like.code.index if like else None)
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
            reach = symbol and self.reach(symbol, option)
            self._flows[key] = self.flow_of(reach, option) if reach else Flow()
        return self._flows[key]

    def reach(self, symbol: Scope, option: str) -> Reach | None:
        """Return what an option of a function or class reaches, or None if nothing receives it."""
        start = entry(self.code, symbol, option)
        return Reach(self.code, self.summaries, start) if start else None

    def flow_of(self, reach: Reach, option: str) -> Flow:
        """Return where a value goes, given what it reaches and the name of its option."""
        places = list(self.summaries.reachable(reach.entries))
        uses, escapes = set(reach.start.uses), set(reach.start.escapes)
        checks: set[ast.stmt] = set()
        givers: set[Scope] = set()
        getters: set[Scope] = set()
        is_always_used = bool(reach.start.unseen)
        for place in places:
            summary = self.summaries.of(place)
            uses.update(reach.uses_in(place))
            escapes.update(reach.escapes_in(place))
            checks.update(reach.checks_in(place))
            givers.update(summary.givers)
            getters.update(summary.getters)
            is_always_used |= bool(summary.unseen)

        stored = [each for each in places if isinstance(each, Attribute)]
        copies = {each.name for each in stored if Layer.OBJECT not in each.shape}
        computed = {name for use in uses for name in self._computed(use)}
        updated = {use.attr for use in uses if _is_updated_in_place(use)}
        users = set(map(self._scope, uses))
        reads = (each for each in places if isinstance(each, Read))
        users.update(self._scope(each.node) for each in reads if self._feeds_a_use(reach, each))
        use_spans = frozenset(map(self._span, uses))
        escape_spans = frozenset(map(self._span, escapes)) - use_spans
        return Flow(
            usage=reach.usage,
            unknown=next(iter(reach.unknowns), None),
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

    def _feeds_a_use(self, reach: Reach, read: Read) -> bool:
        """Tell whether a read passes the stored value to a function that uses it."""
        if Layer.OBJECT in read.shape:
            return False
        passed = self.summaries.reachable([read], through=(Parameter,))
        return any(reach.uses_in(each) for each in passed)

    def _whole(self, statement: ast.stmt) -> Span:
        path = self._scope(statement).source.path
        return Span(path, statement.lineno, statement.end_lineno or statement.lineno)


def _is_updated_in_place(node: ast.AST) -> TypeGuard[ast.Attribute]:
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)


def _named(functions: set[Scope]) -> frozenset[tuple[str, str]]:
    return frozenset((each.source.name, each.qualname) for each in functions)
