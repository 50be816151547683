"""Describe the imported library as plain values, which can pass between processes."""

import inspect
import re
import sys
import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from docwire.findings import UsageError, did_you_mean
from docwire.options import descriptions
from docwire.options.declared import with_declared_options
from docwire.options.model import Gap, Inventory, Member, Removal, Symbol
from docwire.options.policy import covers
from docwire.options.signatures import Signature
from docwire.options.symbols import Entry, Library, resolve
from docwire.project.settings import CatalogSettings, Settings

_RECEIVER_NAME = re.compile(
    r"_*(maybe_|user_|original_)?(f|fn|func|function|cls|klass|class|method|coro|wrapped"
    r"|decorated|callable)(_or_\w+)?_*"
)
_REMOVAL_KEYS = ("use", "since", "note")


def take_inventory(
    library: Library, settings: Settings, catalog: CatalogSettings, asked: Iterable[str]
) -> Inventory:
    """Return the symbols and the removed names. `asked` holds the names on the command line."""
    by_last_name: dict[str, list[Entry]] = {}
    for entry in library.entries:
        by_last_name.setdefault(entry.path.rpartition(".")[2], []).append(entry)
    nested = {
        named.path
        for entry in library.entries
        for named in _named_in_types(entry, library, by_last_name)
        if named is not entry and inspect.isclass(named.signature.symbol)
    }
    symbols = tuple(
        _symbol(entry, is_named_in_a_type=entry.path in nested, with_values=catalog.values)
        for entry in library.entries
        if entry.signature.members or entry.signature.is_open or not entry.signature.options_only
    )
    removals = tuple(_removals(library, settings, catalog.removed)) if catalog.removed else ()
    mentioned = {*catalog.ignore, *catalog.known, *(use for each in removals for use in each.use)}
    mentioned.update(asked, *catalog.areas.values())
    aliases = {name: path for name in sorted(mentioned) if (path := _catalogued(name, library))}
    aliases = library.other_paths | aliases
    inventory = Inventory(symbols, removals, aliases, tuple(library.gaps), library.sources)
    inventory = with_declared_options(inventory, library, catalog)
    return replace(inventory, gaps=(*inventory.gaps, *_empty_packages(inventory, library)))


def _empty_packages(inventory: Inventory, library: Library) -> Iterator[Gap]:
    for name in library.without_parameters:
        if not any(covers(name, each.module) for each in inventory.framework_options):
            cause = f"`{name}` has no public class or function with an option"
            yield Gap(name, cause, "check the name, and what its `__all__` holds")


def _symbol(entry: Entry, *, is_named_in_a_type: bool, with_values: bool) -> Symbol:
    signature = entry.signature
    symbol: Any = signature.symbol
    described = descriptions.member_descriptions(symbol) if signature.members else {}
    if signature.declaration is not None:
        described = descriptions.member_descriptions(signature.declaration) | described
    members = tuple(
        Member(
            name,
            descriptions.type_text(parameter.annotation),
            None
            if signature.is_required(name)
            else descriptions.value_text(signature.default(name)),
            described.get(name, ""),
            _values(signature, name) if with_values else (),
            descriptions.value_text(signature.inherited_default(name)),
        )
        for name, parameter in signature.members.items()
    )
    first = signature.positional[0] if signature.positional else ""
    is_class = inspect.isclass(symbol)
    by_name = bool(_RECEIVER_NAME.fullmatch(first)) or (
        first.strip("_") in ("target", "obj")
        and len(signature.positional) == 1
        and signature.default(first) is None
    )
    # In `def cache(size=128)` the first parameter may take a function, yet it is an option.
    by_shape = bool(first) and (
        signature.is_required(first)
        or signature.named[first].kind is inspect.Parameter.POSITIONAL_ONLY
        or (not is_class and len(signature.positional) == 1 < len(signature.named))
    )
    can_decorate = not is_class or any("__call__" in vars(base) for base in symbol.__mro__)
    return Symbol(
        path=entry.path,
        module=getattr(symbol, "__module__", None) or entry.path.rpartition(".")[0],
        summary=descriptions.summary(symbol),
        members=members,
        is_open=signature.is_open,
        is_nested=is_named_in_a_type and not can_decorate,
        attributes=frozenset([*dir(symbol), *signature.named]),
        likely_receiver=first if by_name and not is_class else "",
        possible_receiver=first if by_name or by_shape else "",
        needs_members=signature.options_only,
        is_method=signature.is_method or _is_static_method(entry),
    )


def _is_static_method(entry: Entry) -> bool:
    owner = entry.path.rpartition(".")[0]
    with suppress(Exception):
        return inspect.isclass(resolve(owner)) and not inspect.isclass(entry.signature.symbol)
    return False


def _values(signature: Signature, member: str) -> tuple[str, ...]:
    default = signature.label(member, signature.default(member))
    return tuple(label for label in signature.choices(member) if label != default)


def _named_in_types(
    entry: Entry, library: Library, by_last_name: Mapping[str, list[Entry]]
) -> Iterator[Entry]:
    symbol = entry.signature.symbol
    module = sys.modules.get(getattr(symbol, "__module__", ""))
    pending: list[Any] = [each.annotation for each in entry.signature.members.values()]
    seen: set[str] = set()
    while pending:
        annotation = pending.pop()
        text = getattr(annotation, "__forward_arg__", annotation)
        if isinstance(text, str):
            # A name imported only for type checkers cannot be evaluated, so match it as text.
            for word in set(re.findall(r"\w+", text)) - seen:
                seen.add(word)
                if hasattr(module, word):
                    pending.append(getattr(module, word))
                else:
                    yield from by_last_name.get(word, ())
        elif isinstance(annotation, list):
            pending += annotation
        else:
            if named := library.entry(annotation):
                yield named
            if typing.get_origin(annotation) is not typing.Literal:
                pending += typing.get_args(annotation)


def _removals(library: Library, settings: Settings, name: str) -> Iterator[Removal]:
    table = library.resolve(name, "removed")

    def refuse(cause: str) -> UsageError:
        return UsageError(f"{settings.locate(name)}: {cause}")

    if not isinstance(table, Mapping) or not all(isinstance(key, str) for key in table):
        raise refuse(f"`{name}` must map dotted names to tables of {', '.join(_REMOVAL_KEYS)}")
    for path, entry in sorted(table.items()):
        if not isinstance(entry, Mapping):
            raise refuse(f"{name}[{path!r}] must be a mapping of {', '.join(_REMOVAL_KEYS)}")
        for key in entry.keys() - set(_REMOVAL_KEYS):
            hint = did_you_mean(str(key), _REMOVAL_KEYS)
            raise refuse(f"{name}[{path!r}] has the unknown key `{key}`{hint}")
        use = entry.get("use") or ()
        uses = tuple(map(str, use)) if isinstance(use, list | tuple) else (str(use),)
        since, note = (str(entry.get(key) or "") for key in ("since", "note"))
        yield Removal(path, uses, since, note, _still_exists(path, library))


def _still_exists(path: str, library: Library) -> bool:
    with suppress(Exception):
        resolve(path)
        return True
    owner, _, member = path.rpartition(".")
    with suppress(Exception):
        entry = library.entry(resolve(owner))
        return entry is not None and member in entry.signature.named
    return False


def _catalogued(name: str, library: Library) -> str:
    """Return the path under which the catalog lists a symbol or member, given any path to it."""
    owner, _, member = name.rpartition(".")
    for path, suffix in ((name, ""), (owner, f".{member}")):
        with suppress(Exception):
            if entry := library.entry(resolve(path)):
                return entry.path + suffix
    return ""
