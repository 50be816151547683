"""Find the options of a package that are unused, or lost on some path, from its source alone."""

from docwire.audit.model import Alarm, Confidence, Excerpt, Report
from docwire.audit.rules import UNUSED_RULES as UNUSED_RULES
from docwire.audit.run import audit
from docwire.audit.run import needed_exemptions as needed_exemptions

__all__ = ["Alarm", "Confidence", "Excerpt", "Report", "audit"]
