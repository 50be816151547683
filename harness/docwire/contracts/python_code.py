"""Run a Python contract."""

import ast
import inspect
from collections.abc import Callable
from types import CodeType
from typing import Any, NamedTuple

from docwire.contracts.isolation import IsolatedModule
from docwire.contracts.listening import STATEMENT_HOOK, Listener, announce_statements
from docwire.contracts.sources import Source

Rewriter = Callable[[ast.Module, Source], None]
"""Changes a tree in place before it is compiled."""

_CALLED = "__docwire_called__"


def compile_tree(tree: ast.Module | ast.Interactive, source: Source) -> CodeType:
    """Compile with top-level `await`, and with asserts even under `python -O`."""
    mode = "exec" if isinstance(tree, ast.Module) else "single"
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code: CodeType = compile(tree, source.filename, mode, flags, dont_inherit=True, optimize=0)
    return code


def execute(code: CodeType, isolated: IsolatedModule) -> None:
    """Run compiled code in the group's module."""
    result = eval(code, vars(isolated.module))
    if code.co_flags & inspect.CO_COROUTINE:
        isolated.wait_for(result)


class Compiled(NamedTuple):
    """A compiled contract, and the names of the `test_*` functions that it defines."""

    code: CodeType
    tests: list[str]


def compile_python(source: Source, rewrite: Rewriter, *, has_listener: bool) -> Compiled:
    """Rewrite and compile a contract."""
    tree = ast.parse(source.text(), source.filename)
    tests = _mark_tests(tree)
    rewrite(tree, source)
    if has_listener:
        announce_statements(tree)
    return Compiled(compile_tree(tree, source), tests)


def run_python(
    compiled: Compiled,
    isolated: IsolatedModule,
    fixture: Callable[[str], Any],
    listener: Listener | None,
) -> None:
    """Run the code, and then each `test_*` function that it defined but never called."""
    namespace, tests = vars(isolated.module), compiled.tests
    if listener:
        namespace[STATEMENT_HOOK] = listener.begin_statement
    called: set[str] = namespace.setdefault(_CALLED, set()) if tests else set()
    called -= set(tests)
    try:
        execute(compiled.code, isolated)
    finally:
        namespace.pop(STATEMENT_HOOK, None)
    for name in tests:
        if name not in called and callable(namespace.get(name)):
            _call_test(namespace[name], isolated, fixture)


def _mark_tests(tree: ast.Module) -> list[str]:
    """Make each test function note that it ran, since a mention of it is not a call."""
    names = []
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name[:5] == "test_":
            if node.name in names:
                raise SyntaxError(f"{node.name} is defined twice, so the first would never run")
            note = ast.parse(f"{_CALLED}.add({node.name!r})").body[0]
            for part in ast.walk(note):
                ast.copy_location(part, node)
            node.body.insert(ast.get_docstring(node) is not None, note)
            names.append(node.name)
    return names


def _call_test(
    test: Callable[..., Any], isolated: IsolatedModule, fixture: Callable[[str], Any]
) -> None:
    wanted = [
        name
        for name, parameter in inspect.signature(test).parameters.items()
        if parameter.default is parameter.empty
        and parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    ]
    result = test(**{name: fixture(name) for name in wanted})
    if inspect.iscoroutine(result):
        isolated.wait_for(result)
    elif inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise TypeError(f"{test.__name__} is a generator, so calling it runs nothing")
