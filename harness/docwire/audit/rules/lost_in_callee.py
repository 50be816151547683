"""The rule `lost-in-callee`: one of the functions that an option is passed to never reads it."""

from collections.abc import Iterator

from docwire.analysis import Scope
from docwire.audit.library import Library
from docwire.audit.model import Loss, Omission
from docwire.audit.unread import rightful_call


def find(library: Library) -> Iterator[Loss]:
    """Yield the unread parameters of helpers and overrides that a working option reaches."""
    for function in library.functions:
        if function.reads.keys() >= set(function.parameters) or function.is_stub:
            continue
        own = (name for name in function.parameters if name != function.self_name)
        unread = [name for name in own if not function.references(name)]
        for name in unread:
            is_option = function.bindings[name][0] in library.option_at
            if name.startswith("_") or is_option or library.code.frames.reads(function):
                continue
            omission = rightful_call(library, function, name)
            # With no such call, only a single slip stands out from a signature that is too wide.
            if omission or len(unread) == 1:
                yield from _loss(library, function, name, omission)


def _loss(
    library: Library, function: Scope, name: str, omission: Omission | None
) -> Iterator[Loss]:
    option = library.option_behind(function, name)
    if option in library.dead_ends:
        return
    if omission:
        what = f"is not passed on to `{omission.callee}` at {{where}}, and has no other use there"
        if option.is_public:
            what = f"reaches `{function.qualname}`, but {what}"
        yield Loss(option, function, name, omission.call, what, omission.fix, omission)
    elif option.is_public:
        what = f"is passed to `{function.qualname}`, which never uses it ({{where}})"
        fix = f"use `{name}` there, or stop passing it"
        yield Loss(option, function, name, function.bindings[name][0], what, fix)
