"""The rule `lost-in-callee`: one of the functions that an option is passed to never reads it."""

from collections.abc import Iterator

from docwire.audit.library import Library
from docwire.audit.model import Loss
from docwire.audit.unread import rightful_call


def find(library: Library) -> Iterator[Loss]:
    """Yield the unread parameters of helpers and overrides that a working option reaches."""
    for function in library.functions:
        unread = [name for name in function.parameters if name not in function.reads]
        for name in unread:
            node = function.bindings[name][0]
            if name == function.self_name or name.startswith("_") or node in library.option_at:
                continue
            if function.is_stub or function.references(name) or library.code.frames.reads(function):
                continue
            option = library.option_behind(function, name)
            omission = rightful_call(library, function, name)
            if option in library.dead_ends or not (option.is_public or omission):
                continue
            if omission:
                what = f"is not passed on to `{omission.callee}` at {{where}}, nor used there"
                if option.is_public:
                    what = f"reaches `{function.qualname}`, but {what}"
                yield Loss(option, function, name, omission.call, what, omission.fix, omission)
            else:
                what = f"is passed to `{function.qualname}`, which never uses it ({{where}})"
                yield Loss(
                    option, function, name, node, what, f"use `{name}` there, or stop passing it"
                )
