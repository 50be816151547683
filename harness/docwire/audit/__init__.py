"""Find the options of a package that are unused, or lost on some path, from its source alone."""

from docwire.audit.explain import Explanation, explain
from docwire.audit.model import AuditFinding, Confidence, Report
from docwire.audit.packages import select
from docwire.audit.rules import UNUSED_RULES
from docwire.audit.run import (
    ALL_RULES,
    DEFAULT_RULES,
    Audit,
    audit,
    merge_repeats,
    needed_exemptions,
)
from docwire.audit.since import Baseline

__all__ = [
    "ALL_RULES",
    "DEFAULT_RULES",
    "UNUSED_RULES",
    "Audit",
    "AuditFinding",
    "Baseline",
    "Confidence",
    "Explanation",
    "Report",
    "audit",
    "explain",
    "merge_repeats",
    "needed_exemptions",
    "select",
]
