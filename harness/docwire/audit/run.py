"""Apply every rule to every public option, and word what is found."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from docwire.analysis import Program
from docwire.audit import silencing
from docwire.audit.model import Alarm, Fault, Option, Report
from docwire.audit.packages import select
from docwire.audit.public import public_options
from docwire.audit.rules.lost_in_copy import lost_in_copy
from docwire.audit.rules.misspelt import documented_misspelt, passed_misspelt
from docwire.audit.rules.never_read import Unused
from docwire.audit.rules.not_forwarded import not_forwarded
from docwire.findings import Location, UsageError


def audit(
    packages: Iterable[str],
    folder: Path,
    exemptions: Collection[str] = (),
    root: Path | None = None,
) -> Report:
    """Audit some import names or paths, as seen from a folder.

    An exemption is the dotted name of an option, symbol or module whose findings are left out.
    Import names are also looked for in the project's root.
    """
    selection, folder = select(packages, folder, root or folder), folder.resolve()
    program = Program(selection.roots)
    code, index = program.code, program.code.index.complete()
    options = public_options(code, selection.modules)
    faults = list(_faults(program, options))

    modules = [each for each in index.scopes.values() if not each.parent]
    comments = {(m.source.path, line) for m in modules for line in silencing.comments(m.source)}
    idle = set(comments) if all(name in selection.roots for name in selection.modules) else set()
    alarms: list[Alarm] = []
    needed: set[str] = set()
    for fault in faults:
        lines = silencing.lines_of(code, fault) & comments
        names = silencing.exemptions_for(code, fault, exemptions)
        idle -= lines
        needed |= names
        if not lines and not names:
            alarms.append(_alarm(program, fault, folder))
    for path, line in idle:
        where, message = Location(_shown(path, folder), line), "this comment silences nothing"
        alarms.append(Alarm(where, "unused-ignore", "", "", message, "remove it"))
    unreadable = [each._replace(path=_shown(each.path, folder)) for each in index.unreadable]
    return Report(sorted(alarms), sorted(unreadable), len(options), frozenset(needed))


def needed_exemptions(names: Collection[str], folder: Path) -> frozenset[str]:
    """Return those of some dotted names that silence a finding in the package that they name."""
    needed: frozenset[str] = frozenset()
    for package in {name.partition(".")[0] for name in names}:
        try:
            needed |= audit([package], folder, names).needed
        except UsageError:  # The package is gone, or has no source.
            continue
    return needed


def _faults(program: Program, options: list[Option]) -> Iterator[Fault]:
    unused = Unused(program, options)
    for option in options:
        # These three tell of one loss, so the first speaks for the rest.
        losses = chain(
            passed_misspelt(program, option),
            unused.faults(option),
            not_forwarded(program.code, option),
        )
        yield from islice(losses, 1)
        yield from lost_in_copy(program, option)
        yield from documented_misspelt(program, option)


def _alarm(program: Program, fault: Fault, folder: Path) -> Alarm:
    option = fault.option
    where = Location(_shown(option.scope.source.path, folder), option.node.lineno)
    source = program.code.index.scope_of(fault.lost_at).source
    lost = Location(_shown(source.path, folder), getattr(fault.lost_at, "lineno", where.line))
    what = fault.what_happens.format(where=f"line {lost.line}" if lost.path == where.path else lost)
    message = f"`{option.name}` of `{option.path}` {what}"
    return Alarm(where, fault.rule, option.path, option.name, message, fault.fix)


def _shown(path: str, folder: Path) -> str:
    file = Path(path)
    return (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
