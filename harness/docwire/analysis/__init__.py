"""Follow the value of an option through a package, from its source alone.

Nothing here imports or runs the code that it reads. When in doubt, a line counts as a use.
"""

from docwire.analysis.model import Flow as Flow
from docwire.analysis.model import Span as Span
from docwire.analysis.program import Program as Program
