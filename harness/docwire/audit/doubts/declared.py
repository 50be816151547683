"""Doubts about a flag, a variable or a key that nothing is seen to use."""

import re

from docwire.audit.docstrings import comments_on
from docwire.audit.library import Library
from docwire.audit.model import Loss

# Help is written in the imperative, so "do nothing" and "ignored files" say something else here.
_IDLE = re.compile(
    r"(^|[.;:,(\[] ?|\b(is|now) )(deprecated|ignored|obsolete|unused|(a )?no-?op)\b(?! \w+s\b)"
    r"|\b(has no effect|no longer (used|has)|not (yet )?(used|implemented))"
    r"|\b(kept|only|accepted|retained) for (\S+ ){0,3}compatib",
    re.IGNORECASE,
)


def is_said_to_be_idle(library: Library, loss: Loss) -> str:
    """Return the help text, or the comment, which says that an option does nothing."""
    option = loss.option
    assert option.declaration
    last = option.node.end_lineno or option.node.lineno
    comments = comments_on(option.scope, option.node.lineno - 1, last)
    said = (
        each for each in (option.declaration.member.description, *comments) if _IDLE.search(each)
    )
    return next((f'"{each}"' for each in said), "")


def may_be_read_elsewhere(library: Library, loss: Loss) -> str:
    """Say why code that cannot be followed may read an option."""
    assert loss.option.declaration
    assert loss.reach
    unknown = next(iter(loss.reach.unknowns), None)
    return loss.option.declaration.entry().doubt or (unknown.sentence if unknown else "")
