"""The environment variables that a package reads by name."""

import ast
import functools
import os
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from docwire.analysis import VALUE, Place, Read, Scope, last_name
from docwire.options.frameworks.model import Action, Choose, Declaration, Entry, Lookup
from docwire.options.frameworks.patching import wrap
from docwire.options.frameworks.reader import Reader
from docwire.options.model import FrameworkOption, Member

_COMMON = re.compile(
    r"""HOME(DRIVE|PATH)?|PATH(EXT)?|PWD|OLDPWD|SHELL|COMSPEC|SHLVL|USER(NAME|PROFILE|DOMAIN)?|LOGNAME
    |HOSTNAME|COMPUTERNAME|LANG(UAGE)?|LC_\w+|TZ|TE?MP(DIR)?|TERM(_\w+)?|COLORTERM|COLUMNS|LINES
    |EDITOR|VISUAL|PAGER|LESS|BROWSER|(WAYLAND_)?DISPLAY|ANSICON|WT_SESSION|MSYSTEM|OS|OSTYPE
    |(NO|FORCE)_COLOR|CLICOLOR(_FORCE)?|(LOCAL)?APPDATA|PROGRAM(DATA|FILES\S*)|SYSTEM(ROOT|DRIVE)
    |WINDIR|(HTTPS?|ALL|FTP|NO)_PROXY|NETRC|\w+_CA_BUNDLE|SSLKEYLOGFILE|SOURCE_DATE_EPOCH|CI|CC|CXX
    |\w*(C|CXX|CPP|LD)FLAGS|VIRTUAL_ENV|READTHEDOCS\w*|PYTHON[A-Z]+|(MKL|OMP|OPENBLAS)_NUM_THREADS
    |(ANDROID|CONDA|DYLD|GIT|GITHUB|GITLAB|LD|PYTEST|SSH|SSL|SUDO|TRAVIS|XDG)_\w+""",
    re.VERBOSE | re.IGNORECASE,
)
"""The variables of the system, and of common tools."""

_MOST_FRAMES = 7
"""From `intercept`, past `os.getenv` and `Mapping.get`, to the line that reads a variable."""


class _Read(NamedTuple):
    node: ast.expr
    """The expression whose value is that of the variable."""
    key: ast.expr
    site: ast.expr
    """The expression that asks `os`. It differs from `node` if it is in a helper."""
    default: ast.expr | None = None


def declarations(reader: Reader) -> Iterator[Declaration]:
    """Yield one declaration for each name, with all of its reads."""
    by_name: dict[str, list[_Read]] = {}
    for direct in _direct_reads(reader):
        for read in _through_helper(reader, direct) or [direct]:
            if name := reader.text(read.key):
                by_name.setdefault(name, []).append(read)
            elif isinstance(reader.value_of(read.key), ast.JoinedStr | ast.BinOp):
                reader.pass_over(read.node, "a variable whose name is computed")
    for name, reads in sorted(by_name.items()):
        first = min(reads, key=lambda each: reader.position(each.node))
        if _is_own(name, reader.index.scope_of(first.node)):
            default = next((each.default for each in reads if each.default), "")
            member = reader.member(f"${name}", kind="str", default=default, description=None)
            entry = functools.partial(_entry, reader, reads)
            yield Declaration(member, None, first.node, entry, (name,), [x.site for x in reads])
    for name, flag in reader.variables:
        member = Member(f"${name}", "str", "", f"Stands in for `{flag.member.name}`.")
        if _is_own(name, reader.index.scope_of(flag.node)):
            yield Declaration(member, None, flag.node, flag.entry, (name,))


def _is_own(name: str, scope: Scope) -> bool:
    package = scope.source.name.partition(".")[0]
    is_named_after_it = name.upper().startswith(f"{package.upper()}_")
    return is_named_after_it or not (_COMMON.fullmatch(name) or name.startswith("_"))


def _direct_reads(reader: Reader) -> Iterator[_Read]:
    parents = reader.index.parents
    for node in _mentions(reader):
        call, parent = reader.call_of(node), parents[node]
        if isinstance(parent, ast.Attribute) and parent.attr in ("get", "pop", "setdefault"):
            call = reader.call_of(parent)
            if call and parent.attr != "get" and isinstance(parents[call], ast.Expr):
                continue  # It only changes the environment.
        match call or parent:
            case ast.Call(_, [key, *rest], keywords) if call:
                yield _Read(call, key, call, next(iter(rest + [x.value for x in keywords]), None))
            case ast.Subscript(value, key, ast.Load()) as read if value is node:
                yield _Read(read, key, read)
            case ast.Compare(key, [ast.In() | ast.NotIn()], [right]) as read if right is node:
                yield _Read(read, key, read)


def _mentions(reader: Reader) -> Iterator[ast.AST]:
    """Yield the expressions that mean `os.environ` or `os.getenv`, under any name."""
    index, found = reader.index, list[ast.AST]()
    for name in ("environ", "getenv"):
        found += [x for x in reader.attributes(name) if reader.foreign_name(x) == f"os.{name}"]
        for alias in reader.imports_of(f"os.{name}"):
            found += index.scope_of(alias).references(alias.asname or name)
    for node in found:
        yield node
        holder = index.parents[node]
        holder = index.parents[holder] if isinstance(holder, ast.IfExp | ast.BoolOp) else holder
        match holder:
            case ast.Assign([ast.Name(name)]):
                references = index.scope_of(node).references(name)
                found += [each for each in references if each not in found]


def _through_helper(reader: Reader, read: _Read) -> list[_Read]:
    """Return the calls of a function, such as `_flag("SHOP_DEBUG")`, that reads what it is told."""
    helper = reader.index.scope_of(read.key)
    if not isinstance(read.key, ast.Name) or read.key.id not in helper.parameters:
        return []
    position = helper.parameters.index(read.key.id) - bool(helper.self_name)
    found = []
    for call in reader.calls_named(helper.name):
        callee = reader.code.names.resolve(call.func, reader.index.scope_of(call))
        keys = [x.value for x in call.keywords if x.arg == read.key.id] or call.args[position:]
        if keys and (callee is helper or (helper.owner and helper.name != "get" and not callee)):
            found.append(_Read(call, keys[0], read.site))
    return found


def _entry(reader: Reader, reads: list[_Read]) -> Entry:
    """Leave out a read into a global that nothing uses, which the flow analysis does not follow."""
    places: list[Place] = []
    doubt = ""
    for read in reads:
        name = _unused_global(reader, read.node)
        if not name:
            places.append(Read(read.node, VALUE))
        elif not name.startswith("_"):
            doubt = f"other code may import `{name}`"
    # A helper may act on the value itself, and return nothing.
    is_acted_on = any(
        x.node is not x.site and isinstance(reader.index.parents[x.node], ast.Expr) for x in reads
    )
    return Entry(places, is_acted_on, doubt)


def _unused_global(reader: Reader, node: ast.expr) -> str:
    index = reader.index
    module = index.scope_of(node)
    match index.statement_of(node):
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if not module.parent:
            calls = (last_name(x) for x in index.ancestors(node) if isinstance(x, ast.Call))
            is_named = name in index.attribute_reads or name in index.strings
            is_imported = any(
                name in each.reads or (each is not module and name in each.bindings)
                for each in index.scopes.values()
            )
            is_plain = all(
                each in dir(str) or each in ("int", "float", "bool", "Path") for each in calls
            )
            return name if is_plain and not (is_named or is_imported) else ""
    return ""


def intercept(options: Sequence[FrameworkOption], choose: Choose) -> None:
    """Step in where the library reads a variable. An example still sees the real environment."""
    by_name = {each.spellings[0]: each for each in options}

    def read(original: Any, environment: Any, name: Any) -> Any:
        option = by_name.get(name) if type(name) is str else None
        if option is None or not _is_read_by_library(option):
            return original(environment, name)
        try:
            lookup = Lookup(option, original(environment, name), None)
        except KeyError:
            lookup = Lookup(option, None, None, is_given=False)
        chosen = choose(lookup)
        if chosen is Action.DROP:
            raise KeyError(name)
        return original(environment, name) if chosen is Action.KEEP else str(chosen)

    wrap(type(os.environ), "__getitem__", read)


def _is_read_by_library(option: FrameworkOption) -> bool:
    frames = islice(traceback.walk_stack(sys._getframe()), _MOST_FRAMES)
    # That function is where click and typer read the `envvar` of an option.
    return any(option.is_at(x) or x.f_code.co_name == "resolve_envvar_value" for x, _ in frames)
