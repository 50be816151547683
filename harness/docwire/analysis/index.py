"""Parse the files of some packages, and index each one in a single pass over its tree."""

import ast
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.util import decode_source
from pathlib import Path
from typing import Any, NamedTuple

from docwire.analysis.model import Span
from docwire.analysis.nodes import SCOPE_NODES, Kinds
from docwire.analysis.scopes import FunctionNode, Scope, Source, last_name
from docwire.project.modules import is_test_module

_BINDING_NODES = {ast.ExceptHandler, ast.MatchAs, ast.MatchStar}
_DECLARATIONS = {ast.alias, ast.comprehension, ast.Global, ast.Nonlocal}
_RARE_NODES = {ast.MatchClass, ast.Return, *_BINDING_NODES, *_DECLARATIONS}
_NOTED_NODES = {ast.AugAssign, *SCOPE_NODES, *_RARE_NODES}
_KINDS = Kinds()
_NO_CHILDREN: list[ast.AST] = []


class Unreadable(NamedTuple):
    """A file that could not be parsed."""

    path: str
    line: int
    reason: str


class Index:
    """The syntax of some packages. The tables cover the modules that have been loaded so far."""

    def __init__(self, roots: Mapping[str, Path], like: "Index | None" = None) -> None:
        self.roots, self._like = roots, like
        self.files = {name: path for top, root in roots.items() for name, path in _files(top, root)}
        self.unreadable: list[Unreadable] = []
        self.parents: dict[ast.AST, ast.AST] = {}
        self.scopes: dict[ast.AST, Scope] = {}
        self.attribute_reads: defaultdict[str, list[ast.Attribute]] = defaultdict(list)
        self.attribute_writes: defaultdict[str, list[ast.Attribute]] = defaultdict(list)
        self.strings: defaultdict[str, list[ast.Constant]] = defaultdict(list)
        self.class_patterns: list[ast.MatchClass] = []
        self.rebound: set[tuple[Source, str]] = set()
        """The names that a function declares `global` or `nonlocal`, and so may replace."""
        self._modules: dict[str, Scope | None] = {}
        self._is_complete = False

    def module(self, name: str) -> Scope | None:
        """Return a module by its import name, or None if it is missing or does not parse."""
        if name not in self._modules:
            self._modules[name] = self._load(name) if name in self.files else None
        return self._modules[name]

    def complete(self) -> "Index":
        """Load every module but the package's own tests, whose reads are not the library's."""
        if not self._is_complete:
            self._is_complete = True
            for name in self.files:
                if not self.is_test(name):
                    self.module(name)
        return self

    def is_test(self, module: str) -> bool:
        """Tell whether a module is part of a test suite that ships inside its package."""
        return is_test_module(module, str(self.files[module]))

    def scope_of(self, node: ast.AST) -> Scope:
        """Return the scope in which a node is evaluated."""
        parents, scopes = self.parents, self.scopes
        while True:
            child, node = node, parents[node]
            if node in scopes and (
                isinstance(child, ast.stmt) or child is getattr(node, "body", None)
            ):
                return scopes[node]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield the nodes around a node, innermost first, up to the body of its scope."""
        while (node := self.parents[node]) not in self.scopes:
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt:
        """Return the innermost statement that holds a node."""
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def outermost_statement(self, node: ast.AST) -> ast.AST:
        """Return the statement of the scope's own body that holds a node."""
        while self.parents[node] not in self.scopes:
            node = self.parents[node]
        return node

    def span(self, node: ast.AST) -> Span:
        """Return the lines of the simple statement, or of the header, that holds a node."""
        path = self.scope_of(node).source.path
        part: Any = node
        while not isinstance(self.parents[part], (ast.stmt, ast.match_case, ast.ExceptHandler)):
            if isinstance(part, ast.stmt):
                break
            part = self.parents[part]
        holder = part if isinstance(part, ast.stmt) else self.parents[part]
        if not hasattr(holder, "body") and not isinstance(holder, ast.Match):
            part = holder
        elif isinstance(part, (ast.withitem, ast.arguments)):
            part = part.context_expr if isinstance(part, ast.withitem) else node
        first = min(part.lineno, getattr(holder, "lineno", part.lineno))
        return Span(path, first, part.end_lineno)

    def _load(self, name: str) -> Scope | None:
        path = self.files[name]
        try:
            text = decode_source(path.read_bytes())
            same = self._like and self._like.module(name)
            data = text.encode()
            tree = same.node if same and same.source.data == data else _parse(text)
        except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
            reason = getattr(error, "msg", None) or str(error) or "it is nested too deeply"
            self.unreadable.append(Unreadable(str(path), getattr(error, "lineno", 1) or 1, reason))
            return None
        module = Scope(tree, Source(name, str(path), data, path.stem == "__init__"))
        self.scopes[tree] = module
        pending, numbers = [module], list(range(text.count("\n") + 2))
        while pending:
            scope = pending.pop()
            self._walk(scope, numbers)
            pending += scope.children
        return module

    def _walk(self, scope: Scope, numbers: list[int]) -> None:
        """Index the body of one scope. This loop is the hot path, and it does not recurse."""
        parents, reads, bindings = self.parents, scope.reads, scope.bindings
        body = scope.node.body
        nodes: list[Any] = list(body) if isinstance(body, list) else [body]
        parents.update(dict.fromkeys(nodes, scope.node))
        for node in nodes:
            kind = type(node)
            fields, blank = _KINDS[kind]
            values = blank.copy()
            values |= node.__dict__
            node.__dict__ = values
            if "lineno" in values:  # The parser also makes two new numbers for each node.
                values["lineno"] = numbers[values["lineno"]]
                values["end_lineno"] = numbers[values["end_lineno"]]
            if kind is ast.Name:
                (reads if type(values["ctx"]) is ast.Load else bindings)[values["id"]].append(node)
                continue
            if kind is ast.Constant:
                if type(values["value"]) is str:
                    self.strings[values["value"]].append(node)
                continue
            if kind is ast.Attribute:
                name = values["attr"]
                is_read = type(values["ctx"]) is ast.Load
                table = self.attribute_reads if is_read else self.attribute_writes
                table[scope.mangle(name) if name[0] == "_" else name].append(node)
            elif kind is ast.Call:
                scope.calls.append(node)
            elif kind in _NOTED_NODES:
                self._note(scope, node)
            for field in fields:
                child = values[field]
                if type(child) is not list:
                    if child is not None:
                        parents[child] = node
                        nodes.append(child)
                elif not child:
                    values[field] = _NO_CHILDREN
                else:
                    for each in child:
                        if each is not None:
                            parents[each] = node
                            nodes.append(each)

    def _read_target(self, scope: Scope, target: ast.expr) -> None:
        if isinstance(target, ast.Name):
            scope.reads[target.id].append(target)
        elif isinstance(target, ast.Attribute):
            self.attribute_reads[scope.mangle(target.attr)].append(target)

    def _open(self, outer: Scope, node: FunctionNode | ast.ClassDef | ast.Lambda) -> None:
        scope = Scope(node, outer.source, outer, getattr(node, "name", "<lambda>"))
        self.scopes[node] = scope
        outer.children.append(scope)
        outer.bindings[scope.name].append(node)
        if not isinstance(node, ast.ClassDef):
            args = node.args
            for each in (*args.posonlyargs, *args.args, *args.kwonlyargs, args.vararg, args.kwarg):
                if each:
                    scope.bindings[each.arg].append(each)

    def _note(self, scope: Scope, node: Any) -> None:
        if isinstance(node, ast.Return):
            scope.returns.append(node)
        elif type(node) in SCOPE_NODES:
            self._open(scope, node)
        elif isinstance(node, ast.AugAssign):
            self._read_target(scope, node.target)
        elif isinstance(node, ast.alias):
            scope.bindings[node.asname or node.name.partition(".")[0]].append(node)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            scope.outer_names += tuple(node.names)
            self.rebound.update((scope.source, name) for name in node.names)
        elif isinstance(node, ast.comprehension):
            scope.loop_names += tuple(map(last_name, ast.walk(node.target)))
        elif isinstance(node, ast.MatchClass):
            self.class_patterns.append(node)
        elif node.name:
            scope.bindings[node.name].append(node)


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # Such as an invalid escape sequence.
        return ast.parse(text)


def _files(top: str, root: Path) -> Iterator[tuple[str, Path]]:
    if not root.is_dir():
        yield top, root
        return
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = sorted(each for each in subfolders if "." not in each)
        package = top + folder.removeprefix(str(root)).replace(os.sep, ".")
        for name in sorted(names):
            if name.endswith(".py") and name.count(".") == 1:
                yield f"{package}.{name[:-3]}".removesuffix(".__init__"), Path(folder, name)
