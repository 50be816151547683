"""The rules of the audit. Each is a module whose `find` yields the losses that it sees."""

from collections.abc import Callable, Iterable
from itertools import chain

from docwire.audit.library import Library
from docwire.audit.model import Loss
from docwire.audit.rules import (
    falsy_lost,
    lost_in_callee,
    lost_in_copy,
    misspelt,
    never_read,
    not_forwarded,
    omitted_argument,
    only_stored,
    overwritten,
    unread_declared,
    wrong_value,
)

RULES: dict[str, Callable[[Library], Iterable[Loss]]] = {
    "misspelt": misspelt.find,
    "wrong-value": wrong_value.find,
    "overwritten": overwritten.find,
    "never-read": lambda library: chain(unread_declared.find(library), never_read.find(library)),
    "only-stored": only_stored.find,
    "lost-in-callee": lost_in_callee.find,
    "lost-in-copy": lost_in_copy.find,
    "not-forwarded": not_forwarded.find,
    "falsy-lost": falsy_lost.find,
    "omitted-argument": omitted_argument.find,
}
"""When two rules see one loss, the earlier and more exact one reports it."""

EXPLAINING_RULES = frozenset({"misspelt", "wrong-value", "overwritten"})
"""The rules that name why a value is lost, after which the others have nothing to add."""

FOR_CHANGES = frozenset({"omitted-argument"})
"""The rules that are too loud for a whole package. `--since` and `--select` turn them on."""

UNUSED_RULES = frozenset({"never-read", "only-stored"})
"""The rules whose findings say that an option has no use at all."""
