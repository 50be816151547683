"""Follow the value of an option through a package, from its source alone.

There is one answer for every caller: the value is used, unused, or unknown for a stated reason.
Nothing here imports or runs the code that it reads. Other folders import only from this module.
"""

from docwire.analysis.arguments import Signature, arguments_of, signature_of
from docwire.analysis.checks import check_around
from docwire.analysis.code import Code
from docwire.analysis.construction import (
    ATTRS_DECORATORS,
    MODEL_BASES,
    RECORD_DECORATORS,
    Field,
    field_settings,
    is_field_call,
)
from docwire.analysis.decorators import wrappers_of
from docwire.analysis.dependencies import Dependencies
from docwire.analysis.entries import find, subclass_hooks
from docwire.analysis.graph import VALUE, Attribute, Link, Parameter, Place, Read, Summary
from docwire.analysis.index import Unreadable
from docwire.analysis.model import Flow, Span, Unknown, Usage
from docwire.analysis.paths import can_share_a_path, is_last_step
from docwire.analysis.program import Program
from docwire.analysis.reach import Reach
from docwire.analysis.receivers import Callee
from docwire.analysis.scopes import Scope, Source, dotted, last_name, strings
from docwire.analysis.signatures import places_for
from docwire.analysis.tidying import is_copy_of, only_fills_default
from docwire.analysis.unseen import SOURCE_SUFFIXES
from docwire.analysis.variables import overwriting

__all__ = [
    "ATTRS_DECORATORS",
    "MODEL_BASES",
    "RECORD_DECORATORS",
    "SOURCE_SUFFIXES",
    "VALUE",
    "Attribute",
    "Callee",
    "Code",
    "Dependencies",
    "Field",
    "Flow",
    "Link",
    "Parameter",
    "Place",
    "Program",
    "Reach",
    "Read",
    "Scope",
    "Signature",
    "Source",
    "Span",
    "Summary",
    "Unknown",
    "Unreadable",
    "Usage",
    "arguments_of",
    "can_share_a_path",
    "check_around",
    "dotted",
    "field_settings",
    "find",
    "is_copy_of",
    "is_field_call",
    "is_last_step",
    "last_name",
    "only_fills_default",
    "overwriting",
    "places_for",
    "signature_of",
    "strings",
    "subclass_hooks",
    "wrappers_of",
]
