"""What is public, what is an option, and what a name in the configuration covers.

Two walkers list a library: `source_api` reads its source for the audit, and `imported_api` imports
it for the catalog. They gather facts in their own ways, and leave every decision to this module.
`project.modules` says which modules are tests, because the flow analysis needs that too.
"""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_BUNDLED = {"_vendor", "_vendored", "examples", "vendor", "vendored"}
"""Folders that ship with a package, but are not its work."""

_HOOKS = {
    "argparse": re.compile(r"__call__|format_\w+|add_\w+"),
    "click": re.compile(r"convert|invoke|main|make_context|\w+_commands?|format_\w+"),
    "markdown": re.compile(r"extendMarkdown|handleMatch|run|test"),
    "mkdocs": re.compile(r"on_\w+|run_validation|\w*validat\w+"),
}
"""The methods that each framework calls on the subclasses of its classes."""


class PublicName(NamedTuple):
    """One of the paths under which a module offers a class or function."""

    path: str
    defined_as: str
    """The name in its `class` or `def` statement."""
    is_listed: bool
    """Whether the module has it in `__all__`."""

    @property
    def rank(self) -> tuple[int, bool, bool, int, str]:
        """Sorts the shortest path first. Where a symbol is defined must play no part in that."""
        is_alias = self.path.rpartition(".")[2] != self.defined_as
        return self.path.count("."), is_alias, not self.is_listed, len(self.path), self.path


def covers(name: str, *paths: str) -> bool:
    """Whether a dotted name, as in `ignore`, means one of some paths or something around one."""
    return any(path == name or path.startswith((f"{name}.", f"{name}=")) for path in paths)


def enclosing(path: str) -> Iterator[str]:
    """Yield a dotted name, and each name that it begins with."""
    while path:
        yield path
        path = path.rpartition(".")[0]


def is_public(name: str) -> bool:
    """Whether the name of a class, function or parameter is public."""
    return not name.startswith("_")


def is_own_module(module: str, package: str) -> bool:
    """Whether a module, public or private, is part of a package's own code."""
    return covers(package, module) and _BUNDLED.isdisjoint(module.removeprefix(package).split("."))


def is_public_module(module: str, package: str) -> bool:
    """Whether a module is public within a package, which itself may have any name."""
    return is_own_module(module, package) and "._" not in module.removeprefix(package)


def is_public_method(name: str, bases: Iterable[str]) -> bool:
    """Whether users call a method. `bases` are the modules of its class's foreign base classes."""
    if not is_public(name) and name != "__call__":
        return False
    hooks = (_HOOKS.get(base.partition(".")[0]) for base in bases)
    return not is_hook_function(name) and not any(each and each.fullmatch(name) for each in hooks)


def is_hook_function(name: str) -> bool:
    """Whether a function's name makes it a hook, whose arguments a framework chooses."""
    return name.startswith("pytest_")


def is_reexport(
    module: str, origin: str, *, is_package: bool, is_facade: bool, is_used: Callable[[], bool]
) -> bool:
    """Whether a module without `__all__` imports a name for its users, and not for its own code.

    `origin` is the module that defines the name. A facade defines no public class or function.
    """
    if origin.partition(".")[0] != module.partition(".")[0]:
        return False
    if is_package and covers(module, origin):
        return True
    return (is_package or is_facade) and not is_used()


def only_returned(
    contents: Mapping[str, Collection[str]], accepted: Iterable[str], returned: Iterable[str]
) -> set[str]:
    """Return the types that the public API returns and never accepts, whose keys are results.

    `contents` maps each `TypedDict` and each alias to the words in its bases, fields or value.
    """

    def closure(words: Iterable[str]) -> set[str]:
        found = set(words) & contents.keys()
        pending = list(found)
        while pending:
            new = {x for x in contents[pending.pop()] if x in contents and x not in found}
            found |= new
            pending += new
        return found

    return closure(returned) - closure(accepted)


def lazy_names(tree: ast.AST, file: str) -> dict[str, str]:
    """Return the names that a module's `__getattr__` may serve, each with its real name.

    They stand in its stub file, or as strings in its table of lazy imports.
    """
    texts = (each.value for each in ast.walk(tree) if isinstance(each, ast.Constant))
    words = (re.split(r"[.:]", each)[-1] for each in texts if isinstance(each, str))
    names = {word: word for word in words if word.isidentifier()}
    with suppress(OSError, SyntaxError, ValueError):
        stub = ast.parse(Path(file).with_suffix(".pyi").read_bytes())
        aliases = (each for each in ast.walk(stub) if isinstance(each, ast.alias))
        names |= {each.asname or each.name: each.name for each in aliases}
    return {name: real for name, real in names.items() if is_public(name)}
