"""Settle which symbols and members are measured, from the library and from how it is used."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from docwire.findings import UsageError, did_you_mean
from docwire.measure.observations import Recording
from docwire.options.model import Inventory, Member, Symbol, Target
from docwire.options.policy import covers, enclosing


def settled(
    inventory: Inventory,
    recordings: Collection[Recording],
    keywords: Iterable[Target],
    ignore: Iterable[str],
) -> Inventory:
    """Drop what is ignored and each parameter that receives a decorated object. Add `keywords`.

    Those are what examples pass to a symbol that takes keywords which it does not declare.
    """
    ignored = {inventory.aliases.get(name, name) for name in ignore}
    bare = {path for recording in recordings for path in recording.bare_decorators}
    plain = {path for recording in recordings for path in recording.plain_calls}
    passed: dict[str, list[str]] = {}
    for target in sorted(keywords):
        passed.setdefault(target.symbol, []).append(target.member)
    symbols = []
    for symbol in inventory.symbols:
        receiver = symbol.possible_receiver if symbol.path in bare else symbol.likely_receiver
        declared = {"", *(member.name for member in symbol.members)}
        extra = [Member(x, default="") for x in passed.get(symbol.path, ()) if x not in declared]
        # Under `packages`, ignoring a module or a class leaves out all that is inside it.
        own = [x for x in ignored if symbol.needs_members or covers(symbol.path, x)]
        members = tuple(
            _without_values(member, f"{symbol.path}.{member.name}", own)
            for member in (*symbol.members, *extra)
            if (member.name != receiver or symbol.path in plain)
            and not _is_covered(f"{symbol.path}.{member.name}", own)
        )
        if not _is_covered(symbol.path, own) and (members or not symbol.needs_members):
            is_nested = symbol.is_nested and symbol.path not in bare
            symbols.append(replace(symbol, members=members, is_nested=is_nested))
    return replace(inventory, symbols=tuple(symbols))


def narrowed(inventory: Inventory, names: Sequence[str]) -> Inventory:
    """Keep only the named modules, symbols and members. With no names, keep everything."""
    if not names:
        return inventory
    paths = {inventory.aliases.get(name, name) for name in names}
    symbols = []
    for symbol in inventory.symbols:
        members = tuple(x for x in symbol.members if f"{symbol.path}.{x.name}" in paths)
        if not paths.isdisjoint(_containers(symbol)):
            symbols.append(symbol)
        elif members:
            symbols.append(replace(symbol, members=members))
    return replace(inventory, symbols=tuple(symbols))


def refuse_unknown(inventory: Inventory, names: Iterable[str]) -> None:
    """Raise for a name that is no module, symbol or member of the catalog."""
    known = {name for symbol in inventory.symbols for name in _containers(symbol)}
    known |= {f"{x.path}.{member.name}" for x in inventory.symbols for member in x.members}
    takes_any = {symbol.path for symbol in inventory.symbols if symbol.is_open}
    for name in names:
        path = inventory.aliases.get(name, name)
        if path not in known and path.rpartition(".")[0] not in takes_any:
            endings = sorted((each for each in known if each.endswith(f".{name}")), key=len)
            hint = f" (did you mean `{endings[0]}`?)" if endings else did_you_mean(name, known)
            raise UsageError(f"`{name}` is not in the catalog{hint}")


def member_targets(inventory: Inventory) -> list[Target]:
    """Return a target for each member."""
    return [Target(x.path, member.name) for x in inventory.symbols for member in x.members]


def value_targets(inventory: Inventory) -> list[Target]:
    """Return a target for each value that needs a proof of its own."""
    return [
        Target(symbol.path, member.name, value)
        for symbol in inventory.symbols
        for member in symbol.members
        for value in member.values
    ]


def _without_values(member: Member, path: str, ignored: Sequence[str]) -> Member:
    kept = (value for value in member.values if not _is_covered(f"{path}={value}", ignored))
    return replace(member, values=tuple(kept))


def _is_covered(path: str, names: Sequence[str]) -> bool:
    return any(covers(name, path) for name in names)


def _containers(symbol: Symbol) -> set[str]:
    return {*enclosing(symbol.path), *enclosing(symbol.module)}
