"""The docstrings of a Python file, as Markdown texts."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from docwire.findings import FindingError, Location
from docwire.pages.lines import Line, dedented

_OPENING = re.compile(r"""([a-zA-Z]*)("{3}|'{3})""")
_ESCAPE = re.compile(r"\\(?:N\{[^}]*\}|x\w\w|u\w{4}|U\w{8}|[0-7]{1,3}|[\\'\"abfnrtv])")


def docstrings(lines: Sequence[Line]) -> Iterator[tuple[str, list[Line]]]:
    """Yield each docstring's owner and text. The file is parsed, never imported."""
    source = "\n".join(line.text for line in lines)
    if not any(opening in source for opening in ("```", "~~~", ">>> ")):
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        where = Location(lines[0].path, getattr(error, "lineno", None) or 1)
        raise FindingError(where, f"not valid Python: {error.args[0]}") from None
    for owner, node in _strings(module, ""):
        yield owner, _text(node, lines)


def _strings(parent: ast.AST, owner: str) -> Iterator[tuple[str, ast.Constant]]:
    """Yield every string that is a statement, so that attributes' docstrings count too."""
    for node in ast.iter_child_nodes(parent):
        match node:
            case ast.Expr(value=ast.Constant(value=str()) as string):
                yield owner, string
            case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                yield from _strings(node, f"{owner}.{node.name}".lstrip("."))
            case ast.stmt() | ast.excepthandler() | ast.match_case():
                yield from _strings(node, owner)


def _text(node: ast.Constant, lines: Sequence[Line]) -> list[Line]:
    own = list(lines[node.lineno - 1 : node.end_lineno])
    # Columns count UTF-8 bytes.
    own[-1] = own[-1].holding(own[-1].text.encode()[: node.end_col_offset].decode())
    opening = _OPENING.match(first := own[0].text.encode()[node.col_offset :].decode())
    if not opening:
        return [own[0].holding(text) for text in str(node.value).split("\n")]
    own[0] = own[0].holding(first[opening.end() :])
    own[-1] = own[-1].holding(own[-1].text.removesuffix(opening[2]))
    own[1:] = dedented(own[1:])
    return own if "r" in opening[1].lower() else list(_unescaped(own))


def _unescaped(lines: list[Line]) -> Iterator[Line]:
    carried = ""
    for line in lines:
        continues = (len(line.text) - len(line.text.rstrip("\\"))) % 2
        text = carried + _ESCAPE.sub(
            lambda escape: ast.literal_eval(f'"{escape[0]}"'),
            line.text[: -1 if continues else None],
        )
        carried = text if continues else ""
        if not continues:
            yield from map(line.holding, text.split("\n"))
