"""Find the options of a package that cannot have an effect, from its source alone."""

from docwire.audit.model import Alarm, Report
from docwire.audit.run import audit
from docwire.audit.run import needed_exemptions as needed_exemptions

__all__ = ["Alarm", "Report", "audit"]
