"""Rewrite a contract for what cannot be seen at a Python callee.

That is a decorator or marker to leave off, a symbol to make idle, and a callable written in C. The
rewritten code also says which statement is running. Every call still happens in the page's frame.
"""

import ast
from typing import Any

from docwire.contracts.sources import Source
from docwire.measure.trial.statements import Statements

HOOKS = "__docwire__"
"""The builtin through which rewritten code, even in a string annotation, finds its `PageHooks`."""


class Instrumenter(ast.NodeTransformer):
    """Rewrites the contracts of one group."""

    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self._annotated_names = {"Annotated"}

    def __call__(self, tree: ast.Module, source: Source) -> None:
        """Rewrite a tree in place."""
        texts = self._statements.add(tree, source)
        has_docstring = len(tree.body) > 1 and ast.get_docstring(tree) is not None
        self.generic_visit(tree)
        body: list[ast.stmt] = []
        for index, (node, text) in enumerate(zip(tree.body, texts, strict=True)):
            is_future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
            if not is_future and not (has_docstring and index == 0):
                body.append(ast.copy_location(ast.Expr(_hook("at", ast.Constant(text))), node))
            body.append(node)
        tree.body = body
        ast.fix_missing_locations(tree)

    def generic_visit(self, node: ast.AST) -> ast.AST:
        """Pass each decorator through the hooks."""
        super().generic_visit(node)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            node.decorator_list = [
                ast.copy_location(_hook("decorator", each), each) for each in node.decorator_list
            ]
        return node

    def visit_alias(self, node: ast.alias) -> ast.AST:
        """Follow `Annotated` under another name."""
        if node.name == "Annotated" and node.asname:
            self._annotated_names.add(node.asname)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Turn `f(x, y=1)` into `callee(f, 1, ("y",))(x, y=1)`."""
        self.generic_visit(node)
        count = sum(not isinstance(each, ast.Starred) for each in node.args)
        keywords: Any = tuple(each.arg for each in node.keywords if each.arg)
        hook = _hook("callee", node.func, ast.Constant(count), ast.Constant(keywords))
        node.func = ast.copy_location(hook, node.func)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        """Pass the markers of `Annotated[…]` through the hooks."""
        name = getattr(node.value, "id", None) or getattr(node.value, "attr", None)
        self.generic_visit(node)
        if name in self._annotated_names and isinstance(node.slice, ast.Tuple):
            node.slice.elts[1:] = [
                each if isinstance(each, ast.Starred) else _hook("marker", each)
                for each in node.slice.elts[1:]
            ]
        return node


def _hook(name: str, *args: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load()), list(args), [])
