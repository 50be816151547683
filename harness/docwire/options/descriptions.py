"""Read members' descriptions, types and defaults, as text that is the same on every machine."""

import ast
import inspect
import re
import sys
import typing
from enum import Enum
from functools import cache
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import docstring_parser

from docwire.options.annotations import ABSENT
from docwire.options.signatures import model_fields

_QUALIFIER = re.compile(r"""("[^"]*"|'[^']*')|\b(?:\w+\.)+(?=\w)""")


def summary(symbol: Any) -> str:
    """Return the first paragraph of a symbol's own docstring."""
    text = (vars(symbol).get("__doc__") if inspect.isclass(symbol) else symbol.__doc__) or ""
    # A dataclass without a docstring is given its signature as one.
    is_generated = text.startswith(f"{getattr(symbol, '__name__', '')}(")
    return "" if is_generated else _one_line(inspect.cleandoc(text).partition("\n\n")[0])


def member_descriptions(symbol: Any) -> dict[str, str]:
    """Return each member's description from its symbol's docstrings or its pydantic field."""
    found: dict[str, str] = {}
    owners = reversed(symbol.__mro__[:-1]) if inspect.isclass(symbol) else [symbol]
    for owner in owners:
        initializer = vars(owner).get("__init__") if inspect.isclass(owner) else None
        for text in filter(None, (owner.__doc__, initializer and initializer.__doc__)):
            parameters = docstring_parser.parse(text).params
            found |= {each.arg_name: each.description or "" for each in parameters}
        if inspect.isclass(owner):
            found |= _attribute_docstrings(owner.__module__).get(owner.__name__, {})
    for name, field in model_fields(symbol).items():
        found[field.alias or name] = field.description or found.get(name, "")
    return {name: _one_line(text) for name, text in found.items()}


def type_text(annotation: Any) -> str:
    """Return an annotation without module names or `Annotated` extras."""
    if annotation is inspect.Parameter.empty:
        return ""
    if typing.get_origin(annotation) is typing.Annotated:
        annotation = typing.get_args(annotation)[0]
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = re.sub(r"ForwardRef\('([^']*)'[^)]*\)| at 0x[0-9a-f]+", lambda m: m[1] or "", text)
    text = _QUALIFIER.sub(lambda match: match[1] or "", text)
    if not re.search(r"\b(Optional|Union|NoneType)\b|\bNone \|", text):
        return text
    try:
        return ast.unparse(_Unions().visit(ast.parse(text, mode="eval")))
    except SyntaxError:  # Some part has a `repr` that is not code.
        return re.sub(r"^Optional\[(.*)\]$", r"\1 | None", text)


class _Unions(ast.NodeTransformer):
    """Writes every union as `A | B | None`. Each version of Python prints them another way."""

    def visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, ast.expr) or (parts := _alternatives(node)) == [node]:
            return self.generic_visit(node)
        texts = dict.fromkeys(ast.unparse(self.visit(each)) for each in parts)
        ordered = sorted(texts, key=lambda text: text == "None")
        return ast.Name(" | ".join(ordered))


def _alternatives(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.Subscript(ast.Name("Optional"), inner):
            return [*_alternatives(inner), ast.Constant(None)]
        case ast.Subscript(ast.Name("Union"), inner):
            parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            return [each for part in parts for each in _alternatives(part)]
        case ast.BinOp(left, ast.BitOr(), right):
            return _alternatives(left) + _alternatives(right)
        case ast.Name("NoneType"):
            return [ast.Constant(None)]
    return [node]


def value_text(value: Any) -> str:
    """Return a default as source text. Anything that might differ by machine is left out."""
    if value is ABSENT:
        return ""
    if isinstance(value, Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, PurePath | str) and PurePath(value).is_absolute() and len(str(value)) > 1:
        return "…"
    if isinstance(value, str | bytes | int | float | None):
        return repr(value)
    if type(value) in (tuple, list, set, frozenset):
        items = [value_text(item) for item in value]
        if isinstance(value, list):
            return f"[{', '.join(items)}]"
        if isinstance(value, tuple):
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        return f"{{{', '.join(sorted(items))}}}" if items else "set()"
    if type(value) is dict:
        pairs = (f"{value_text(key)}: {value_text(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    if inspect.isclass(value) or inspect.isroutine(value):
        return "…" if value.__name__ == "<lambda>" else value.__name__
    return f"{type(value).__name__}(…)"


@cache
def _attribute_docstrings(module: str) -> dict[str, dict[str, str]]:
    try:
        tree = ast.parse(inspect.getsource(sys.modules[module]))
    except (OSError, TypeError, KeyError):  # The module has no Python source.
        return {}
    found: dict[str, dict[str, str]] = {}
    for node in ast.walk(tree):
        for pair in pairwise(node.body) if isinstance(node, ast.ClassDef) else ():
            match node, *pair:
                case (
                    ast.ClassDef(name=owner),
                    ast.AnnAssign(target=ast.Name(id=name)),
                    ast.Expr(value=ast.Constant(value=str(text))),
                ):
                    found.setdefault(owner, {})[name] = text
    return found


def _one_line(text: str) -> str:
    return " ".join(text.split())
