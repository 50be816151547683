"""The table of the reasons to doubt a finding.

A doubt lowers a finding from likely to possible. Only the first few hide one, because they show
that the option promises nothing. A test returns whether it applies, or the words that it found.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from docwire.audit.doubts import data, declared, interfaces, omissions, remarks
from docwire.audit.library import Library
from docwire.audit.model import Confidence, Loss
from docwire.audit.rules import RULES


class Doubt(NamedTuple):
    """One reason to think that a loss is deliberate, or no loss at all."""

    name: str
    rules: Collection[str]
    test: Callable[[Library, Loss], bool | str]
    sentence: str
    hides: bool = False


_UNREAD = ("never-read", "lost-in-callee")
_DECLARED = ("declared",)
"""Stands for `never-read` on a flag, a variable or a key, to which no other doubt applies."""
_STORED = ("only-stored",)
_UNUSED = (*_UNREAD, *_STORED)
_CALLS = ("not-forwarded",)
_COPIES = ("lost-in-copy",)
_VALUES = (
    *_UNUSED,
    *_CALLS,
    *_COPIES,
    "wrong-value",
    "overwritten",
    "falsy-lost",
    "omitted-argument",
)

# fmt: off
DOUBTS = (
    Doubt("stub", _UNUSED, interfaces.is_stub,
          "the function does nothing with any of its input", hides=True),
    Doubt("said-unused", (*_UNUSED, "wrong-value"), remarks.says_unused,
          "the author says that it does nothing", hides=True),
    Doubt("said-idle", _DECLARED, declared.is_said_to_be_idle,
          "its help says that it does nothing", hides=True),
    Doubt("one-value", _UNUSED, remarks.has_one_value,
          "its annotation allows only one value", hides=True),
    Doubt("record", _STORED, data.is_in_record,
          "it is a public attribute of a record, which exists to be read by others", hides=True),

    Doubt("no-option", RULES, interfaces.is_no_option,
          "no public option is seen to set this value"),
    Doubt("comment", _VALUES, remarks.comment_on_it,
          "a comment or the docstring shows that the author knows"),
    Doubt("deprecated", _VALUES, remarks.is_deprecated,
          "its function or class is deprecated"),
    Doubt("internal", (*_UNUSED, *_CALLS, *_COPIES), interfaces.is_internal,
          "the package calls this code itself, and neither exports it nor describes the option"),

    Doubt("shared-signature", _UNREAD, interfaces.shares_signature,
          "the signature is shared with a base class, a subclass or a counterpart"),
    Doubt("hook", _UNREAD, interfaces.is_hook,
          "the method is there to be overridden"),
    Doubt("callback", _UNREAD, interfaces.is_callback,
          "the function is handed to other code, which chooses its arguments"),
    Doubt("decorator", _UNUSED, interfaces.may_decorator_read,
          "a decorator may read the argument, or demand it"),
    Doubt("many-unread", _UNREAD, interfaces.reads_little,
          "the function ignores so much of its signature that it seems to follow a convention"),
    Doubt("validated", _UNUSED, remarks.is_validated,
          "to check the value may be all that is meant"),
    Doubt("replaced", _UNREAD, remarks.is_replaced,
          "the function works the value out for itself"),

    Doubt("read-elsewhere", _DECLARED, declared.may_be_read_elsewhere,
          "other code may read it"),
    Doubt("unseen-reader", _STORED, data.unseen_reader,
          "something may read the attribute unseen"),
    Doubt("data", _STORED, data.is_data,
          "the attribute seems to be data for whoever holds the object"),

    Doubt("other-use", (*_CALLS, "lost-in-callee", "wrong-value"), omissions.has_other_use,
          "the value has another use, which may be the only one that is meant"),
    Doubt("no-sign", ("omitted-argument",), omissions.has_no_sign,
          "nothing but its name says that the call needs it"),
    Doubt("conditional", (*_CALLS, *_COPIES), remarks.condition,
          "the docstring says when it applies"),
    Doubt("many-omitted", (*_CALLS, *_COPIES), omissions.omits_many,
          "the call leaves out so many options that they seem not to apply"),
    Doubt("side-path", _CALLS, omissions.is_on_side_path,
          "the call is a special case or a first step, and not the function's main work"),
    Doubt("guessed-callee", (*_CALLS, *_UNREAD), omissions.is_guessed,
          "the callee was found by its name alone"),
    Doubt("not-a-copy", _COPIES, omissions.may_be_no_copy,
          "the method may mean to make a different object, or to complete it later"),
    Doubt("falsy-is-default", ("falsy-lost",), omissions.may_falsy_be_default,
          "to leave the value out may mean the same as the falsy value"),
)
# fmt: on

SIGNATURE_DOUBTS = frozenset({"shared-signature", "hook", "callback", "decorator", "many-unread"})
"""The doubts which say that something other than the function demands a parameter."""


def judge(
    library: Library, rule: str, loss: Loss
) -> tuple[Confidence, tuple[tuple[str, str], ...]]:
    """Return the confidence in a loss, with the name and the sentence of each doubt."""
    found = []
    rule = _DECLARED[0] if loss.option.declaration else rule
    for doubt in DOUBTS:
        if rule in doubt.rules and (evidence := doubt.test(library, loss)):
            sentence = doubt.sentence if evidence is True else f"{doubt.sentence}: {evidence}"
            if doubt.hides:
                return Confidence.HIDDEN, ((doubt.name, sentence),)
            found.append((doubt.name, sentence))
    return Confidence.POSSIBLE if found else Confidence.LIKELY, tuple(found)
