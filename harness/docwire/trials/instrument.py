"""Rewrite a contract so that its calls, decorators, markers and reads go through a probe.

The library is never patched, so only the page's own calls are seen. A call still happens in the
page's frame, which matters to code that inspects its caller.
"""

import ast
from itertools import count
from typing import Any

from docwire.running.sources import Source

PROBE = "__docwire__"
"""The builtin through which rewritten code, even in a string annotation, finds the probe."""


class Instrumenter(ast.NodeTransformer):
    """Rewrites the contracts of one group. A site's number is the same in every rerun."""

    def __init__(self) -> None:
        self._sites = count()
        self._annotated_names = {"Annotated"}
        self._in_annotation = False

    def __call__(self, tree: ast.Module, _source: Source) -> None:
        """Rewrite a tree in place."""
        head = 0
        for head, node in enumerate([*tree.body, None]):
            is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
            is_docstring = head == 0 and len(tree.body) > 1 and ast.get_docstring(tree) is not None
            if not is_future and not is_docstring:
                break
        self.generic_visit(tree)
        if body := tree.body[head:]:
            if isinstance(last := body[-1], ast.Expr):
                # In a pycon contract the value is printed, which is a look at it.
                last.value = _hook("view.show", last.value)
            tree.body[head:] = self._watched(body)
        ast.fix_missing_locations(tree)

    def visit(self, node: ast.AST) -> Any:
        """Keep each new node at the position of the one that it replaces."""
        new = super().visit(node)
        return ast.copy_location(new, node) if new is not node and isinstance(new, ast.AST) else new

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """Visit annotations apart: dataclasses read `typing.ClassVar` in them as text."""
        annotations = {}
        for field in ("annotation", "returns"):
            if getattr(node, field, None) is not None:
                outer, self._in_annotation = self._in_annotation, True
                annotations[field] = self.visit(getattr(node, field))
                self._in_annotation = outer
                setattr(node, field, None)
        super().generic_visit(node)
        vars(node).update(annotations)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            node.decorator_list = [
                new for old in node.decorator_list for new in self._bracketed(old)
            ]
        elif isinstance(node, ast.Try | ast.TryStar | ast.With | ast.AsyncWith):
            node.body = self._watched(node.body)
        return node

    def visit_alias(self, node: ast.alias) -> ast.AST:
        """Follow `Annotated` under another name."""
        if node.name == "Annotated" and node.asname:
            self._annotated_names.add(node.asname)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """`f(x)` becomes `after(site, before(site, f, x)())`."""
        self.generic_visit(node)
        site = self._site()
        prepared = _hook("before", site, node.func, *node.args)
        prepared.keywords = node.keywords
        return _hook("after", site, ast.Call(prepared, [], []))

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        """Pass the markers of `Annotated[…]` through the probe."""
        name = getattr(node.value, "id", None) or getattr(node.value, "attr", None)
        self.generic_visit(node)
        if name in self._annotated_names and isinstance(node.slice, ast.Tuple):
            node.slice.elts[1:] = [
                each if isinstance(each, ast.Starred) else _hook("marker", each)
                for each in node.slice.elts[1:]
            ]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        """Reading an attribute may be a read-back."""
        self.generic_visit(node)
        if self._in_annotation or not isinstance(node.ctx, ast.Load):
            return node
        node.value = _hook("view.reading", node.value, ast.Constant(node.attr))
        return _hook("view.hide", node)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """So may `==`."""
        self.generic_visit(node)
        is_membership = isinstance(node.ops[0], ast.In | ast.NotIn) and isinstance(
            node.comparators[0], ast.List | ast.Tuple | ast.Set
        )
        if not is_membership and not any(isinstance(op, ast.Eq | ast.NotEq) for op in node.ops):
            return node
        node.left = _hook("view.seen", node.left)
        node.comparators = [_hook("view.show", each) for each in node.comparators]
        return _hook("view.hide", node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        """So may `%` formatting."""
        self.generic_visit(node)
        if not (isinstance(node.op, ast.Mod) and isinstance(getattr(node.left, "value", 0), str)):
            return node
        node.right = _hook("view.show", node.right)
        return _hook("view.hide", node)

    def visit_Set(self, node: ast.Set) -> ast.AST:
        """So may hashing."""
        self.generic_visit(node)
        if isinstance(node.elts[-1], ast.Starred):
            return node
        node.elts[-1] = _hook("view.show", node.elts[-1])
        return _hook("view.hide", node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        """So may an f-string."""
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                part.value = _hook("view.show", self.visit(part.value))
        return _hook("view.hide", node)

    def visit_Match(self, node: ast.Match) -> list[ast.stmt]:
        """So may a pattern."""
        node.subject = _hook("view.show", self.visit(node.subject))
        for case in node.cases:
            pattern, case.pattern = case.pattern, ast.MatchAs()  # A pattern can hold no call.
            self.generic_visit(case)
            case.pattern = pattern
            case.body.insert(0, ast.Expr(_hook("view.hide")))
        return [node, ast.Expr(_hook("view.hide"))]

    def _site(self) -> ast.Constant:
        return ast.Constant(next(self._sites))

    def _bracketed(self, decorator: ast.expr) -> list[ast.expr]:
        """Decorators apply from the last to the first."""
        site = self._site()
        hooks = [
            _hook("decorated", site),
            _hook("decorator", site, decorator),
            _hook("decorating", site),
        ]
        return [ast.copy_location(hook, decorator) for hook in hooks]

    def _watched(self, body: list[ast.stmt]) -> list[ast.stmt]:
        watch = ast.With([ast.withitem(_hook("watch", self._site()))], body)
        return [ast.copy_location(watch, body[0])]


def _hook(name: str, *args: ast.expr) -> ast.Call:
    function: ast.expr = ast.Name(PROBE, ast.Load())
    for attribute in name.split("."):
        function = ast.Attribute(function, attribute, ast.Load())
    return ast.Call(function, list(args), [])
