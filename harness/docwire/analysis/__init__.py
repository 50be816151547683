"""Follow the value of an option through a package, from its source alone.

There is one answer for every caller: the value is used, unused, or unknown for a stated reason.
Nothing here imports or runs the code that it reads. Other folders import only from this module.
"""

from docwire.analysis.code import Code
from docwire.analysis.construction import (
    ATTRS_DECORATORS,
    MODEL_BASES,
    RECORD_DECORATORS,
    Field,
    field_settings,
    is_field_call,
)
from docwire.analysis.model import Flow, Span, Unknown, Usage
from docwire.analysis.program import Program
from docwire.analysis.reach import Reach
from docwire.analysis.scopes import Scope, strings

__all__ = [
    "ATTRS_DECORATORS",
    "MODEL_BASES",
    "RECORD_DECORATORS",
    "Code",
    "Field",
    "Flow",
    "Program",
    "Reach",
    "Scope",
    "Span",
    "Unknown",
    "Usage",
    "field_settings",
    "is_field_call",
    "strings",
]
