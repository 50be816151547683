"""Recognise, from its errors and its output, that confinement is what stopped a trial."""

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


def error_text(errors: Iterable[BaseException]) -> str:
    """Return the messages of some errors, with the output that a failed subprocess left in them."""
    parts = []
    for error in errors:
        with suppress(Exception):  # An exception of the library's may not turn into text.
            outputs = (getattr(error, name, None) for name in ("stderr", "output"))
            parts += [os.fsdecode(each) for each in outputs if isinstance(each, str | bytes)]
            parts.append(str(error))
    return "\n".join(parts)
