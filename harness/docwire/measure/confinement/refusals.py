"""Recognise, from its errors and its output, that confinement is what stopped a trial."""

import dis
import errno
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from docwire.measure.confinement.guard import MESSAGE

_KERNEL_ERRORS = (errno.EACCES, errno.EPERM, errno.EXDEV)
_SQLITE_ERRORS = ("readonly database", "unable to open database file")
_DENIAL = re.compile("|".join([*map(os.strerror, _KERNEL_ERRORS), *_SQLITE_ERRORS]), re.IGNORECASE)
_LONGEST_MESSAGE = 200


def kernel_denials(text: str, own_folders: Collection[str]) -> Iterator[str]:
    """Yield the lines in which a program says that it was denied something outside our folders.

    The kernel tells nobody but the process that it refuses, so such a message is the only sign.
    """
    for line in text.splitlines() if _DENIAL.search(text) else ():
        is_ours = MESSAGE in line or any(folder in line for folder in own_folders)
        if _DENIAL.search(line) and not is_ours:
            yield line.strip()[:_LONGEST_MESSAGE]


def may_be_the_kernels(error: BaseException) -> bool:
    """Whether C code raised an error, or gave it its number. Any other is the library's own."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    if trace is None or (isinstance(error, OSError) and error.errno in _KERNEL_ERRORS):
        return True
    return dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] != "RAISE_VARARGS"


def error_text(errors: Iterable[BaseException]) -> str:
    """Return the messages of some errors, with the output that a failed subprocess left in them."""
    parts = []
    for error in errors:
        with suppress(Exception):  # An exception of the library's may not turn into text.
            outputs = (getattr(error, name, None) for name in ("stderr", "output"))
            parts += [os.fsdecode(each) for each in outputs if isinstance(each, str | bytes)]
            parts.append(str(error))
    return "\n".join(parts)
