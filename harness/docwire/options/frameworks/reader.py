"""The questions about a package's source that several frameworks ask."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.util import resolve_name

from docwire.analysis import Code, Scope, last_name
from docwire.options import policy
from docwire.options.frameworks.model import Declaration, PassedOver
from docwire.options.model import Member

_MOST_STEPS = 8
"""A name is followed through so many assignments and imports."""


class Reader:
    """The modules of some packages, public or private, without their tests."""

    def __init__(self, code: Code, packages: Sequence[str]) -> None:
        self.code, self.index = code, code.index.complete()
        self.passed_over: list[PassedOver] = []
        self.variables: list[tuple[str, Declaration]] = []
        """The environment variables that a framework reads in place of a flag."""
        self._modules = {
            name
            for name in self.index.files
            if any(policy.is_own_module(name, each) for each in packages)
            and not self.index.is_test(name)
        }
        self.scopes = [x for x in self.index.scopes.values() if x.source.name in self._modules]

    def pass_over(self, node: ast.AST, what: str) -> None:
        """Note that some options are not listed."""
        path = self.index.scope_of(node).source.path
        self.passed_over.append(PassedOver(path, getattr(node, "lineno", 1), what))

    def imports_of(self, module: str) -> list[ast.alias]:
        """Return the imports of a module, and of anything in it."""
        found = self._imports.get(module.partition(".")[0], ())
        return [alias for name, alias in found if policy.covers(module, name)]

    def attributes(self, name: str) -> list[ast.Attribute]:
        """Return the reads of an attribute of any object."""
        reads = self.index.attribute_reads.get(name, ())
        return [each for each in reads if self.index.scope_of(each).source.name in self._modules]

    def method_calls(self, name: str) -> list[ast.Call]:
        """Return the calls of a method of any object, in the order of the source."""
        calls = (self.call_of(each) for each in self.attributes(name))
        return sorted(filter(None, calls), key=self.position)

    def calls_named(self, name: str) -> list[ast.Call]:
        """Return the calls of any function or method that has a name."""
        return self._calls.get(name, [])

    def call_of(self, function: ast.AST) -> ast.Call | None:
        """Return the call in which an expression is what is called."""
        parent = self.index.parents[function]
        return parent if isinstance(parent, ast.Call) and parent.func is function else None

    def position(self, node: ast.expr) -> tuple[str, int, int]:
        """Return a key that sorts nodes in the order of the source."""
        return self.index.scope_of(node).source.name, node.lineno, node.col_offset

    def foreign_name(self, node: ast.AST) -> str:
        """Return the dotted name of what an expression means outside the package, if anything."""
        found = self.code.names.resolve(node, self.index.scope_of(node))
        return found if isinstance(found, str) else ""

    def foreign_bases(self, cls: Scope) -> list[str]:
        """Return the dotted names of a class's ancestors outside the package."""
        return [each for each in self.code.classes.order(cls) if isinstance(each, str)]

    def value_of(self, node: ast.expr) -> ast.expr:
        """Return the expression that a name is assigned once, in any module, or else the node."""
        for _ in range(_MOST_STEPS):
            holder, name = None, last_name(node)
            if isinstance(node, ast.Name):
                holder = self.index.scope_of(node).defining(name)
            elif isinstance(node, ast.Attribute):
                scope = self.index.scope_of(node)
                found = self.code.names.resolve(node.value, scope)
                holder = self.code.receivers.self_class(node.value, scope)
                holder = found if isinstance(found, Scope) and not found.is_function else holder
            if not holder or (value := self._assigned(holder, name, _MOST_STEPS)) is None:
                break
            node = value
        return node

    def text(self, node: ast.expr | None, depth: int = _MOST_STEPS) -> str | None:
        """Return the string that an expression always is, or None if it is computed."""
        parts: Sequence[ast.expr]
        match node and depth and self.value_of(node):
            case ast.Constant(str(text)):
                return text
            case ast.JoinedStr(parts):
                pass
            case ast.BinOp(left, ast.Add(), right):
                parts = [left, right]
            case ast.FormattedValue(value, -1, None) | ast.Call(ast.Name("_" | "gettext"), [value]):
                parts = [value]
            case _:
                return None
        texts = [self.text(each, depth - 1) for each in parts]
        return None if None in texts else "".join(map(str, texts))

    def member(
        self,
        name: str,
        *,
        kind: str,
        default: ast.expr | str | None,
        description: ast.expr | None,
        choices: ast.expr | None = None,
    ) -> Member:
        """Describe an option. A default is code or its text, and None means that it is required."""
        items = getattr(choices and self.value_of(choices), "elts", ())
        values = [each.value for each in map(self.value_of, items) if type(each) is ast.Constant]
        if values and len(values) == len(items):
            kind = f"Literal[{', '.join(map(repr, values))}]"
        text = self._source_text(default) if isinstance(default, ast.expr) else default
        help_text = (self.text(description) or "").strip().partition("\n\n")[0]
        others = tuple(str(each) for each in values if repr(each) != text)
        return Member(name, kind, text, " ".join(help_text.split()), others)

    def _source_text(self, node: ast.expr) -> str:
        """Return a literal's text. What other code gives may differ by machine, so it is `…`."""
        try:
            value = ast.literal_eval(self.value_of(node))
        except (ValueError, TypeError):
            return "…"
        return "…" if isinstance(value, set) else repr(value)

    def _assigned(self, holder: Scope, name: str, steps: int) -> ast.expr | None:
        bindings = self.code.names.definitions(holder, name)
        match self.index.parents[bindings[0]] if len(bindings) == 1 and steps else None:
            case ast.Assign(_, value) | ast.AnnAssign(_, _, value):
                return value
            case ast.ImportFrom(module, _, level) if isinstance(alias := bindings[0], ast.alias):
                source = holder.source
                package = source.name if source.is_package else source.name.rpartition(".")[0]
                if not level or (package and level <= package.count(".") + 1):
                    origin = self.index.module(resolve_name("." * level + (module or ""), package))
                    return self._assigned(origin, alias.name, steps - 1) if origin else None
        return None

    @cached_property
    def _imports(self) -> dict[str, list[tuple[str, ast.alias]]]:
        """The full name of everything that is imported, by its top-level package."""
        found = defaultdict(list)
        for name, alias in self._aliases():
            found[name.partition(".")[0]].append((name, alias))
        return {top: each for top, each in found.items() if top not in self.index.roots}

    def _aliases(self) -> Iterator[tuple[str, ast.alias]]:
        for scope in self.scopes:
            for nodes in scope.bindings.values():
                for alias in nodes if nodes and type(nodes[0]) is ast.alias else ():
                    match self.index.parents[alias], alias:
                        case ast.Import(), ast.alias(name) as found:
                            yield name, found
                        case ast.ImportFrom(module, _, 0), ast.alias(name) as found:
                            yield f"{module}.{name}", found

    @cached_property
    def _calls(self) -> dict[str, list[ast.Call]]:
        found = defaultdict(list)
        for scope in self.scopes:
            for call in scope.calls:
                found[last_name(call.func)].append(call)
        return found


def keywords_of(call: ast.Call) -> dict[str, ast.expr]:
    """Return the keyword arguments of a call. The key `**` stands for those that are unpacked."""
    return {each.arg or "**": each.value for each in call.keywords}


def is_true(node: ast.expr | None) -> bool:
    """Whether an expression is the literal `True`."""
    return isinstance(node, ast.Constant) and node.value is True


def long_name(spellings: Sequence[str]) -> str:
    """Return the name under which a flag is listed: its first long one, if it has any."""
    return next((each for each in spellings if each.startswith("--")), spellings[0])


def declarer(scope: Scope) -> Scope:
    """Return the function, class or module that code belongs to, as its users would name it."""
    outer = scope
    while outer.parent:
        scope = outer.parent if outer.parent.is_function else scope
        outer = outer.parent
    if scope.parent and scope.name in ("__init__", "<lambda>"):
        return scope.parent
    return scope
